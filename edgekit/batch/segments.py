"""Turning maps into the labels, overlays and tables that `segment` writes."""

import csv
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from edgekit.batch.render import Style
from edgekit.batch.writer import Result, Writer
from edgekit.io.filled import boundaries
from edgekit.io.images import to_uint8
from edgekit.io.kinds import WRITTEN_VIDEO_SUFFIXES
from edgekit.io.pages import Source
from edgekit.io.writers import write_npy, write_png, write_tiff
from edgekit.shapes.measures import Measures, measure
from edgekit.shapes.segmentation import check_cut, regions
from edgekit.system.errors import InputError

_FORMATS = {"png": (".png",), "tif": (".tif", ".tiff"), "npy": (".npy",)}
_OVERLAY_SUFFIXES = (*_FORMATS["png"], *_FORMATS["tif"], *WRITTEN_VIDEO_SUFFIXES)
_TINT_SHARE = 0.35
#: Hues this share of the circle apart stay distinct for longest.
_GOLDEN_TURN = 0.381966


def _tinted(result: Result, labels: np.ndarray) -> Result:
    """The picture with a colour over each region, and the regions' outlines as its map."""
    hues = np.arange(labels.max() + 1) * _GOLDEN_TURN % 1 * 180
    shades = np.full((1, len(hues), 3), 255, np.uint8)
    shades[..., 0] = hues
    palette = cv2.cvtColor(shades, cv2.COLOR_HSV2RGB)[0]
    palette[0] = 0
    photo = np.ascontiguousarray(to_uint8(result.picture.pixels))
    pixels = cv2.addWeighted(photo, 1 - _TINT_SHARE, palette[labels], _TINT_SHARE, 0)
    return Result(replace(result.picture, pixels=pixels), boundaries(labels).astype(np.float32))


def _write_labels(path: Path, source: Source, pages: Iterator[np.ndarray]) -> None:
    suffix = path.suffix.lower()
    if suffix == ".npy":
        write_npy(path, pages, source)
    elif source.count != 1:
        if suffix == ".png":
            raise InputError(f"{source.name}: a PNG holds one page, and this has several")
        # Pages are written as they come, and a later one may have too many regions for 16 bits.
        write_tiff(path, (page.astype(np.uint32) for page in pages), source)
    else:
        labels = next(pages)
        fits = labels.max() <= np.iinfo(np.uint16).max
        if suffix != ".png":
            write_tiff(path, iter([labels.astype(np.uint16 if fits else np.uint32)]), source)
        elif fits:
            write_png(path, labels.astype(np.uint16))
        else:
            raise InputError(f"{source.name}: a PNG cannot number {labels.max()} regions; use TIFF")


@dataclass(frozen=True)
class Segments(Writer):
    threshold: float | None = None
    count: int | None = None
    min_size: int = 1
    #: None chooses by the output's name, or else by the input.
    format: str | None = None
    overlay: bool = False

    companions = (".csv",)

    def __post_init__(self) -> None:
        check_cut(self.threshold, self.count, self.min_size)
        if self.format not in (None, *_FORMATS):
            raise InputError(f"expected a format among {', '.join(_FORMATS)}, got {self.format!r}")
        if self.overlay and self.format == "npy":
            raise InputError("an overlay is an 8-bit picture, and cannot be npy")

    @property
    def suffixes(self) -> tuple[str, ...]:  # type: ignore[override]
        if self.overlay:
            return Style(self.format).suffixes if self.format else _OVERLAY_SUFFIXES
        names = [self.format] if self.format else _FORMATS
        return tuple(suffix for name in names for suffix in _FORMATS[name])

    def suffix_for(self, source: Path) -> str:
        suffix = Style(self.format).suffix_for(source)
        # A video's codec would blur the numbers.
        return ".tif" if suffix in WRITTEN_VIDEO_SUFFIXES and not self.overlay else suffix

    def _labels(self, result: Result) -> np.ndarray:
        labels = regions(result.edges, self.threshold, count=self.count, min_size=self.min_size)
        if result.picture.missing is not None:
            labels[result.picture.missing] = 0
        return labels

    def write(self, paths: list[Path], source: Source, results: Iterator[Result]) -> None:
        path, table_path = paths
        with table_path.open("w", newline="", encoding="utf-8") as file:
            table = csv.writer(file)
            table.writerow(["page", *Measures._fields])

            def labelled() -> Iterator[tuple[Result, np.ndarray]]:
                for page, result in enumerate(results):
                    labels = self._labels(result)
                    table.writerows([page, *row] for row in measure(labels))
                    yield result, labels

            if self.overlay:
                overlays = (_tinted(result, labels) for result, labels in labelled())
                Style(self.format, overlay=True).write([path], source, overlays)
            else:
                _write_labels(path, source, (labels for _, labels in labelled()))
