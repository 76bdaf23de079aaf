"""What the commands that work on many files share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

from edgekit.cli import options
from edgekit.cli.console import complain, printable

if TYPE_CHECKING:
    from edgekit.batch.writer import Writer

Inputs = Annotated[list[Path], Argument(help="Images, stacks, videos and folders of them.")]
# A string, since a Path forgets the slash that marks a folder.
Output = Annotated[
    str, Option("--output", "-o", metavar="PATH", help="A folder, or a file for one input.")
]
SkipExisting = Annotated[bool, Option("--skip-existing", help="Leave finished outputs.")]
Overwrite = Annotated[
    bool, Option("--overwrite", help="Also replace files that edgekit did not write.")
]


def run(
    inputs: list[Path],
    output: str,
    writer: "Writer",
    detector: options.Name,
    settings: dict[str, Any],
    *,
    skip_existing: bool = False,
    overwrite: bool = False,
    steady: bool = False,
) -> None:
    """Plan and do the jobs, and sum them up. The exit status is 1 if any failed."""
    from edgekit.batch.jobs import plan, share
    from edgekit.batch.run import Batch

    planned = plan(inputs, output, writer)
    jobs = share(planned.jobs)
    due = [job for job in jobs if not (skip_existing and job.target.exists())]
    reading = options.reading(settings)
    batch = Batch(options.make_detector(detector, settings), writer, reading, steady, overwrite)
    for line in planned.left_out:
        complain(line)

    failures = 0
    for problem in batch.run(due):
        complain(problem)
        failures += 1
    counts = {"written": len(due) - failures, "skipped": len(jobs) - len(due), "failed": failures}
    summary = ", ".join(f"{count} {what}" for what, count in counts.items() if count)
    print(f"{printable(Path(output))}: {summary or 'nothing to do'}")
    if failures:
        raise Exit(1)
