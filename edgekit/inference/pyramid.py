"""Looking at every octave of a large image, down to the size that the detectors learned from.

A boundary that a coarse level finds is placed by the finer ones. A level's own lines count where
the picture is sharp at that level; elsewhere they are grain.
"""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from edgekit.inference.tiling import tiled
from edgekit.ops import pyramid as ops
from edgekit.ops.pixels import BatchDetector

#: The pixels of a BSDS500 photo.
LEARNED_AREA = 481 * 321
#: A strip's levels end near this short side.
_SHORTEST_SIDE = 160
#: Noise is the roughness below which this share of the squares lies.
_NOISE_SHARE = 0.1
#: Rounding to 8 bits leaves about this much roughness.
_LEAST_NOISE = 1e-6
#: A level's roughness over the next one's is 1/4 on a smooth ramp, and 1/2 or more on a sharp step.
_SOFT_RATIO = 0.31
_SHARP_RATIO = 0.41


def octaves(height: int, width: int) -> float:
    """How many times larger than the learned size an image is, as a power of 2."""
    factor = min(math.sqrt(height * width / LEARNED_AREA), min(height, width) / _SHORTEST_SIDE)
    return max(math.log2(factor), 0)


def halved(pixels: Tensor) -> Tensor:
    return ops.halve(pixels).permute(0, 3, 1, 2)


def _sharpness(fine: Tensor, coarse: Tensor) -> Tensor:
    """From 0 to 1 for each cell of a coarse level, given the two levels' roughness."""
    fine = F.avg_pool2d(fine[:, None], 2, ceil_mode=True)
    cells = fine.flatten(1)
    rank = 1 + int(_NOISE_SHARE * cells.shape[1])
    noise = cells.kthvalue(rank).values.view(-1, 1, 1, 1) + _LEAST_NOISE
    both = F.pad(torch.cat([fine, coarse[:, None]], dim=1), (1, 1, 1, 1), "replicate")
    fine, coarse = F.avg_pool2d(both, 3, stride=1).split(1, dim=1)
    ratio = (fine - noise) / (coarse + 2 * noise)
    return ((ratio[:, 0] - _SOFT_RATIO) / (_SHARP_RATIO - _SOFT_RATIO)).clamp_(0, 1)


def through_levels(
    detector: BatchDetector, pixels: Tensor, depth: float, reach: float = 1
) -> Tensor:
    """The map from the full size and `depth` octaves below it.

    With a `reach` of 0, the finer levels only place the coarsest's lines.
    """
    levels = [pixels]
    for _ in range(math.ceil(depth)):
        levels.append(halved(levels[-1]))
    coarsest = levels.pop()
    edges = tiled(detector, coarsest)
    if not levels:
        return edges
    coarse_roughness = ops.roughness(coarsest)
    while levels:
        level = levels.pop()
        roughness = ops.roughness(level)
        sharpness = _sharpness(roughness, coarse_roughness)
        # The coarsest level fades in as the image grows, so that the map never jumps.
        weight = min(depth - len(levels), 1)
        size = list(level.shape[2:])
        edges = ops.join(edges, tiled(detector, level), sharpness, size, [0.5, 0.5], weight, reach)
        coarse_roughness = roughness
    return edges


def through_pyramid(detector: BatchDetector, pixels: Tensor, reach: float = 1) -> Tensor:
    return through_levels(detector, pixels, octaves(*pixels.shape[2:]), reach)
