"""Which output each input gets."""

import os
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from edgekit.io.kinds import IMAGE_SUFFIXES, VIDEO_SUFFIXES
from edgekit.system import launcher
from edgekit.system.errors import InputError
from edgekit.system.files import find_files, protect

#: Marks a folder that edgekit made, whose files are outputs even if it lies among the inputs.
MARKER = ".edgekit"
#: Outputs that are written beside their inputs end in this, before the suffix.
BESIDE = ".edges"


class Job(NamedTuple):
    source: Path
    target: Path

    @property
    def is_video(self) -> bool:
        return self.source.suffix.lower() in VIDEO_SUFFIXES


def _sources(inputs: list[Path], output: Path) -> dict[Path, Path]:
    """Each input file once, and its place in the mirrored tree."""
    found: dict[Path, tuple[Path, Path]] = {}
    for item in inputs:
        if not item.is_dir():
            found.setdefault(item.parent.resolve() / item.name, (item, Path(item.name)))
            continue
        files = find_files(item, IMAGE_SUFFIXES | VIDEO_SUFFIXES)
        if not files:
            raise InputError(f"{item} holds no images or videos")
        prefix = Path(item.resolve().name if len(inputs) > 1 else "")
        for file in files:
            place = file.relative_to(item)
            made = any((item / folder / MARKER).exists() for folder in place.parents[:-1])
            if not made and not (file.stem.endswith(BESIDE) and item.resolve() == output.resolve()):
                found.setdefault(file.parent.resolve() / file.name, (file, prefix / place))
    return dict(found.values())


def _single(source: Path, output: Path, suffix: str) -> Job:
    job = Job(source, output)
    allowed = sorted(VIDEO_SUFFIXES - {".mpg", ".mpeg"}) if job.is_video else [suffix]
    if output.suffix.lower() not in allowed:
        raise InputError(f"{output}: expected a name that ends in {' or '.join(allowed)}")
    return job


def _mirrored(sources: dict[Path, Path], output: Path, suffix: str) -> list[Job]:
    common = Path(os.path.commonpath([os.path.abspath(source.parent) for source in sources]))

    def target(source: Path, attempt: int) -> Path:
        """First by the stem, then by the whole name, then by the path as well."""
        place = sources[source] if attempt < 2 else Path(os.path.relpath(source, common))
        path = output / (place.with_suffix("") if attempt == 0 else place)
        # Beside the inputs, `a.png` may well be a photo that was not named.
        beside = BESIDE if path.parent.resolve() == source.parent.resolve() else ""
        return path.with_name(
            path.name + beside + (".mp4" if Job(source, path).is_video else suffix)
        )

    attempts = dict.fromkeys(sources, 0)
    while True:
        jobs = [Job(source, target(source, attempt)) for source, attempt in attempts.items()]
        # Some file systems ignore case.
        uses = Counter(str(job.target).casefold() for job in jobs)
        clashing = [job.source for job in jobs if uses[str(job.target).casefold()] > 1]
        if all(attempts[source] == 2 for source in clashing):
            return jobs
        attempts |= {source: min(attempts[source] + 1, 2) for source in clashing}


def plan(inputs: list[Path], output: Path, suffix: str) -> list[Job]:
    """One job for each input file. No two share an output, and no output is an input."""
    sources = _sources(inputs, output)
    names_a_file = output.suffix.lower() in IMAGE_SUFFIXES | VIDEO_SUFFIXES | {".npy"}
    if names_a_file and not output.is_dir():
        if len(inputs) > 1 or inputs[0].is_dir():
            raise InputError(f"{output} names one file; several inputs need a folder")
        jobs = [_single(inputs[0], output, suffix)]
    else:
        jobs = _mirrored(sources, output, suffix) if sources else []
    if shared := [path for path, uses in Counter(job.target for job in jobs).items() if uses > 1]:
        raise InputError(f"two inputs would both be written to {shared[0]}")
    protect(sources, (job.target for job in jobs))
    return jobs


def make_folder(output: Path) -> None:
    if not output.exists():
        output.mkdir(parents=True, exist_ok=True)
        (output / MARKER).touch()


def share(jobs: list[Job]) -> list[Job]:
    """This process's part of the jobs, under `torchrun`."""
    place = launcher.place()
    return jobs[place.rank :: place.processes]
