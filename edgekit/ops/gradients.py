"""Layers with native gradients, for training in float32 on a CPU.

Maps are B×H×W×C. Each layer computes what its torch namesake does, and can be differentiated once.
"""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.autograd.function import once_differentiable

import _edgekit
from edgekit.ops import conv as forward
from edgekit.ops import runtime
from edgekit.ops.memory import empty
from edgekit.ops.packing import PANEL, panels

#: The convolution's kernels take output channels in multiples of this.
_WIDTH = 8
_STAR_PARTS = 64


def _target() -> runtime.Target:
    return runtime.Target(runtime.instruction_set, threads=torch.get_num_threads())


def _convolved(x: Tensor, weight: Tensor, bias: Tensor | None, stride: int, padding: int) -> Tensor:
    bias = weight.new_zeros(len(weight)) if bias is None else bias
    return forward.conv(x, weight, bias, None, forward.pack(weight), stride, padding, False)


def _input_gradient(ctx: Any, x: Tensor, weight: Tensor, gradient: Tensor) -> Tensor:
    if ctx.stride == 1:
        reversed_weight = weight.flip(2, 3).transpose(0, 1)
        return _convolved(gradient, reversed_weight, None, 1, weight.shape[2] - 1 - ctx.padding)
    planes = x.permute(0, 3, 1, 2)
    gradient = gradient.permute(0, 3, 1, 2)
    layout = ([ctx.stride] * 2, [ctx.padding] * 2, [1, 1], False, [0, 0], 1)
    wanted = [True, False, False]
    result = torch.ops.aten.convolution_backward(gradient, planes, weight, None, *layout, wanted)
    return result[0].permute(0, 2, 3, 1)


def _weight_gradient(ctx: Any, x: Tensor, weight: Tensor, gradient: Tensor) -> Tensor:
    outputs, inputs, size, _ = weight.shape
    padded = F.pad(x, (0, 0, *[ctx.padding] * 4)) if ctx.padding else x
    target = _target()
    sums = x.new_empty(target.threads, size, size, inputs, outputs)
    _edgekit.conv_gradient(
        target,
        input=padded,
        gradient=gradient,
        sums=sums,
        batch=len(x),
        height=padded.shape[1],
        width=padded.shape[2],
        inputs=inputs,
        out_height=gradient.shape[1],
        out_width=gradient.shape[2],
        outputs=outputs,
        kernel=size,
        stride=ctx.stride,
        parts=len(sums),
    )
    return sums.sum(0).permute(3, 2, 0, 1)


class _Conv(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None, stride: int, padding: int
    ) -> Tensor:
        x = x.contiguous()
        ctx.save_for_backward(x, weight)
        ctx.stride = stride
        ctx.padding = padding
        return _convolved(x, weight, bias, stride, padding)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        x, weight = ctx.saved_tensors
        gradient = gradient.contiguous()
        of_input, of_weight, of_bias = ctx.needs_input_grad[:3]
        return (
            _input_gradient(ctx, x, weight, gradient) if of_input else None,
            _weight_gradient(ctx, x, weight, gradient) if of_weight else None,
            gradient.flatten(0, 1).sum(0).sum(0) if of_bias else None,
            None,
            None,
        )


def conv(x: Tensor, weight: Tensor, bias: Tensor | None, stride: int, padding: int) -> Tensor:
    outputs = len(weight)
    if not (missing := -outputs % _WIDTH):
        return _Conv.apply(x, weight, bias, stride, padding)
    weight = F.pad(weight, (0, 0, 0, 0, 0, 0, 0, missing))
    bias = None if bias is None else F.pad(bias, (0, missing))
    return _Conv.apply(x, weight, bias, stride, padding)[..., :outputs]


def _filtered(x: Tensor, weight: Tensor, partner: Tensor | None, sums: Tensor | None) -> Tensor:
    batch, height, width, channels = x.shape
    output = empty(x.shape, x)
    _edgekit.depthwise(
        _target(),
        input=x,
        taps=panels(weight.flatten(1).T),
        output=output,
        partner=partner,
        sums=sums,
        batch=batch,
        height=height,
        width=width,
        channels=channels,
    )
    return output


class _Depthwise(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor) -> Tensor:
        ctx.save_for_backward(x, weight)
        return _filtered(x, weight, None, None)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor]:
        x, weight = ctx.saved_tensors
        sums = x.new_empty(len(x), len(weight) // PANEL, weight[0].numel(), PANEL)
        of_input = _filtered(gradient, weight.flip(2, 3), x, sums)
        return of_input, sums.sum(0).mT.reshape(weight.shape).flip(2, 3)


def depthwise(x: Tensor, weight: Tensor) -> Tensor:
    """A C×1×7×7 filter, with zeros for padding. C is a multiple of 16."""
    return _Depthwise.apply(x, weight)


def _starred(
    x: Tensor, scale: float, bias: float, gradient: Tensor | None, sums: Tensor | None
) -> Tensor:
    output = empty(x.shape, x)
    _edgekit.star(
        _target(),
        input=x,
        gradient=gradient,
        output=output,
        sums=sums,
        count=x.numel(),
        parts=_STAR_PARTS,
        scale=scale,
        bias=bias,
    )
    return output


class _StarReLU(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, scale: Tensor, bias: Tensor) -> Tensor:
        ctx.save_for_backward(x)
        ctx.scale = scale.item()
        return _starred(x, ctx.scale, bias.item(), None, None)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, ...]:
        (x,) = ctx.saved_tensors
        sums = x.new_empty(_STAR_PARTS, 2)
        of_input = _starred(x, ctx.scale, 0, gradient, sums)
        return of_input, *sums.sum(0).split(1)


def star_relu(x: Tensor, scale: Tensor, bias: Tensor) -> Tensor:
    """scale·relu(x)² + bias. C is a multiple of 16."""
    return _StarReLU.apply(x, scale, bias)
