"""The steps between the decoder's convolutions, on B×H×W×C tensors, for 16-bit types on a GPU.

On a CPU they are part of `conv` and `winograd`.
"""

import _edgekit
import torch
import torch.nn.functional as F
from torch import Tensor

from edgekit.ops import runtime
from edgekit.ops.memory import empty

#: The kernels move this many channels at once.
_VECTOR = 8


def _fits(x: Tensor, *others: Tensor | None) -> bool:
    return (
        runtime.gpu_status(x.device) is not None
        and x.dtype in runtime.HALF_TYPES
        and all(
            t.dtype == x.dtype
            and t.shape[-1] in range(_VECTOR, _edgekit.DECODER_CHANNELS + 1, _VECTOR)
            and t.data_ptr() % (2 * _VECTOR) == 0
            for t in (x, *others)
            if t is not None
        )
    )


def plain_merge(fine: Tensor, coarse: Tensor | None, bias: Tensor | None, relu: bool) -> Tensor:
    x = fine if bias is None else fine + bias
    if coarse is not None:
        resized = F.interpolate(coarse.permute(0, 3, 1, 2), fine.shape[1:3], mode="bilinear")
        resized = resized.permute(0, 2, 3, 1)
        x = torch.cat([resized, x], dim=3) if bias is None else x + resized
    return x.relu() if relu else x


def _merged_shape(fine: Tensor, coarse: Tensor | None, bias: Tensor | None) -> tuple[int, ...]:
    beside = coarse.shape[3] if coarse is not None and bias is None else 0
    return *fine.shape[:3], beside + fine.shape[3]


def _native_merge(
    target: runtime.Target, fine: Tensor, coarse: Tensor | None, bias: Tensor | None, relu: bool
) -> Tensor:
    output = empty(_merged_shape(fine, coarse, bias), fine, fine.dtype)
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
        relu=relu,
        precision=runtime.PRECISIONS[fine.dtype],
    )
    return output


#: fine + bias + resize(coarse), or without a bias [resize(coarse), fine]; then ReLU, if asked.
merge = runtime.define(
    "merge(Tensor fine, Tensor? coarse, Tensor? bias, bool relu) -> Tensor",
    _native_merge,
    plain_merge,
    fake=lambda fine, coarse, bias, _: fine.new_empty(_merged_shape(fine, coarse, bias)),
    fits=lambda fine, coarse, bias, _: _fits(fine, coarse, bias),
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
