"""The tree of an edge map's regions: a watershed, and average linkage on its boundaries."""

from typing import NamedTuple

import cv2
import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from edgekit.ops.hierarchy import Merges, average_linkage, watershed

#: A blurred copy is added to the map, so that a ridge crosses each gap in a thin line, and a
#: saturated band has its ridge in the middle.
_BLUR = 2.0
_BLUR_SHARE = 0.5


def terrain_of(edges: np.ndarray) -> np.ndarray:
    blurred = cv2.GaussianBlur(edges, (0, 0), _BLUR)
    return cv2.scaleAdd(blurred, _BLUR_SHARE, edges, dst=blurred)


def contour_map(edges: np.ndarray) -> np.ndarray:
    """The strength at which each boundary vanishes, drawn on its higher side."""
    strengths = np.zeros(edges.shape, np.float32)
    average_linkage(edges, watershed(terrain_of(edges)), strengths)
    return strengths


def joined(count: int, pairs: np.ndarray) -> np.ndarray:
    """The new number of each of `count` regions once these pairs have merged, in the same order."""
    links = csr_array((np.ones(len(pairs)), tuple(pairs.T)), shape=(count, count))
    return connected_components(links, directed=False)[1]


class Tree(NamedTuple):
    #: H×W: the finest regions, numbered from 0.
    basins: np.ndarray
    merges: Merges

    @classmethod
    def of(cls, edges: np.ndarray) -> "Tree":
        basins = watershed(terrain_of(edges))
        return cls(basins, average_linkage(edges, basins))

    def cut(self, threshold: float = 0, count: int | None = None, min_size: int = 1) -> np.ndarray:
        """Each basin's region, numbered from 0 in the order of their first pixels.

        A boundary stays if it reaches the threshold, has `min_size` pixels on either side, and is
        among the strongest that make `count` regions. One of strength 0 never stays.
        """
        strengths = self.merges.strengths
        stays = (strengths >= threshold) & (strengths > 0) & (self.merges.areas >= min_size)
        if count is not None:
            strongest_first = np.flatnonzero(stays)[::-1]
            stays[strongest_first[count - 1 :]] = False
        return joined(len(strengths) + 1, self.merges.pairs[~stays])
