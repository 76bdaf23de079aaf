"""`edgekit detect`"""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from edgekit.cli import options
from edgekit.cli.console import complain, printable


@options.shared(*options.ALL)
def detect(
    inputs: Annotated[list[Path], Argument(help="Images, videos and folders of them.")],
    output: Annotated[
        Path, Option("--output", "-o", help="A folder, or a file for one input.")
    ] = Path("edges"),
    detector: options.Name = options.Name.nbed,
    format: Annotated[str | None, Option(help="png (default), png16 or npy.")] = None,
    invert: Annotated[bool, Option("--invert", help="Dark lines on white.")] = False,
    threshold: Annotated[
        float | None, Option(help="Keep what reaches this, at full strength.")
    ] = None,
    overlay: Annotated[bool, Option("--overlay", help="Draw the edges over the photo.")] = False,
    skip_existing: Annotated[
        bool, Option("--skip-existing", help="Leave finished outputs.")
    ] = False,
    **settings: Any,
) -> None:
    """Write the edge maps of images, videos and folders."""
    from edgekit.batch.jobs import make_folder, plan, share
    from edgekit.batch.render import Style
    from edgekit.batch.run import run_jobs

    if format is None:
        format = "npy" if output.suffix.lower() == ".npy" else "png"
    style = Style(format, invert, threshold, overlay)
    jobs = share(plan(inputs, output, style.suffix))
    due = [job for job in jobs if not (skip_existing and job.target.exists())]
    run, failures = options.make_detector(detector, settings), 0
    if any(job.target != output for job in due):
        make_folder(output)
    for problem in run_jobs(due, run, style):
        complain(problem)
        failures += 1
    counts = {"written": len(due) - failures, "skipped": len(jobs) - len(due), "failed": failures}
    print(
        f"{printable(output)}:",
        ", ".join(f"{n} {what}" for what, n in counts.items() if n) or "nothing to do",
    )
    if failures:
        raise Exit(1)
