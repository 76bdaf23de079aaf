"""The steps between the decoder's convolutions, on B×H×W×C tensors, for 16-bit types on a GPU.

They follow or feed cuDNN. On a CPU, and in narrow layers, they are part of `conv` and `winograd`.
"""

from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor

import _edgekit
from edgekit.ops import runtime
from edgekit.ops.memory import empty


def _fits(x: Tensor, *others: Tensor | None) -> bool:
    return all(
        t.dtype == x.dtype and t.shape[-1] <= _edgekit.DECODER_CHANNELS and runtime.fits_vectors(t)
        for t in (x, *others)
        if t is not None
    )


def _resized(coarse: Tensor, fine: Tensor) -> Tensor:
    planes = F.interpolate(coarse.permute(0, 3, 1, 2), fine.shape[1:3], mode="bilinear")
    return planes.permute(0, 2, 3, 1)


def _merge(
    target: runtime.Target,
    merge: Literal["sum", "concatenation"],
    output: Tensor,
    fine: Tensor,
    coarse: Tensor | None,
    bias: Tensor | None = None,
    relu: bool = False,
) -> Tensor:
    batch, height, width, channels = fine.shape
    coarse_height, coarse_width, coarse_channels = (0, 0, 0) if coarse is None else coarse.shape[1:]
    _edgekit.merge(
        target,
        fine=fine,
        coarse=coarse,
        bias=bias,
        output=output,
        batch=batch,
        height=height,
        width=width,
        channels=channels,
        coarse_height=coarse_height,
        coarse_width=coarse_width,
        coarse_channels=coarse_channels,
        merge=merge,
        relu=relu,
        precision=runtime.PRECISIONS[fine.dtype],
    )
    return output


def plain_add_coarse(fine: Tensor, coarse: Tensor | None, bias: Tensor, relu: bool) -> Tensor:
    x = fine + bias
    if coarse is not None:
        x = x + _resized(coarse, fine)
    return x.relu() if relu else x


def _native_add_coarse(
    target: runtime.Target, fine: Tensor, coarse: Tensor | None, bias: Tensor, relu: bool
) -> Tensor:
    return _merge(target, "sum", empty(fine.shape, fine, fine.dtype), fine, coarse, bias, relu)


#: fine + bias + resize(coarse), then ReLU if asked.
add_coarse = runtime.define(
    "add_coarse(Tensor fine, Tensor? coarse, Tensor bias, bool relu) -> Tensor",
    _native_add_coarse,
    plain_add_coarse,
    fake=lambda fine, *_: fine.new_empty(fine.shape),
    fits=lambda fine, coarse, bias, _: _fits(fine, coarse, bias),
)


def plain_join_coarse(fine: Tensor, coarse: Tensor) -> Tensor:
    return torch.cat([_resized(coarse, fine), fine], dim=3)


def _joined_shape(fine: Tensor, coarse: Tensor) -> tuple[int, ...]:
    return *fine.shape[:3], coarse.shape[3] + fine.shape[3]


def _native_join_coarse(target: runtime.Target, fine: Tensor, coarse: Tensor) -> Tensor:
    output = empty(_joined_shape(fine, coarse), fine, fine.dtype)
    return _merge(target, "concatenation", output, fine, coarse)


#: The channels of resize(coarse), then those of fine.
join_coarse = runtime.define(
    "join_coarse(Tensor fine, Tensor coarse) -> Tensor",
    _native_join_coarse,
    plain_join_coarse,
    fake=lambda fine, coarse: fine.new_empty(_joined_shape(fine, coarse)),
    fits=_fits,
)


def plain_instance_norm(x: Tensor) -> Tensor:
    # `F.instance_norm` would copy to planes and back.
    variance, mean = torch.var_mean(x, (1, 2), correction=0, keepdim=True)
    return ((x - mean) * torch.rsqrt(variance + runtime.INSTANCE_NORM_EPSILON)).relu_()


def _native_instance_norm(target: runtime.Target, x: Tensor) -> Tensor:
    batch, height, width, channels = x.shape
    moments = empty((batch, _edgekit.SLABS, 2 * channels), x)
    output = empty(x.shape, x, x.dtype)
    _edgekit.instance_norm(
        target,
        input=x,
        output=output,
        moments=moments,
        pixels=height * width,
        batch=batch,
        channels=channels,
        precision=runtime.PRECISIONS[x.dtype],
    )
    return output


#: InstanceNorm without a gain or a bias, and ReLU.
instance_norm = runtime.define(
    "instance_norm(Tensor x) -> Tensor",
    _native_instance_norm,
    plain_instance_norm,
    fake=lambda x: x.new_empty(x.shape),
    fits=_fits,
)
