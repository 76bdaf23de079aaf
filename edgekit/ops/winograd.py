"""A decoder's wide 3×3 layer as one op, for float32 on a CPU. A GPU runs cuDNN and `decoder`."""

from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor

import _edgekit
from edgekit.ops import runtime
from edgekit.ops.decoder import add_coarse, instance_norm, join_coarse
from edgekit.ops.memory import empty
from edgekit.ops.packing import panels

#: What follows the convolution: adding a bias, or InstanceNorm.
Norm = Literal["bias", "instance"]
#: Winograd's G for F(4×4, 3×3), times 24.
_G = ((6, 0, 0), (-4, -4, -4), (-4, 4, -4), (1, 2, 4), (1, -2, 4), (0, 0, 24))


def pack(weight: Tensor) -> Tensor | None:
    """An outputs×inputs×3×3 weight as the kernel reads it, if the kernel takes such a weight."""
    if not runtime.is_cpu_float32(weight) or any(n % 8 for n in weight.shape[:2]):
        return None
    g = weight.new_tensor(_G, dtype=torch.float64) / 24
    spectra = torch.einsum("ay,oiyx,bx->abio", g, weight.double(), g).flatten(0, 1).float()
    return torch.cat([panels(matrix) for matrix in spectra])


def plain(
    fine: Tensor,
    coarse: Tensor | None,
    weight: Tensor,
    norm: Norm,
    bias: Tensor | None,
    _: Tensor | None,
) -> Tensor:
    x = fine if coarse is None else join_coarse(fine, coarse)
    x = F.conv2d(x.permute(0, 3, 1, 2), weight, padding=1).permute(0, 2, 3, 1)
    return instance_norm(x) if norm == "instance" else add_coarse(x, None, bias, True)


def _fits(
    fine: Tensor,
    coarse: Tensor | None,
    weight: Tensor,
    norm: Norm,
    bias: Tensor | None,
    packed: Tensor | None,
) -> bool:
    maps = [x for x in (fine, coarse) if x is not None]
    native = all(runtime.is_cpu_float32(x) and x.shape[3] % 8 == 0 for x in maps)
    return packed is not None and native and sum(x.shape[3] for x in maps) == weight.shape[1]


def _native(
    target: runtime.Target,
    fine: Tensor,
    coarse: Tensor | None,
    weight: Tensor,
    norm: Norm,
    bias: Tensor | None,
    packed: Tensor,
) -> Tensor:
    batch, height, width, channels = fine.shape
    coarse_height, coarse_width, coarse_channels = (1, 1, 0) if coarse is None else coarse.shape[1:]
    outputs = len(weight)
    output = empty((batch, height, width, outputs), fine)
    _edgekit.winograd(
        target,
        fine=fine,
        coarse=coarse,
        weights=packed,
        bias=bias,
        output=output,
        sums=empty((height // 4 + 1, 2, outputs), fine, torch.float64),
        batch=batch,
        height=height,
        width=width,
        channels=channels,
        coarse_height=coarse_height,
        coarse_width=coarse_width,
        coarse_channels=coarse_channels,
        outputs=outputs,
        norm=norm,
    )
    return output


#: relu(norm(conv3x3([resize(coarse), fine]))) on B×H×W×C tensors. `packed` is `pack(weight)`.
winograd = runtime.define(
    "winograd(Tensor fine, Tensor? coarse, Tensor weight, str norm, Tensor? bias, "
    "Tensor? packed) -> Tensor",
    _native,
    plain,
    fake=lambda fine, coarse, weight, *_: fine.new_empty(*fine.shape[:3], weight.shape[0]),
    fits=_fits,
)
