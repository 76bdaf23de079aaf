"""Turning maps into the pictures, arrays, drawings and videos that `detect` writes."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from edgekit.batch.writer import Result, Writer
from edgekit.io.images import open_file, to_uint8
from edgekit.io.kinds import TIFF_SUFFIXES, VIDEO_SUFFIXES, WRITTEN_VIDEO_SUFFIXES
from edgekit.io.pages import Source
from edgekit.io.writers import write_npy, write_png, write_tiff
from edgekit.system.errors import InputError

_INK = (255, 32, 32)


class _Format(NamedTuple):
    suffixes: tuple[str, ...]
    dtype: type = np.uint8


_TIFF = (".tif", ".tiff")
#: The first that has a suffix is the one that the suffix alone chooses.
_FORMATS = {
    "png": _Format((".png",)),
    "png16": _Format((".png",), np.uint16),
    "tif": _Format(_TIFF),
    "tif16": _Format(_TIFF, np.uint16),
    "tif32": _Format(_TIFF, np.float32),
    "npy": _Format((".npy",), np.float32),
    "svg": _Format((".svg",), np.float32),
    **{suffix[1:]: _Format((suffix,)) for suffix in WRITTEN_VIDEO_SUFFIXES},
}


def _needs_tiff(path: Path) -> bool:
    """Whether a PNG would lose a TIFF's pages, its place on the ground or its pixel size."""
    # If the file is bad, its job will say what is wrong.
    with suppress(InputError, OSError), open_file(path) as source:
        return source.count != 1 or source.geometry.is_measured
    return False


@dataclass(frozen=True)
class Style(Writer):
    #: None chooses by the output's name, or else by the input.
    format: str | None = None
    invert: bool = False
    threshold: float | None = None
    overlay: bool = False

    def __post_init__(self) -> None:
        if self.format not in (None, *_FORMATS):
            raise InputError(f"expected a format among {', '.join(_FORMATS)}, got {self.format!r}")
        if self.threshold is not None and not 0 <= self.threshold <= 1:
            raise InputError(f"expected a threshold in [0, 1], got {self.threshold}")
        if self.overlay and self.invert:
            raise InputError("an overlay cannot be inverted")
        if self.format:
            self._check(self.format)

    def _check(self, format: str) -> None:
        if self.overlay and _FORMATS[format].dtype != np.uint8:
            raise InputError(f"an overlay is an 8-bit picture, and cannot be {format}")
        if self.invert and format == "svg":
            raise InputError("an SVG has dark lines already, and cannot be inverted")

    @property
    def suffixes(self) -> tuple[str, ...]:  # type: ignore[override]
        names = [self.format] if self.format else _FORMATS
        # Among images a video stays a video, so `--format png` allows those too.
        videos = WRITTEN_VIDEO_SUFFIXES if self.format == "png" else ()
        return (*dict.fromkeys(s for name in names for s in _FORMATS[name].suffixes), *videos)

    def suffix_for(self, source: Path) -> str:
        is_video = source.suffix.lower() in VIDEO_SUFFIXES
        chosen = _FORMATS[self.format].suffixes[0] if self.format else None
        if is_video:
            return ".mp4" if chosen is None or self.format == "png" else chosen
        if chosen and chosen not in WRITTEN_VIDEO_SUFFIXES:
            return chosen
        return ".tif" if source.suffix.lower() in TIFF_SUFFIXES and _needs_tiff(source) else ".png"

    def _format_of(self, path: Path) -> str:
        names = [self.format, *_FORMATS] if self.format else _FORMATS
        return next(name for name in names if path.suffix.lower() in _FORMATS[name].suffixes)

    def render(self, result: Result, dtype: type) -> np.ndarray:
        """A map of this type, or with `overlay` an RGB picture."""
        edges = result.edges
        if self.threshold is not None:
            edges = (edges >= self.threshold).astype(np.float32)
        if self.overlay:
            photo = np.ascontiguousarray(to_uint8(result.picture.pixels))
            ink = cv2.merge([np.full(edges.shape, level, np.uint8) for level in _INK])
            return cv2.blendLinear(photo, ink, 1 - edges, edges)
        if self.invert:
            edges = 1 - edges
        return edges if dtype == np.float32 else (edges * np.iinfo(dtype).max + 0.5).astype(dtype)

    def _write_svg(self, path: Path, source: Source, results: Iterator[Result]) -> None:
        from edgekit.shapes.svg import drawing

        if source.count != 1:
            raise InputError(f"{source.name}: an SVG holds one page, and this has several")
        result = next(results)
        path.write_text(drawing(result.edges, result.picture.pixels, self.threshold), "utf-8")

    def write(self, paths: list[Path], source: Source, results: Iterator[Result]) -> None:
        (path,) = paths
        format = self._format_of(path)
        self._check(format)
        suffix = path.suffix.lower()
        dtype = _FORMATS[format].dtype
        pages = (self.render(result, dtype) for result in results)
        if suffix == ".svg":
            self._write_svg(path, source, results)
        elif suffix == ".npy":
            write_npy(path, pages, source)
        elif suffix in _TIFF:
            write_tiff(path, pages, source)
        elif source.count != 1:
            from edgekit.batch.clips import write_clip  # PyAV is slow to import.

            frames = ((self.render(result, dtype), result.picture.timing) for result in results)
            write_clip(path, frames, source)
        elif suffix == ".png":
            write_png(path, next(pages))
        else:
            raise InputError(f"{source.name}: one image cannot be written as a video")
