"""`edgekit.hierarchy` and `edgekit.regions`."""

from collections.abc import Callable
from typing import Any

import numpy as np

from edgekit.shapes.arguments import check_threshold, host_maps, like
from edgekit.shapes.tree import Tree, contour_map
from edgekit.system.checks import check_count
from edgekit.system.errors import InputError
from edgekit.system.threads import fork_safe

DEFAULT_THRESHOLD = 0.3
_MOST = 2**31 - 1


def _each_map(function: Callable[[np.ndarray], np.ndarray], edges: Any) -> Any:
    if isinstance(edges, list | tuple):
        return [_each_map(function, one) for one in edges]
    maps = host_maps(edges)
    if maps.ndim == 2:
        return like(edges, function(maps))
    results = [function(one) for one in maps.reshape(-1, *maps.shape[-2:])]
    return like(edges, np.stack(results).reshape(maps.shape))


@fork_safe()
def hierarchy(edges: Any) -> Any:
    """An ultrametric contour map: closed boundaries, each with the strength at which it vanishes.

    At every threshold, what is left of it encloses regions. This is gPb-UCM's form (Arbeláez,
    Maire, Fowlkes and Malik 2011), from any detector's map.

    Args:
        edges: An H×W or B×H×W array or tensor, a file, or a list of these.

    Returns:
        Float32 maps in the form of `edges`.

    >>> broken_line = np.zeros((4, 5))
    >>> broken_line[:, 2] = [1, 1, 0, 1]
    >>> hierarchy(broken_line).max(axis=1).tolist()
    [0.75, 0.75, 0.75, 0.75]
    """
    return _each_map(contour_map, edges)


def check_cut(threshold: float | None, count: int | None, min_size: int) -> None:
    if threshold is not None and count is not None:
        raise InputError("expected a threshold or a count, got both")
    if threshold is not None:
        check_threshold(threshold)
    if count is not None:
        check_count("count", count, _MOST)
    if min_size != 0:
        check_count("min_size", min_size, _MOST)


@fork_safe()
def regions(
    edges: Any, threshold: float | None = None, *, count: int | None = None, min_size: int = 1
) -> Any:
    """Give each pixel the number of its region.

    Args:
        edges: An H×W or B×H×W array or tensor, a file, or a list of these.
        threshold: The least mean strength of a boundary between regions. The default is 0.3.
        count: In place of a threshold, how many regions to make, if the map has that many.
        min_size: A region of fewer pixels joins a neighbour.

    Returns:
        Int32 maps in the form of `edges`. Regions are connected through the sides of their pixels,
        and are numbered from 1 in reading order.

    >>> regions(np.array([[0, 0.4, 0.9, 0.5, 0, 0.2, 0.1]])).tolist()
    [[1, 1, 1, 2, 2, 2, 2]]
    """
    check_cut(threshold, count, min_size)
    if threshold is None:
        threshold = DEFAULT_THRESHOLD if count is None else 0

    def label(one: np.ndarray) -> np.ndarray:
        tree = Tree.of(one)
        numbers = tree.cut(threshold, count, min_size).astype(np.int32) + 1
        return numbers[tree.basins]

    return _each_map(label, edges)
