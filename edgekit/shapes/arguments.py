"""The maps and the thresholds that the functions of shapes take."""

import os
from numbers import Real
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from edgekit.inference.maps import map_of
from edgekit.io.drawings import describe, read_drawings
from edgekit.system.errors import InputError


def check_threshold(threshold: float) -> None:
    if not isinstance(threshold, Real) or not 0 <= threshold <= 1:
        raise InputError(f"expected a threshold in [0, 1], got {threshold!r}")


def _is_in_colour(edges: Any) -> bool:
    has_channels = getattr(edges, "ndim", 0) == 3 and edges.shape[2] in (3, 4)
    if not (has_channels or isinstance(edges, str | os.PathLike | Image.Image)):
        return False
    return read_drawings(edges, describe(edges, "the map"))[0].coloured


def host_maps(edges: Any) -> np.ndarray:
    """A map or a batch as contiguous float32, without the overshoot below 0 of resampling."""
    if _is_in_colour(edges):
        name = describe(edges, "the map")
        raise InputError(f"{name}: expected a detector's edge map, got a picture in colour")
    maps = map_of(edges).cpu().contiguous().numpy()
    return maps.clip(0, None) if maps.min() < 0 else maps


def like(edges: Any, result: np.ndarray) -> np.ndarray | Tensor:
    """The result as a tensor on the device of `edges`, if that is one."""
    return torch.from_numpy(result).to(edges.device) if isinstance(edges, Tensor) else result
