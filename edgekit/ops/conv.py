"""Convolution, the sum with a coarser map, and ReLU, as one op. A GPU runs cuDNN and `merge`."""

import _edgekit
import torch
import torch.nn.functional as F
from torch import Tensor

from edgekit.ops import runtime
from edgekit.ops.decoder import merge
from edgekit.ops.memory import empty
from edgekit.ops.packing import panels

#: The kernel's tiles are this many output channels wide.
_WIDTH = 8


def pack(weight: Tensor) -> Tensor | None:
    """An outputs×inputs×k×k weight as the kernel reads it, if the kernel takes such a weight."""
    if not (weight.is_cpu and weight.dtype == torch.float32):
        return None
    if len(weight) == 1:
        # One output would fill one lane, so 8 neighbouring pixels stand in for 8 channels.
        weight = torch.cat([F.pad(weight, (shift, _WIDTH - 1 - shift)) for shift in range(_WIDTH)])
    return None if len(weight) % _WIDTH else panels(weight.permute(2, 3, 1, 0).flatten(0, 2))


def plain(
    x: Tensor,
    weight: Tensor,
    bias: Tensor,
    coarse: Tensor | None,
    _: Tensor | None,
    stride: int,
    padding: int,
    relu: bool,
) -> Tensor:
    x = F.conv2d(x.permute(0, 3, 1, 2), weight, None, stride, padding).permute(0, 2, 3, 1)
    return merge(x, coarse, bias, relu)


def _shape(x: Tensor, weight: Tensor, stride: int, padding: int) -> tuple[int, int, int, int]:
    height, width = ((side + 2 * padding - weight.shape[2]) // stride + 1 for side in x.shape[1:3])
    return x.shape[0], height, width, weight.shape[0]


def _fits(
    x: Tensor,
    weight: Tensor,
    bias: Tensor,
    coarse: Tensor | None,
    packed: Tensor | None,
    stride: int,
    padding: int,
    relu: bool,
) -> bool:
    if packed is None or not x.is_cpu or x.dtype != torch.float32 or x.shape[3] != weight.shape[1]:
        return False
    batch, height, width, outputs = _shape(x, weight, stride, padding)
    if outputs == 1:
        return stride == 1 and width % _WIDTH == 0 and coarse is None
    return coarse is None or coarse.shape == (batch, height / 2, width / 2, outputs)


def _native(
    target: runtime.Target,
    x: Tensor,
    weight: Tensor,
    bias: Tensor,
    coarse: Tensor | None,
    packed: Tensor,
    stride: int,
    padding: int,
    relu: bool,
) -> Tensor:
    batch, height, width, inputs = x.shape
    output = empty(_shape(x, weight, stride, padding), x)
    _, out_height, out_width, outputs = output.shape
    size = weight.shape[2]
    group = _WIDTH if outputs == 1 else 1
    _edgekit.conv(
        target,
        input=x,
        weights=packed,
        bias=bias.repeat(group) if group > 1 else bias,
        coarse=coarse,
        output=output,
        batch=batch,
        height=height,
        width=width,
        inputs=inputs,
        out_height=out_height,
        out_width=out_width // group,
        outputs=outputs * group,
        kernel_y=size,
        kernel_x=size + group - 1,
        stride_y=stride,
        stride_x=stride * group,
        padding=padding,
        relu=relu,
    )
    return output


#: relu(conv2d(x) + resize(coarse)) on B×H×W×C tensors. `packed` is `pack(weight)`.
conv = runtime.define(
    "conv(Tensor x, Tensor weight, Tensor bias, Tensor? coarse, Tensor? packed, int stride, "
    "int padding, bool relu) -> Tensor",
    _native,
    plain,
    fake=lambda x, weight, *rest: x.new_empty(_shape(x, weight, *rest[3:5])),
    fits=_fits,
)
