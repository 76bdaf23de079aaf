"""Narrowing a map's lines without losing their grading."""

import torch
import torch.nn.functional as F
from torch import Tensor


def sharpen(edges: Tensor, power: int) -> Tensor:
    """Dim each pixel of a B×1×H×W map by a power of its ratio to the largest value around it.

    A line's crest keeps its value and its flanks fall away.
    """
    if not power:
        return edges
    # Several times faster than max_pool2d on one channel.
    peak = F.pad(edges, (1, 1, 1, 1))
    peak = torch.maximum(torch.maximum(peak[..., :-2], peak[..., 2:]), peak[..., 1:-1])
    peak = torch.maximum(torch.maximum(peak[:, :, :-2], peak[:, :, 2:]), peak[:, :, 1:-1])
    return edges * (edges / peak.clamp(min=1e-6)) ** power
