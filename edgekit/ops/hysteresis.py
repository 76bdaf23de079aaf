"""Canny's hysteresis at every threshold at once. It follows contours, so it runs on the host."""

import torch.nn.functional as F
from torch import Tensor

import _edgekit


def hysteresis(edges: Tensor, low: float) -> Tensor:
    """The highest threshold t at which each pixel of a B×H×W thinned gradient survives.

    A pixel survives if pixels of at least `low`·t join it to one of at least t.
    """
    framed = F.pad(edges.detach().float().cpu(), (1, 1, 1, 1)).contiguous()
    _, height, width = framed.shape
    for plane in framed:
        _edgekit.hysteresis(edges=plane, height=height, width=width, low=low)
    return framed[:, 1:-1, 1:-1].to(edges.device)
