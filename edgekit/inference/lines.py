"""Lines of a chosen width."""

from numbers import Real

import cv2
import numpy as np
import torch
from torch import Tensor

from edgekit.inference.tiling import thinned
from edgekit.system.errors import InputError

_WIDEST = 100


def check_line_width(width: float | None) -> None:
    if width is not None and not (isinstance(width, Real) and 1 <= width <= _WIDEST):
        raise InputError(f"expected a line width from 1 to {_WIDEST} pixels, got {width!r}")


def _widened(lines: np.ndarray, width: int) -> np.ndarray:
    offsets = np.arange(width) - (width - 1) / 2
    disc = np.hypot(offsets, offsets[:, None]) <= width / 2
    return cv2.dilate(lines, disc.astype(np.uint8))


def with_width(edges: Tensor, width: float) -> Tensor:
    """B×H×W maps, thinned and drawn again with a round pen. A fraction is a fainter rim."""
    lines = thinned(edges)
    whole, fraction = divmod(width, 1)
    for one in lines if width > 1 else ():
        thin = one.cpu().numpy()
        drawn = _widened(thin, int(whole))
        if fraction:
            drawn = cv2.max(drawn, _widened(thin * np.float32(fraction), int(whole) + 1))
        one.copy_(torch.from_numpy(drawn))
    return lines
