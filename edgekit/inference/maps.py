"""Edge maps as users hand them back: arrays, tensors and files."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from edgekit.io.arrays import check_range
from edgekit.io.labels import read_prediction
from edgekit.system.errors import InputError


def map_of(edges: Any) -> Tensor:
    """An edge map, or a batch of them, as float32 on its own device."""
    if isinstance(edges, Tensor) and edges.is_floating_point():
        if edges.ndim < 2 or edges.numel() == 0:
            raise InputError(f"expected a non-empty H×W or B×H×W map, got {tuple(edges.shape)}")
        check_range(*torch.stack(torch.aminmax(edges.detach())).tolist())
        return edges.detach().float()
    if isinstance(edges, np.ndarray) and edges.dtype.kind == "f" and edges.ndim == 2:
        return map_of(torch.from_numpy(np.require(edges, np.float32, ["C", "W"])))
    if getattr(edges, "ndim", 0) > 2 and edges.shape[-1] > 4 and len(edges):
        return torch.stack([map_of(one) for one in edges])
    values = torch.from_numpy(read_prediction(edges, "the map").astype(np.float32))
    return values.to(edges.device) if isinstance(edges, Tensor) else values
