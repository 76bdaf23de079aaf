"""Remembering which files edgekit wrote, so that it replaces those and no others.

Each output folder has a hidden list of names and digests. A file that was changed since it was
written no longer matches its line, and is the user's.
"""

import os
from functools import cache
from pathlib import Path
from urllib.parse import quote

from edgekit.system.files import digest

NAME = ".edgekit"


def _key(path: Path) -> str:
    """A file's name without spaces or line breaks."""
    return quote(os.fsencode(path.name))


def _read(folder: Path) -> dict[str, set[str]]:
    digests: dict[str, set[str]] = {}
    if os.path.isfile(folder / NAME):
        for line in (folder / NAME).read_text("ascii", "replace").splitlines():
            contents, _, key = line.partition(" ")
            digests.setdefault(key, set()).add(contents)
    return digests


class Ledger:
    """Each folder's list as it was when it was first asked about."""

    def __init__(self) -> None:
        self._digests = cache(_read)

    def wrote(self, path: Path) -> bool:
        known = self._digests(path.parent).get(_key(path))
        if not known or path.is_symlink() or not path.is_file():
            return False
        return digest(path) in known

    def record(self, path: Path, contents: Path) -> None:
        """Note that `contents` is about to become `path`. No crash can then leave it unlisted."""
        written = digest(contents)
        if written not in self._digests(path.parent).get(_key(path), ()):
            # One short write in append mode, so several processes can share the list. The line
            # break comes first, in case a full disk cut the last line short.
            with (path.parent / NAME).open("a", encoding="ascii") as file:
                file.write(f"\n{written} {_key(path)}")


def is_unlisted_output(folder: Path) -> bool:
    """Whether a folder has the empty mark that version 0.2 left in those that it made."""
    return os.path.isfile(folder / NAME) and (folder / NAME).stat().st_size == 0
