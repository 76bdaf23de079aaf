"""The cues of learned pb-lite, at one level of an image pyramid. None of them is trained."""

import numpy as np
import torch
from torch import Tensor

from edgekit.classical.filters import LUMA, Separable, filtered, sobel_gaussian
from edgekit.ops import halfdisc_chi2
from edgekit.ops.cues import cue_labels, opponent
from edgekit.ops.planes import shrink

ORIENTATIONS = 8
#: Textons, and bins of each colour channel: one vector of the χ² kernel.
BINS = 32
#: The oriented filters that `steering` makes of the derivatives.
FILTERS = 4
#: Lightness, red against green, and yellow against blue.
OPPONENT = (LUMA, (1.0, -1.0, 0.0), (0.5, 0.5, -1.0))

_GAUSSIAN, _GAUSSIAN_SLOPE = sobel_gaussian(0.6)
_SMOOTH = (0.25, 0.5, 0.25)
_SLOPE = (-0.5, 0.0, 0.5)
_CURVE = (1.0, -2.0, 1.0)
#: Each channel along x, each along y, and lightness along xx, xy and yy.
_DERIVATIVES = (
    *(Separable(_GAUSSIAN_SLOPE, _GAUSSIAN, channel) for channel in range(3)),
    *(Separable(_GAUSSIAN, _GAUSSIAN_SLOPE, channel) for channel in range(3)),
    Separable(_CURVE, _SMOOTH),
    Separable(_SLOPE, _SLOPE),
    Separable(_SMOOTH, _CURVE),
)


def pyramid(pixels: Tensor, matrix: Tensor, levels: int) -> list[Tensor]:
    """The opponent channels that `matrix` gives, each level half the size of the one before.

    The first is moved by half a pixel, so that a step has one middle pixel: the one before it.
    """
    stack = [opponent(pixels, matrix, 2 ** (levels - 1))]
    while len(stack) < levels:
        stack.append(shrink(stack[-1]))
    return stack


def derivatives(planes: Tensor) -> Tensor:
    """B×9×H×W."""
    return filtered(planes, _DERIVATIVES)


def steering() -> Tensor:
    """4×orientations×9: across an edge, each channel's slope and the curvature of lightness."""
    matrix = np.zeros((FILTERS, ORIENTATIONS, len(_DERIVATIVES)), np.float32)
    angles = np.pi * np.arange(ORIENTATIONS) / ORIENTATIONS
    x, y = -np.sin(angles), np.cos(angles)
    for channel in range(3):
        matrix[channel, :, channel] = x
        matrix[channel, :, 3 + channel] = y
    matrix[3, :, 6:] = np.stack([x * x, 2 * x * y, y * y], axis=1)
    return torch.from_numpy(16 * matrix)


def chi2(planes: Tensor, finer: Tensor, dictionary: Tensor, radii: tuple[int, ...]) -> Tensor:
    """B × (4·radii) × orientations × H×W: half-disc χ² of the three channels and the textons.

    The textons come from `finer`, the derivatives of the level below.
    """
    batch, _, height, width = planes.shape
    labels = cue_labels(planes, finer, dictionary, BINS).flatten(0, 1)
    distances = halfdisc_chi2(labels, BINS, radii, ORIENTATIONS, check_labels=False)
    return distances.view(batch, -1, ORIENTATIONS, height, width)
