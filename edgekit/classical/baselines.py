"""Sobel and Canny, graded, so that each has a precision-recall curve."""

import cv2
import numpy as np
import torch
from torch import Tensor

from edgekit.classical.filters import gradient, grey
from edgekit.ops.hysteresis import hysteresis

CANNY_SIGMA = 2.0
#: The lower threshold, as a share of the upper.
CANNY_LOW = 0.4
#: Maps are scaled to their peak, but a slope gentler than this a pixel never counts as 1.
_WEAKEST_PEAK = 0.02
_ROUNDING = 1e-6


def _scaled(magnitude: Tensor) -> Tensor:
    peak = magnitude.amax((1, 2), keepdim=True).clamp(min=_WEAKEST_PEAK)
    return torch.threshold_(magnitude, _ROUNDING, 0).div_(peak)


def sobel(pixels: Tensor) -> Tensor:
    return _scaled(torch.hypot(*gradient(grey(pixels), 0)))


def canny_of_grey(levels: Tensor) -> Tensor:
    slopes = gradient(levels, CANNY_SIGMA)
    # With both thresholds at 0, OpenCV's Canny is its non-maximum suppression alone.
    dx, dy = ((slope * 2**16).round_().short().cpu().numpy() for slope in slopes)
    ridges = np.stack([cv2.Canny(x, y, 0, 0, L2gradient=True) for x, y in zip(dx, dy, strict=True)])
    thin = torch.hypot(*slopes).mul_(torch.from_numpy(ridges > 0).to(levels.device))
    return hysteresis(_scaled(thin), CANNY_LOW).contiguous()


def canny(pixels: Tensor) -> Tensor:
    return canny_of_grey(grey(pixels))
