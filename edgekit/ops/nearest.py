"""Giving each point the label of its nearest cluster centre. GPUs leave it to cuBLAS."""

import _edgekit
import torch
from torch import Tensor

from edgekit.ops import runtime

#: Points at a time, so that the matrix of distances stays small.
_CHUNK = 2**19


def plain(points: Tensor, centres: Tensor) -> Tensor:
    half_norms = centres.square().sum(1, keepdim=True) / 2
    parts = points.split(_CHUNK, dim=1)
    return torch.cat([half_norms.addmm(centres, part, alpha=-1).argmin(0).byte() for part in parts])


def _fake(points: Tensor, _: Tensor) -> Tensor:
    return points.new_empty(points.shape[1], dtype=torch.uint8)


def _fits(points: Tensor, centres: Tensor) -> bool:
    native = all(t.is_cpu and t.dtype == torch.float32 for t in (points, centres))
    return (
        native
        and len(points) == centres.shape[1] <= _edgekit.MAX_DIMENSIONS
        and len(centres) <= 256
    )


def _native(target: runtime.Target, points: Tensor, centres: Tensor) -> Tensor:
    dimensions, count = points.shape
    labels = _fake(points, centres)
    _edgekit.nearest(
        target,
        points=points,
        centres=centres,
        labels=labels,
        count=count,
        dimensions=dimensions,
        clusters=len(centres),
    )
    return labels


#: uint8 labels for D×N points and up to 256 centres, K×D.
nearest = runtime.define(
    "nearest(Tensor points, Tensor centres) -> Tensor", _native, plain, _fake, _fits
)
