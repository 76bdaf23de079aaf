"""Tracing lines, placing them between pixels, and fitting a pen's curves. All run on the host."""

from functools import partial
from typing import NamedTuple

import numpy as np

import _edgekit
from edgekit.system.errors import InputError
from edgekit.system.interrupts import interruptible

#: Up to this many pixels take too little time to be worth interrupting.
_BRIEF_PIXELS = 2**20
#: The tracer numbers the pixels, and those of a narrow frame around them, in 31 bits.
_FRAME = 16


class Polylines(NamedTuple):
    """Lines of two or more points, end to end. A closed one repeats its first point."""

    #: N×2 float32: x and y.
    points: np.ndarray
    #: int32: where each line starts, and then N.
    starts: np.ndarray

    @property
    def size(self) -> int:
        return len(self.starts) - 1

    @property
    def ends(self) -> np.ndarray:
        """For each line, the indices of its first and its last point."""
        return np.stack([self.starts[:-1], self.starts[1:] - 1], axis=1)


def trace(mask: np.ndarray, edges: np.ndarray, min_length: float) -> tuple[Polylines, np.ndarray]:
    """The lines of a thinned mask, and the flat index of each point's pixel.

    They run through junctions where `edges` is strongest and they bend least. Small gaps are
    bridged, and lines that stay shorter than `min_length` are dropped.
    """
    height, width = mask.shape
    if (height + _FRAME) * (width + _FRAME) >= 2**31:
        raise InputError(f"expected a map of under 2³¹ pixels, got {mask.shape}")
    run = partial(
        _edgekit.trace_contours,
        mask=np.ascontiguousarray(mask, bool),
        edges=np.ascontiguousarray(edges, np.float32),
        height=height,
        width=width,
        min_length=min_length,
    )
    traced = interruptible(lambda stop: run(stop=stop), brief=mask.size < _BRIEF_PIXELS)
    listed = np.frombuffer(traced, np.int32)
    breaks = np.flatnonzero(listed < 0)
    starts = np.append(0, breaks - np.arange(len(breaks))).astype(np.int32)
    pixels = listed[listed >= 0]
    rows, columns = np.divmod(pixels, width)
    return Polylines(np.stack([columns, rows], axis=1, dtype=np.float32), starts), pixels


def refine(lines: Polylines, edges: np.ndarray, picture: np.ndarray | None) -> None:
    """Smooth the lines in place, and move them to the crest of `edges`.

    With a picture of that size, H×W×3 in uint8 or float32, they move on to its own edges.
    """
    height, width = edges.shape
    samples = None if picture is None else np.ascontiguousarray(picture)
    is_bytes = samples is not None and samples.dtype == np.uint8
    run = partial(
        _edgekit.refine_contours,
        points=lines.points,
        starts=lines.starts,
        count=lines.size,
        edges=np.ascontiguousarray(edges, np.float32),
        bytes=samples if is_bytes else None,
        floats=None if is_bytes else samples,
        height=height,
        width=width,
    )
    interruptible(lambda stop: run(stop=stop), brief=edges.size < _BRIEF_PIXELS)


def fit_curves(lines: Polylines, tolerance: float) -> list[np.ndarray]:
    """For each line, N×4×2 control points of cubic Béziers that pass within `tolerance` of it."""
    counts = np.empty(lines.size, np.int32)
    controls = _edgekit.fit_curves(
        points=lines.points,
        starts=lines.starts,
        count=lines.size,
        tolerance=tolerance,
        curves=counts,
    )
    return np.split(np.frombuffer(controls, np.float32).reshape(-1, 4, 2), counts.cumsum())[:-1]


def plan_tour(lines: Polylines) -> list[tuple[int, bool]]:
    """An order that keeps a pen's travel short: each line's number, and whether it is reversed."""
    tour = np.empty(lines.size, np.int32)
    _edgekit.plan_tour(ends=lines.points[lines.ends], count=lines.size, tour=tour)
    return [(end // 2, end % 2 == 1) for end in tour.tolist()]
