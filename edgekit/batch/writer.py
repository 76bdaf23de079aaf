"""What a command supplies in order to run on many files: the way to write its results."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edgekit.io.pages import Source
from edgekit.io.pictures import Picture


class Result(NamedTuple):
    """A page and its map."""

    picture: Picture
    edges: np.ndarray


class Writer(ABC):
    #: What the name of an output may end in.
    suffixes: tuple[str, ...]
    #: The suffixes of further files that each output has beside it.
    companions: tuple[str, ...] = ()

    @abstractmethod
    def suffix_for(self, source: Path) -> str:
        """The kind of output that this input gets in a folder."""

    @abstractmethod
    def write(self, paths: list[Path], source: Source, results: Iterator[Result]) -> None:
        """Write the output and its companions to `paths`, scratch files with their suffixes."""

    def outputs(self, target: Path) -> list[Path]:
        return [target, *(target.with_suffix(suffix) for suffix in self.companions)]
