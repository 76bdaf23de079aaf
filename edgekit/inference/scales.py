"""Averaging a detector's maps of resized copies."""

from collections.abc import Sequence

import torch.nn.functional as F
from torch import Tensor

from edgekit.inference.tiling import tiled
from edgekit.ops import edge_nms
from edgekit.ops.pixels import BatchDetector, to_float
from edgekit.system.errors import InputError

_LARGEST_SCALE = 4


def check_scales(scales: Sequence[float]) -> None:
    if (
        not isinstance(scales, Sequence)
        or not scales
        or not all(0 < s <= _LARGEST_SCALE for s in scales)
    ):
        raise InputError(
            f"expected a list of scales above 0 and up to {_LARGEST_SCALE}, got {scales!r}"
        )


def _at_scale(network: BatchDetector, pixels: Tensor, scale: float) -> Tensor:
    if scale == 1:
        return tiled(network, pixels)

    def resized(x: Tensor, size: Sequence[int]) -> Tensor:
        return F.interpolate(x, size, mode="bilinear", antialias=True).clamp_(0, 1)

    size = pixels.shape[2:]
    edges = tiled(
        network, resized(to_float(pixels), [max(round(side * scale), 1) for side in size])
    )
    return resized(edges[:, None], size)[:, 0]


def predict(
    network: BatchDetector, pixels: Tensor, scales: Sequence[float] = (1,), thin: bool = False
) -> Tensor:
    edges = _at_scale(network, pixels, scales[0])
    for count, scale in enumerate(scales[1:], 2):
        edges.lerp_(_at_scale(network, pixels, scale), 1 / count)
    return edge_nms(edges) if thin else edges
