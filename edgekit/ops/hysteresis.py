"""Canny's hysteresis at every threshold at once. It follows contours, so it runs on the host."""

import _edgekit
import torch.nn.functional as F
from torch import Tensor


def hysteresis(edges: Tensor, low: float) -> Tensor:
    """The highest threshold t at which each pixel of a B×H×W thinned gradient survives.

    A pixel survives if pixels of at least `low`·t join it to one of at least t.
    """
    framed = F.pad(edges.detach().float().cpu(), (1, 1, 1, 1)).contiguous()
    for plane in framed:
        _edgekit.hysteresis(plane.data_ptr(), plane.shape, low)
    return framed[:, 1:-1, 1:-1].to(edges.device)
