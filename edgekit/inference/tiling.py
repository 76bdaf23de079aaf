"""Keeping memory bounded: large batches run in parts, and large images in blended tiles."""

import math
import weakref
from collections.abc import Callable
from contextlib import suppress
from itertools import product
from typing import NamedTuple

import torch
from torch import Tensor

from edgekit.inference.probes import peak_bytes
from edgekit.ops import edge_nms, runtime
from edgekit.ops.pixels import BatchDetector
from edgekit.ops.suppression import Protocol

#: Images of up to this many pixels run whole, if a GPU has the memory.
WHOLE = 2**20 + 2**16
TILE = 1024
OVERLAP = 96
#: A tile counts for nothing this near to its inner border. Tiles cross-fade over the rest.
MARGIN = 24
#: Tiles start at multiples of the detectors' coarsest stride, so that all see the same grid.
GRID = 32
#: The detectors pad a short side to about this, so a thin strip costs as much as one this thick.
_SHORTEST_SIDE = 48
_SMALLEST_TILE = 256
#: On a CPU a part's layers should stay in the cache.
_CPU_PART = 2**18

#: What a detector's tensors may hold on a GPU. The rest of 2 GB is for the whole-image steps around
#: it, and for the workspaces that torch's libraries take unseen.
GPU_BYTES = 1200 * 10**6
#: The pixels that those whole-image steps, such as resizing and thinning, take at once.
_OUTER_PART = 2**23
_PROBE_SIDE = 256
_measured: weakref.WeakKeyDictionary[BatchDetector, float] = weakref.WeakKeyDictionary()


class _Limits(NamedTuple):
    #: The pixels of the largest image that runs whole.
    whole: int
    #: The side of a tile.
    tile: int
    #: The pixels in one part of a batch.
    part: int


def _bytes_per_pixel(detector: BatchDetector, pixels: Tensor) -> float:
    """Measured once for each detector, on a blank image."""
    with suppress(KeyError):
        return _measured[detector]
    blank = pixels.new_zeros((1, pixels.shape[1], _PROBE_SIDE, _PROBE_SIDE))
    _measured[detector] = max(peak_bytes(detector, blank) / _PROBE_SIDE**2, 1)
    return _measured[detector]


def _limits(detector: BatchDetector, pixels: Tensor) -> _Limits:
    if runtime.on_cpu(pixels.device):
        return _Limits(WHOLE, TILE, _CPU_PART)
    if len(pixels) * _cost(pixels) < _PROBE_SIDE**2:
        return _Limits(WHOLE, TILE, WHOLE)
    affordable = int(GPU_BYTES / _bytes_per_pixel(detector, pixels))
    # Rounding its start to the grid can make a tile one step longer.
    side = (math.isqrt(affordable) // GRID - 1) * GRID
    return _Limits(min(WHOLE, affordable), min(TILE, max(side, _SMALLEST_TILE)), affordable)


def _cost(images: Tensor) -> int:
    """The pixels that one of these images counts for."""
    return math.prod(max(side, _SHORTEST_SIDE) for side in images.shape[-2:])


def _spans(size: int, tile: int = TILE) -> list[slice]:
    count = max(math.ceil((size - OVERLAP) / (tile - OVERLAP)), 1)
    starts = [round(i * (size - OVERLAP) / count / GRID) * GRID for i in range(count)]
    stops = [start + OVERLAP for start in starts[1:]] + [size]
    return [slice(start, stop) for start, stop in zip(starts, stops, strict=True)]


def _fade_ends(tile: Tensor, span: slice, size: int, fade: Tensor) -> None:
    """Fade a tile's last axis in and out, where it overlaps a neighbour."""
    if span.start > 0:
        tile[..., :OVERLAP] *= fade
    if span.stop < size:
        tile[..., -OVERLAP:] *= 1 - fade


def _blended(detector: BatchDetector, pixels: Tensor, side: int) -> Tensor:
    height, width = pixels.shape[2:]
    edges = None
    steps = torch.arange(OVERLAP, dtype=torch.float32, device=pixels.device)
    fade = ((steps + 0.5 - MARGIN) / (OVERLAP - 2 * MARGIN)).clamp(0, 1)
    for rows, columns in product(_spans(height, side), _spans(width, side)):
        tile = detector(pixels[:, :, rows, columns])
        _fade_ends(tile.mT, rows, height, fade)
        _fade_ends(tile, columns, width, fade)
        if edges is None:
            edges = tile.new_zeros((*tile.shape[:-2], height, width))
        edges[..., rows, columns] += tile
    assert edges is not None
    return edges.clamp_(0, 1)


def in_parts(
    function: Callable[[Tensor], Tensor], batch: Tensor, pixels: int = _OUTER_PART
) -> Tensor:
    """`function(batch)`, from parts of up to this many pixels, or of one image."""
    count = max(pixels // _cost(batch), 1)
    if len(batch) <= count:
        return function(batch)
    maps = None
    for start in range(0, len(batch), count):
        part = function(batch[start : start + count])
        if maps is None:
            maps = part.new_empty((len(batch), *part.shape[1:]))
        maps[start : start + count] = part
    assert maps is not None
    return maps


def tiled(detector: BatchDetector, pixels: Tensor) -> Tensor:
    """`detector(pixels)`, a bounded number of pixels at a time."""
    limits = _limits(detector, pixels)
    if _cost(pixels) <= limits.whole:
        return in_parts(detector, pixels, limits.part)
    return in_parts(lambda image: _blended(detector, image, limits.tile), pixels, 1)


def untiled(detector: BatchDetector, pixels: Tensor) -> Tensor:
    """`detector(pixels)` on whole images. The CPU takes those that are too large for a GPU."""
    if runtime.on_cpu(pixels.device) or len(pixels) * _cost(pixels) <= _CPU_PART:
        return in_parts(detector, pixels, _CPU_PART)
    affordable = int(GPU_BYTES / _bytes_per_pixel(detector, pixels))
    if _cost(pixels) <= affordable:
        return in_parts(detector, pixels, affordable)
    return in_parts(lambda image: detector(image.cpu()).to(image.device), pixels, 1)


def _own_part(span: slice, size: int) -> slice:
    """The part of a span that lies nearer to its middle than to a neighbour's."""
    start = span.start + OVERLAP // 2 if span.start > 0 else 0
    return slice(start, span.stop - OVERLAP // 2 if span.stop < size else size)


def _thinned_by_tiles(edges: Tensor, protocol: Protocol) -> Tensor:
    height, width = edges.shape[1:]
    lines = torch.empty_like(edges)
    for rows, columns in product(_spans(height), _spans(width)):
        own_rows = _own_part(rows, height)
        own_columns = _own_part(columns, width)
        tile = edge_nms(edges[:, rows, columns], protocol)
        tile = tile[:, own_rows.start - rows.start : own_rows.stop - rows.start]
        tile = tile[:, :, own_columns.start - columns.start : own_columns.stop - columns.start]
        lines[:, own_rows, own_columns] = tile
    return lines


def thinned(edges: Tensor, protocol: Protocol = "thin") -> Tensor:
    """`edge_nms(edges)`, in bounded memory. Its plain form holds dozens of planes."""
    most = _OUTER_PART if runtime.has_kernel(edges) else WHOLE
    thin = edge_nms if _cost(edges) <= most else _thinned_by_tiles
    return in_parts(lambda part: thin(part, protocol), edges, most)
