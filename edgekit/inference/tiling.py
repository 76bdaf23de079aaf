"""Keeping memory bounded: large batches run in parts, and large images in blended tiles."""

import math
from itertools import product

import torch
from torch import Tensor

from edgekit.ops.pixels import BatchDetector

#: Images of up to this many pixels run whole.
WHOLE = 2**20 + 2**16
TILE = 1024
#: Of two overlapping tiles, each counts for nothing in its outer MARGIN pixels, and they cross-fade
#: over the rest.
OVERLAP, MARGIN = 96, 24
#: Tiles start at multiples of the detectors' coarsest stride, so that all see the same grid.
GRID = 32
#: The pixels in one part of a batch. On a CPU a part's layers should stay in the cache.
_PART_PIXELS = {"cpu": 2**18, "cuda": 2**23}


def _spans(size: int) -> list[slice]:
    count = max(math.ceil((size - OVERLAP) / (TILE - OVERLAP)), 1)
    starts = [round(i * (size - OVERLAP) / count / GRID) * GRID for i in range(count)]
    stops = [start + OVERLAP for start in starts[1:]] + [size]
    return [slice(start, stop) for start, stop in zip(starts, stops, strict=True)]


def _blended(detector: BatchDetector, pixels: Tensor) -> Tensor:
    height, width = pixels.shape[2:]
    edges = pixels.new_zeros((len(pixels), height, width), dtype=torch.float32)
    steps = torch.arange(OVERLAP, dtype=torch.float32, device=pixels.device)
    fade = ((steps + 0.5 - MARGIN) / (OVERLAP - 2 * MARGIN)).clamp(0, 1)
    for rows, columns in product(_spans(height), _spans(width)):
        tile = detector(pixels[:, :, rows, columns])
        for view, span, size in ((tile.mT, rows, height), (tile, columns, width)):
            if span.start > 0:
                view[..., :OVERLAP] *= fade
            if span.stop < size:
                view[..., -OVERLAP:] *= 1 - fade
        edges[:, rows, columns] += tile
    return edges.clamp_(0, 1)


def tiled(detector: BatchDetector, pixels: Tensor) -> Tensor:
    """`detector(pixels)`, a bounded number of pixels at a time."""
    area = pixels.shape[2] * pixels.shape[3]
    batch = max(_PART_PIXELS.get(pixels.device.type, WHOLE) // area, 1)
    parts = [detector(p) if area <= WHOLE else _blended(detector, p) for p in pixels.split(batch)]
    return torch.cat(parts) if len(parts) > 1 else parts[0]
