"""The cues of learned pb-lite, at one level of an image pyramid. None of them is trained."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from edgekit.classical.filters import LUMA, gradient, separable
from edgekit.ops import halfdisc_chi2
from edgekit.ops.nearest import nearest

ORIENTATIONS = 8
#: Textons, and bins of each colour channel: one vector of the χ² kernel.
BINS = 32
#: The derivatives of `derivatives`, and the oriented filters that `steering` makes of them.
DERIVATIVES, FILTERS = 9, 4
TEXTON_FEATURES = 5
#: Lightness, red against green, and yellow against blue.
OPPONENT = (LUMA, (1.0, -1.0, 0.0), (0.5, 0.5, -1.0))
_SIGMA = 0.6
_SMOOTH, _SLOPE, _CURVE = (0.25, 0.5, 0.25), (-0.5, 0.0, 0.5), (1.0, -2.0, 1.0)


def pyramid(planes: Tensor, levels: int) -> list[Tensor]:
    """Each level half the size of the one before.

    The first is moved by half a pixel, so that a step has one middle pixel: the one before it.
    """
    multiple = 2 ** (levels - 1)
    height, width = planes.shape[2:]
    planes = F.pad(planes, (0, -width % multiple, 0, -height % multiple), "replicate")
    stack = [separable(planes, (0.0, 0.5, 0.5), (0.0, 0.5, 0.5))]
    while len(stack) < levels:
        stack.append(F.avg_pool2d(stack[-1], 2))
    return stack


def derivatives(planes: Tensor) -> Tensor:
    """B×9×H×W: each channel along x, each along y, and lightness along xx, xy and yy."""
    lightness = planes[:, :1]
    second = (_CURVE, _SMOOTH), (_SLOPE, _SLOPE), (_SMOOTH, _CURVE)
    return torch.cat(
        [*gradient(planes, _SIGMA), *(separable(lightness, *taps) for taps in second)], 1
    )


def steering() -> Tensor:
    """4×orientations×9: across an edge, each channel's slope and the curvature of lightness."""
    matrix = np.zeros((FILTERS, ORIENTATIONS, DERIVATIVES), np.float32)
    angles = np.pi * np.arange(ORIENTATIONS) / ORIENTATIONS
    x, y = -np.sin(angles), np.cos(angles)
    for channel in range(3):
        matrix[channel, :, channel], matrix[channel, :, 3 + channel] = x, y
    matrix[3, :, 6:] = np.stack([x * x, 2 * x * y, y * y], axis=1)
    return torch.from_numpy(16 * matrix)


def _squashed(values: Tensor, knee: float) -> Tensor:
    """Into (−1, 1), with most of the range for values within the knee."""
    return values / values.abs().add_(knee)


def texton_features(finer: Tensor) -> Tensor:
    """Lightness's five derivatives at every second pixel of the level below."""
    picked = finer[..., ::2, ::2]
    return _squashed(torch.cat([picked[:, 0:6:3], picked[:, 6:]], dim=1), 0.03)


def chi2(planes: Tensor, features: Tensor, dictionary: Tensor, radii: tuple[int, ...]) -> Tensor:
    """B × (4·radii) × orientations × H×W: half-disc χ² of the three channels and the textons."""
    batch, _, height, width = planes.shape
    shades = torch.cat([planes[:, :1], _squashed(planes[:, 1:], 0.25).add_(1).div_(2)], dim=1)
    # A dither of one bin's width makes the bins soft, so a gentle slope draws no contour lines.
    for index, (y, x) in enumerate([(0, 0), (1, 1), (0, 1), (1, 0)]):
        shades[..., y::2, x::2] += (index + 0.5) / 4 / (BINS - 1)
    textons = nearest(features.transpose(0, 1).flatten(1), dictionary).view(batch, 1, height, width)
    labels = torch.cat([shades.mul_(BINS - 1).clamp_(0, BINS - 1).byte(), textons], dim=1)
    distances = halfdisc_chi2(labels.flatten(0, 1), BINS, radii, ORIENTATIONS, check_labels=False)
    return distances.view(batch, -1, ORIENTATIONS, height, width)
