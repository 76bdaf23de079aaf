"""Averaging a detector's maps of resized copies."""

from collections.abc import Sequence
from numbers import Real

import torch.nn.functional as F
from torch import Tensor

from edgekit.inference.tiling import tiled
from edgekit.ops.pixels import BatchDetector, to_float
from edgekit.system.errors import InputError

_LARGEST_SCALE = 4


def check_scales(scales: Sequence[float]) -> None:
    listed = isinstance(scales, Sequence) and len(scales) > 0
    if not listed or not all(isinstance(s, Real) and 0 < s <= _LARGEST_SCALE for s in scales):
        raise InputError(
            f"expected a list of scales above 0 and up to {_LARGEST_SCALE}, got {scales!r}"
        )


def resized(planes: Tensor, size: Sequence[int]) -> Tensor:
    """Float pixels or maps, …×H×W in [0, 1], at another height and width."""
    flat = planes.reshape(1, -1, *planes.shape[-2:])
    flat = F.interpolate(flat, tuple(size), mode="bilinear", antialias=True).clamp_(0, 1)
    return flat.reshape(*planes.shape[:-2], *size)


def _at_scale(detector: BatchDetector, pixels: Tensor, scale: float) -> Tensor:
    if scale == 1:
        return tiled(detector, pixels)
    size = pixels.shape[2:]
    copy = resized(to_float(pixels), [max(round(side * scale), 1) for side in size])
    return resized(tiled(detector, copy), size)


def averaged(detector: BatchDetector, pixels: Tensor, scales: Sequence[float] = (1,)) -> Tensor:
    edges = _at_scale(detector, pixels, scales[0])
    for count, scale in enumerate(scales[1:], 2):
        edges.lerp_(_at_scale(detector, pixels, scale), 1 / count)
    return edges
