"""Giving each point the label of its nearest cluster centre."""

import torch
from torch import Tensor

import _edgekit
from edgekit.ops import exact, runtime

#: Points at a time, so that the matrix of distances stays small.
_CHUNK = 2**19


def plain(points: Tensor, centres: Tensor) -> Tensor:
    half_norms = centres.square().sum(1, keepdim=True) / 2
    labels = []
    for part in points.split(_CHUNK, dim=1):
        costs = exact.product(-centres, part[None])[0].add_(half_norms)
        labels.append(costs.argmin(0).byte())
    return torch.cat(labels)


def _fake(points: Tensor, _: Tensor) -> Tensor:
    return points.new_empty(points.shape[1], dtype=torch.uint8)


def _fits(points: Tensor, centres: Tensor) -> bool:
    native = runtime.has_kernel(points) and points.dtype == centres.dtype == torch.float32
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
