"""Which output each input gets."""

import os
import re
from collections import Counter, defaultdict
from functools import cache
from pathlib import Path
from typing import NamedTuple

from edgekit.batch.ledger import Ledger, is_unlisted_output
from edgekit.batch.writer import Writer
from edgekit.io.kinds import IMAGE_SUFFIXES, SIDE_SUFFIXES, VIDEO_SUFFIXES
from edgekit.system import launcher
from edgekit.system.errors import InputError
from edgekit.system.files import PathLike, protect, walk

#: Outputs that are written beside their inputs end in this, before the suffix.
BESIDE = ".edges"
_READ = IMAGE_SUFFIXES | VIDEO_SUFFIXES
#: What a format's suffix looks like, as against the end of `run.2` or `maps-0.5`.
_SUFFIX = re.compile(r"\.\d?[a-z][a-z\d]{0,4}", re.IGNORECASE)


class Job(NamedTuple):
    source: Path
    target: Path
    #: Whether the user named the target, and so allowed it to be replaced.
    is_named: bool = False


class Plan(NamedTuple):
    jobs: list[Job]
    #: A line for each thing in the folders that gets no job, and may have been meant to.
    left_out: list[str]


class _Input(NamedTuple):
    path: Path
    #: Where it lies in the mirrored tree.
    place: Path


def _strangers(files: list[Path]) -> list[str]:
    """A line for each kind of file that may be a picture, but is not one that edgekit reads."""
    kinds = defaultdict(list)
    for file in files:
        if file.suffix.lower() not in _READ | SIDE_SUFFIXES:
            kinds[file.suffix.lower()].append(file)
    lines = []
    for suffix, (first, *rest) in kinds.items():
        others = f" and {len(rest)} more" if rest else ""
        lines.append(f"left out {first}{others}: edgekit does not look for pictures in {suffix}")
    return lines


def _contents(folder: Path, output: Path, left_out: list[str]) -> list[Path]:
    """The inputs in a folder. Earlier outputs are not among them, unless there is nothing else."""
    listing = walk(folder)
    ledger = Ledger()
    is_unlisted = cache(is_unlisted_output)
    writes_beside = folder.resolve() == output.resolve()

    def is_output(file: Path) -> bool:
        between = file.relative_to(folder).parents[:-1]
        return (
            any(is_unlisted(folder / parent) for parent in between)
            or (writes_beside and file.stem.endswith(BESIDE))
            or ledger.wrote(file)
        )

    theirs = [file for file in listing.files if not is_output(file)]
    left_out += [f"left out {path}: {reason}" for path, reason in listing.closed.items()]
    left_out += _strangers(theirs)
    left_out += [
        f"left out {file}: the link leads nowhere"
        for file in theirs
        if not file.suffix and not os.path.exists(file)
    ]
    holds_output = output.resolve().is_relative_to(folder.resolve())
    for files in (theirs, [] if holds_output else listing.files):
        if readable := [file for file in files if file.suffix.lower() in _READ]:
            return readable
    raise InputError("; ".join([f"{folder} holds no images or videos", *left_out]))


def _inputs(items: list[Path], output: Path, left_out: list[str]) -> list[_Input]:
    """Each input file once."""
    found = []
    for item in items:
        if item.is_dir():
            prefix = Path(item.resolve().name if len(items) > 1 else "")
            files = _contents(item, output, left_out)
            found += [_Input(file, prefix / file.relative_to(item)) for file in files]
        else:
            found.append(_Input(item, Path(item.name)))
    unique: dict[Path, _Input] = {}
    for one in found:
        unique.setdefault(one.path.parent.resolve() / one.path.name, one)
    return list(unique.values())


def _mirrored(inputs: list[_Input], output: Path, writer: Writer) -> list[Job]:
    common = os.path.commonpath([os.path.abspath(one.path.parent) for one in inputs])
    suffixes = {one: writer.suffix_for(one.path) for one in inputs}

    def target(one: _Input, attempt: int) -> Path:
        """First by the stem, then by the whole name, then by the path as well."""
        places = one.place.with_suffix(""), one.place, Path(os.path.relpath(one.path, common))
        path = output / places[attempt]
        # Beside the inputs, `a.png` may well be a photo that was not named.
        beside = BESIDE if path.parent.resolve() == one.path.parent.resolve() else ""
        return path.with_name(path.name + beside + suffixes[one])

    def names(path: Path) -> list[str]:
        """As a file system that ignores case sees them."""
        return [str(output).casefold() for output in writer.outputs(path)]

    attempts = dict.fromkeys(inputs, 0)
    while True:
        targets = {one: target(one, attempt) for one, attempt in attempts.items()}
        uses = Counter(name for path in targets.values() for name in names(path))
        clashing = [one for one in inputs if any(uses[name] > 1 for name in names(targets[one]))]
        if all(attempts[one] == 2 for one in clashing):
            return [Job(one.path, path) for one, path in targets.items()]
        attempts |= {one: min(attempts[one] + 1, 2) for one in clashing}


def _names_a_file(items: list[Path], output: PathLike, writer: Writer) -> bool:
    path = Path(output)
    if path.is_dir() or os.fspath(output).endswith(("/", os.sep)):
        return False
    suffix = path.suffix.lower()
    if len(items) > 1 or items[0].is_dir():
        if suffix in _READ | {".npy", *writer.suffixes} or path.exists():
            raise InputError(f"{path} names one file; several inputs need a folder")
        return False
    if suffix in writer.suffixes:
        return True
    if _SUFFIX.fullmatch(suffix) or path.exists():
        raise InputError(
            f"{path}: expected a name that ends in {' or '.join(writer.suffixes)}, "
            "or in / for a folder"
        )
    return False


def plan(items: list[Path], output: PathLike, writer: Writer) -> Plan:
    """One job for each input file. No two share an output, and no output is an input."""
    left_out: list[str] = []
    if _names_a_file(items, output, writer):
        jobs = [Job(items[0], Path(output), is_named=True)]
    else:
        jobs = _mirrored(_inputs(items, Path(output), left_out), Path(output), writer)
    outputs = Counter(path for job in jobs for path in writer.outputs(job.target))
    if shared := [path for path, uses in outputs.items() if uses > 1]:
        raise InputError(f"two inputs would both be written to {shared[0]}")
    protect((job.source for job in jobs), outputs)
    return Plan(jobs, left_out)


def share(jobs: list[Job]) -> list[Job]:
    """This process's part of the jobs, under `torchrun`."""
    place = launcher.place()
    return jobs[place.rank :: place.processes]
