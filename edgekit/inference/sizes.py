"""The sizes at which a detector looks at an image: `scales=` and `resolution=`."""

from collections.abc import Sequence
from functools import partial
from numbers import Real
from typing import Literal, NamedTuple

import torch.nn.functional as F
from torch import Tensor

from edgekit.inference.pyramid import halved, through_pyramid
from edgekit.inference.tiling import tiled
from edgekit.io.pages import MOST_PIXELS
from edgekit.ops import pyramid as ops
from edgekit.ops.pixels import BatchDetector, to_float
from edgekit.system.checks import check_count
from edgekit.system.errors import InputError

Scales = Sequence[float] | Literal["pyramid"] | None

_LARGEST_SCALE = 4
_LARGEST_RESOLUTION = 2**15
#: Past this factor a crest is too flat for float32 to find in one step.
_LARGEST_ENLARGEMENT = 16


def check_scales(scales: Sequence[float]) -> None:
    listed = isinstance(scales, Sequence) and len(scales) > 0
    if not listed or not all(isinstance(s, Real) and 0 < s <= _LARGEST_SCALE for s in scales):
        raise InputError(
            f"expected a list of scales above 0 and up to {_LARGEST_SCALE}, got {scales!r}"
        )


def check_sizes(scales: Scales, resolution: int | None) -> None:
    if scales is not None and not (isinstance(scales, str) and scales == "pyramid"):
        check_scales(scales)
    if resolution is not None:
        check_count("resolution", resolution, _LARGEST_RESOLUTION)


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


class Copy(NamedTuple):
    pixels: Tensor
    #: Its pixels in one of the original's, down and across.
    steps: list[float]


def copy_at(pixels: Tensor, resolution: int) -> Copy:
    """A float copy with this short side."""
    scale = resolution / min(pixels.shape[2:])
    size = [round(side * scale) for side in pixels.shape[2:]]
    if scale > 1 and size[0] * size[1] > MOST_PIXELS:
        raise InputError(
            f"resolution={resolution} would enlarge the image to {size[1]}×{size[0]}, past the "
            f"limit of {MOST_PIXELS:,} pixels"
        )
    step = 1.0
    while min(pixels.shape[2:]) >= 2 * resolution:  # Far cheaper than resizing in one go.
        pixels = halved(pixels)
        step /= 2
    steps = [step * new / old for new, old in zip(size, pixels.shape[2:], strict=True)]
    return Copy(resized(to_float(pixels), size), steps)


def _crisply_enlarged(edges: Tensor, size: list[int], steps: list[float]) -> Tensor:
    if min(steps) * _LARGEST_ENLARGEMENT < 1:
        half = [(side + 1) // 2 for side in size]
        edges = _crisply_enlarged(edges, half, [min(2 * step, 1) for step in steps])
        steps = [0.5, 0.5]
    return ops.join(edges, None, None, size, steps, 1, 0)


def _at_resolution(detector: BatchDetector, pixels: Tensor, resolution: int) -> Tensor:
    size = list(pixels.shape[2:])
    if resolution == min(size):
        return detector(pixels)
    copy = copy_at(pixels, resolution)
    edges = detector(copy.pixels)
    if resolution > min(size):
        return F.adaptive_max_pool2d(edges, size)  # Averaging would dim the thin lines.
    return _crisply_enlarged(edges, size, [min(step, 1) for step in copy.steps])


def at_sizes(
    detector: BatchDetector,
    pixels: Tensor,
    scales: Sequence[float] | Literal["pyramid"],
    resolution: int | None,
    reach: float = 1,
) -> Tensor:
    """The map at the image's size. `reach` is the pyramid's."""
    look: BatchDetector
    if isinstance(scales, str):
        look = partial(through_pyramid, detector, reach=reach)
    else:
        look = partial(averaged, detector, scales=scales)
    return look(pixels) if resolution is None else _at_resolution(look, pixels, resolution)
