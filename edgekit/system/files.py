"""Finding input files and writing output files."""

import hashlib
import os
import uuid
from collections import deque
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from edgekit.system.errors import refuse

PathLike = str | os.PathLike[str]


class Listing(NamedTuple):
    """What a folder holds at any depth, without hidden files."""

    files: list[Path]
    #: The folders that were not entered, each with the reason.
    closed: dict[Path, str]


def walk(root: Path) -> Listing:
    """List a folder in order. Links are followed, and each real folder is entered once."""
    if not root.is_dir():
        raise FileNotFoundError(f"{root}: no such folder")
    listing = Listing([], {})
    # A link to a folder above would bring in the root's neighbours, and then the root again.
    above = set(root.resolve().parents)
    entered: dict[Path, Path] = {}
    waiting = deque([root])
    while waiting:
        folder = waiting.popleft()
        real = folder.resolve()
        if real in entered or real in above:
            listing.closed[folder] = f"it leads back to {entered.get(real, real)}"
            continue
        entered[real] = folder
        try:
            with os.scandir(folder) as entries:
                shown = sorted(Path(e.path) for e in entries if not e.name.startswith("."))
        except OSError as error:
            listing.closed[folder] = str(error.strerror)
            continue
        for path in shown:
            if not os.path.isdir(path):
                listing.files.append(path)
            elif path.is_symlink():  # Links wait, so that a folder goes by its real name if it can.
                waiting.append(path)
            else:
                waiting.appendleft(path)
    listing.files.sort()
    return listing


def find_files(folder: Path, suffixes: Collection[str]) -> list[Path]:
    """The files of these kinds at any depth, in order, without hidden and stray ones."""
    return [path for path in walk(folder).files if path.suffix.lower() in suffixes]


@contextmanager
def atomic(path: PathLike) -> Iterator[Path]:
    """Give a scratch path that replaces `path` if the block succeeds and is removed if not."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    # Hidden, so that no search finds it; with the same suffix, since encoders go by that.
    scratch = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


class Version(NamedTuple):
    """A key that changes when a file does."""

    device: int
    inode: int
    size: int
    modified: int


def version(path: Path) -> Version:
    status = path.stat()
    return Version(status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns)


def digest(*paths: Path) -> str:
    """A name for the files' contents."""
    total = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            while block := file.read(2**20):
                total.update(block)
    return total.hexdigest()[:24]


def _identity(path: Path) -> tuple[int, int]:
    found = version(path)
    return found.device, found.inode


def protect(inputs: Iterable[Path], outputs: Iterable[Path]) -> None:
    """Refuse outputs that are inputs, under any name."""
    held = {_identity(path) for path in inputs if os.path.exists(path)}
    taken = [path for path in outputs if os.path.exists(path) and _identity(path) in held]
    refuse([f"{path} is an input, and would be overwritten" for path in taken])
