"""`edgekit.contours`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import torch

from edgekit.inference.inputs import OneImage, Reading, inference, pixels_of
from edgekit.inference.tiling import thinned
from edgekit.io.labels import check_sizes
from edgekit.ops.contours import Polylines, refine, trace
from edgekit.ops.matching import thin
from edgekit.shapes.arguments import check_threshold, host_maps
from edgekit.system.errors import InputError
from edgekit.system.threads import fork_safe

DEFAULT_THRESHOLD = 0.2
DEFAULT_MIN_LENGTH = 10.0


@dataclass(frozen=True, eq=False)
class Contour:
    #: N×2: x and y, about a pixel apart. A pixel's centre has whole coordinates.
    points: np.ndarray
    #: Whether the last point leads back to the first, which is not repeated.
    closed: bool
    #: The map's mean along it.
    strength: float

    @property
    def length(self) -> float:
        """In pixels; for a closed contour, all the way round."""
        steps = np.roll(self.points, -1, axis=0) - self.points
        return float(np.hypot(*(steps if self.closed else steps[:-1]).T).sum())

    @property
    def area(self) -> float:
        """What a closed contour encloses, in square pixels; 0 for an open one."""
        x, y = (self.points - self.points[0]).T
        return float(abs(x @ np.roll(y, -1) - y @ np.roll(x, -1)) / 2) if self.closed else 0.0

    def __repr__(self) -> str:
        size = len(self.points)
        return f"Contour({size} points, closed={self.closed}, strength={self.strength:.2f})"


def _rejoin(lines: Polylines, pixels: np.ndarray) -> None:
    """Put each line's ends back on the lines that they touched before all of them moved."""
    ends = lines.ends
    is_open = pixels[ends[:, 0]] != pixels[ends[:, 1]]
    loose = ends[is_open].ravel()
    is_loose = np.zeros(len(pixels), bool)
    is_loose[loose] = True
    # Of the points in one pixel, the first that is no loose end places the others.
    sharing = np.flatnonzero(np.isin(pixels, pixels[loose]))
    sharing = sharing[np.lexsort((is_loose[sharing], pixels[sharing]))]
    leaders = sharing[np.searchsorted(pixels[sharing], pixels[loose])]
    lines.points[loose] = lines.points[leaders]


def polylines(
    edges: np.ndarray, picture: np.ndarray | None, threshold: float, min_length: float
) -> tuple[Polylines, np.ndarray]:
    """The contours of a float32 H×W map, and the flat index of each point's pixel."""
    with inference(torch.device("cpu")):
        crests = thinned(torch.from_numpy(edges)[None])[0].numpy()
    mask = crests >= threshold if threshold > 0 else crests > 0
    lines, pixels = trace(thin(mask), edges, min_length)
    refine(lines, edges, picture)
    _rejoin(lines, pixels)
    return lines, pixels


def _picture_of(image: OneImage, reading: Reading, shape: tuple[int, ...]) -> np.ndarray:
    pixels = pixels_of(image, reading)
    if len(pixels) != 1:
        raise InputError(f"expected one image, got a batch of {len(pixels)}")
    picture = pixels[0].permute(1, 2, 0).cpu().numpy()
    check_sizes("the map", shape, [picture[..., 0]], "the image")
    return picture


@fork_safe()
def contours(
    edges: Any,
    image: OneImage | None = None,
    *,
    threshold: float = DEFAULT_THRESHOLD,
    min_length: float = DEFAULT_MIN_LENGTH,
    value_range: tuple[float, float] | None = None,
    bands: Sequence[int] | None = None,
) -> list[Contour]:
    """Trace a map's lines as smooth polylines, the longest first.

    At a junction the strongest and straightest line runs through, and the others end on one of its
    points. Gaps of up to five pixels are bridged.

    Args:
        edges: One map, thin or not: an H×W array or tensor, or a file.
        image: The picture, in any form that a detector takes. The points then move to where its
            gradient peaks, which makes them fit for measuring.
        threshold: The least value of a pixel on a line.
        min_length: Lines and spurs of fewer pixels are dropped.
        value_range: How to read `image`, as for a detector.
        bands: The same.

    >>> y, x = np.mgrid[:64, :64]
    >>> (ring,) = contours(np.exp(-((np.hypot(x - 32, y - 32) - 20) ** 2)))
    >>> ring.closed, round(ring.length / (2 * np.pi))
    (True, 20)
    """
    check_threshold(threshold)
    if not isinstance(min_length, Real) or not 0 <= min_length < math.inf:
        raise InputError(f"expected min_length to be a number from 0 up, got {min_length!r}")
    maps = host_maps(edges)
    if math.prod(maps.shape[:-2]) != 1:
        raise InputError(f"expected one H×W map, got shape {maps.shape}")
    one = maps.reshape(maps.shape[-2:])
    reading = Reading(value_range=value_range, bands=bands)
    picture = None if image is None else _picture_of(image, reading, one.shape)

    lines, pixels = polylines(one, picture, threshold, min_length)
    points = lines.points.astype(np.float64)
    sizes = np.diff(lines.starts)
    strengths = np.add.reduceat(one.ravel()[pixels], lines.starts[:-1], dtype=np.float64) / sizes
    distances = np.append(0, np.hypot(*np.diff(points, axis=0).T).cumsum())
    first, last = lines.ends.T
    closed = pixels[first] == pixels[last]
    stops = last + 1 - closed
    longest_first = np.argsort(distances[first] - distances[last], kind="stable")
    return [
        Contour(points[first[i] : stops[i]], bool(closed[i]), float(strengths[i]))
        for i in longest_first
    ]
