"""The watershed of an edge map, and the merging of its basins. Both run on the host."""

from functools import partial
from typing import NamedTuple

import numpy as np

import _edgekit
from edgekit.system.errors import InputError
from edgekit.system.interrupts import interruptible

#: Up to this many pixels take too little time to be worth interrupting.
_BRIEF_PIXELS = 2**20


class Merges(NamedTuple):
    """The merges that join all basins into one region, weakest first."""

    #: N×2: two basins that touch, one from each of the regions.
    pairs: np.ndarray
    #: The map's mean along the boundary that vanishes.
    strengths: np.ndarray
    #: The area of the smaller region.
    areas: np.ndarray


def watershed(terrain: np.ndarray) -> np.ndarray:
    """The basin that each pixel drains into, numbered from 0 in the order of their first pixels."""
    if terrain.size >= 2**30:
        raise InputError(f"expected a map of under 2³⁰ pixels, got {terrain.shape}")
    height, width = terrain.shape
    basins = np.empty((height, width), np.int32)
    terrain = np.ascontiguousarray(terrain, np.float32)
    run = partial(_edgekit.watershed, terrain=terrain, basins=basins, height=height, width=width)
    interruptible(lambda stop: run(stop=stop), brief=basins.size < _BRIEF_PIXELS)
    return basins


def average_linkage(
    edges: np.ndarray, basins: np.ndarray, contour_map: np.ndarray | None = None
) -> Merges:
    """Merge a watershed's basins, always across the boundary with the lowest mean.

    Args:
        edges: An H×W map in [0, 1].
        basins: What `watershed` gave, for a terrain of that size.
        contour_map: H×W float32 zeros, in which to draw the strength at which each boundary goes.
    """
    height, width = basins.shape
    count = int(basins.max()) + 1
    merges = Merges(
        pairs=np.empty((count - 1, 2), np.int32),
        strengths=np.empty(count - 1, np.float32),
        areas=np.empty(count - 1, np.int32),
    )
    run = partial(
        _edgekit.average_linkage,
        edges=np.ascontiguousarray(edges, np.float32),
        basins=basins,
        height=height,
        width=width,
        count=count,
        pairs=merges.pairs,
        strengths=merges.strengths,
        areas=merges.areas,
        contour_map=contour_map,
    )
    interruptible(lambda stop: run(stop=stop), brief=basins.size < _BRIEF_PIXELS)
    return merges
