"""The form in which detectors take images: B×3×H×W RGB, uint8 or float32 in [0, 1]."""

from collections.abc import Callable

import torch
from torch import Tensor

#: From such pixels to a float32 B×H×W map.
BatchDetector = Callable[[Tensor], Tensor]


def to_float(pixels: Tensor) -> Tensor:
    return pixels.float().div_(255) if pixels.dtype == torch.uint8 else pixels
