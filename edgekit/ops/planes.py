"""Learned pb-lite's cheap steps on float32 planes: making its levels, and its last maximum."""

import torch
import torch.nn.functional as F
from torch import Tensor

import _edgekit
from edgekit.ops import runtime
from edgekit.ops.memory import empty


def _is_float32(planes: Tensor, *_: int) -> bool:
    return runtime.has_kernel(planes) and planes.dtype == torch.float32


def plain_shrink(planes: Tensor) -> Tensor:
    return F.avg_pool2d(planes, 2)


def _shrunk_shape(planes: Tensor) -> tuple[int, ...]:
    batch, count, height, width = planes.shape
    return batch, count, height // 2, width // 2


def _native_shrink(target: runtime.Target, planes: Tensor) -> Tensor:
    output = empty(_shrunk_shape(planes), planes)
    batch, count, height, width = output.shape
    _edgekit.shrink(
        target, input=planes, output=output, planes=batch * count, height=height, width=width
    )
    return output


#: The mean of each 2×2 pixels of B×C×H×W planes.
shrink = runtime.define(
    "shrink(Tensor planes) -> Tensor",
    _native_shrink,
    plain_shrink,
    fake=lambda planes: planes.new_empty(_shrunk_shape(planes)),
    fits=lambda planes: _is_float32(planes) and planes.shape[2] % 2 == planes.shape[3] % 2 == 0,
)


def plain_strongest(logits: Tensor, height: int, width: int) -> Tensor:
    return logits[..., :height, :width].amax(1).sigmoid()


def _native_strongest(target: runtime.Target, logits: Tensor, height: int, width: int) -> Tensor:
    batch, planes, padded_height, padded_width = logits.shape
    output = empty((batch, height, width), logits)
    _edgekit.strongest(
        target,
        logits=logits,
        output=output,
        batch=batch,
        planes=planes,
        padded_height=padded_height,
        padded_width=padded_width,
        height=height,
        width=width,
    )
    return output


#: B×height×width: the probability of the largest of B×C×H×W logits, which are at least that large.
strongest = runtime.define(
    "strongest(Tensor logits, int height, int width) -> Tensor",
    _native_strongest,
    plain_strongest,
    fake=lambda logits, height, width: logits.new_empty(len(logits), height, width),
    fits=_is_float32,
)
