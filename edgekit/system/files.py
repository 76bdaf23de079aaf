"""Finding input files and writing output files."""

import hashlib
import os
import uuid
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from edgekit.system.errors import refuse

PathLike = str | os.PathLike[str]


def find_files(folder: Path, suffixes: Collection[str]) -> list[Path]:
    """The files of these kinds at any depth, in order, without hidden and stray ones."""
    if not folder.is_dir():
        raise FileNotFoundError(f"{folder}: no such folder")
    return sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in suffixes
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
        and not path.is_dir()
    )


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


def version(path: Path) -> tuple[int, ...]:
    """A key that changes when a file does."""
    status = path.stat()
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns


def digest(*paths: Path) -> str:
    """A name for the files' contents."""
    total = hashlib.sha256()
    for path in paths:
        total.update(path.read_bytes())
    return total.hexdigest()[:24]


def protect(inputs: Iterable[Path], outputs: Iterable[Path]) -> None:
    """Refuse outputs that are inputs, under any name."""
    held = {version(path)[:2] for path in inputs if os.path.exists(path)}
    taken = [path for path in outputs if os.path.exists(path) and version(path)[:2] in held]
    refuse([f"{path} is an input, and would be overwritten" for path in taken])
