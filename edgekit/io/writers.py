"""Writing pages as PNG, TIFF and NumPy files, one at a time."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.lib.format import dtype_to_descr, write_array_header_1_0

from edgekit.io.pages import Source
from edgekit.system.errors import InputError

#: Past this many bytes before compression, a TIFF may need offsets of 64 bits.
_LARGEST_CLASSIC_TIFF = 2**32 - 2**26


def write_png(path: Path, picture: np.ndarray) -> None:
    """Grey or RGB, in 8 or 16 bits."""
    if picture.ndim == 3:
        picture = cv2.cvtColor(picture, cv2.COLOR_RGB2BGR)
    # OpenCV's encoder is several times as fast as Pillow's, but it takes no side of over a million.
    encoded, data = cv2.imencode(".png", picture)
    if not encoded:
        raise InputError(f"a PNG cannot be {picture.shape[1]}×{picture.shape[0]}; write a TIFF")
    path.write_bytes(data.data)


def of_one_size(page: np.ndarray, shape: tuple[int, ...], source: Source) -> np.ndarray:
    if page.shape != shape:
        raise InputError(f"{source.name}: its pages differ in size, which only TIFF can hold")
    return page


def write_npy(path: Path, pages: Iterator[np.ndarray], source: Source) -> None:
    """H×W for an image, and B×H×W for a stack or a video."""
    first = next(pages)

    with path.open("wb") as file:

        def write_header(count: int) -> None:
            shape = first.shape if source.count == 1 else (count, *first.shape)
            descr = dtype_to_descr(first.dtype)
            file.seek(0)
            write_array_header_1_0(file, {"descr": descr, "fortran_order": False, "shape": shape})

        # NumPy pads the header so that the first axis can grow in place.
        write_header(0)
        count = 0
        for page in chain([first], pages):
            file.write(np.ascontiguousarray(of_one_size(page, first.shape, source)).data)
            count += 1
        write_header(count)


def _stack_layout(source: Source, first: np.ndarray) -> dict[str, Any]:
    """The shape and the description under which the pages open as the source's did."""
    geometry = source.geometry
    axes = geometry.axes or ({} if source.count == 1 else {"Z": source.count or 1})
    letters = "".join(axes) + "YXS"[: first.ndim]
    layout: dict[str, Any] = {"shape": (*axes.values(), *first.shape), "dtype": first.dtype}
    if geometry.dialect:
        layout["metadata"] = {"axes": letters, **geometry.calibration}
    return layout


def write_tiff(path: Path, pages: Iterator[np.ndarray], source: Source) -> None:
    """Grey or RGB pages of any type, with the source's place on the ground and its pixel size."""
    import tifffile  # Slow to import.

    first = next(pages)
    pages = chain([first], pages)
    geometry = source.geometry
    settings: dict[str, Any] = {
        "photometric": "rgb" if first.ndim == 3 else "minisblack",
        "compression": "zlib",
        "compressionargs": {"level": 1},
        "resolution": geometry.resolution,
        "resolutionunit": geometry.unit if geometry.resolution else None,
        "extratags": geometry.tags,
        "software": "edgekit",
        "metadata": None,
    }
    is_big = source.count is None or source.count * first.nbytes > _LARGEST_CLASSIC_TIFF
    if source.count is None or not source.uniform:
        with tifffile.TiffWriter(path, bigtiff=is_big, ome=False) as tiff:
            for page in pages:
                tiff.write(page, **settings)
        return

    settings |= _stack_layout(source, first)
    is_ome = geometry.dialect == "ome"
    if geometry.dialect == "imagej":
        # tifffile's own ImageJ mode refuses 32-bit integers and files of over 4 GB.
        fields = settings["metadata"]
        if first.ndim == 2:
            fields["mode"] = "grayscale"
        settings["description"] = tifffile.imagej_description(settings["shape"], **fields)
        settings["metadata"] = None
    with tifffile.TiffWriter(path, bigtiff=is_big, ome=is_ome) as tiff:
        tiff.write(pages, **settings)
