"""Float32 convolutions that keep all their bits on a GPU.

By default cuDNN rounds float32 operands to 10 bits. The flag that stops it is global, so other
threads would see it change. The op underneath `conv2d` takes the same choice as an argument.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

Sizes = int | Sequence[int]


def _pair(sizes: Sizes) -> Sequence[int]:
    return (sizes, sizes) if isinstance(sizes, int) else sizes


def _may_round(x: Tensor) -> bool:
    return x.is_cuda and x.dtype == torch.float32


def conv2d(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Sizes = 1,
    padding: Sizes = 0,
    dilation: Sizes = 1,
    groups: int = 1,
) -> Tensor:
    """`torch.conv2d` without TF32."""
    if not _may_round(x) or torch.compiler.is_compiling():
        return torch.conv2d(x, weight, bias, stride, padding, dilation, groups)
    return torch._convolution(
        x,
        weight,
        bias,
        _pair(stride),
        _pair(padding),
        _pair(dilation),
        transposed=False,
        output_padding=(0, 0),
        groups=groups,
        benchmark=False,
        deterministic=True,
        cudnn_enabled=torch.backends.cudnn.enabled,
        allow_tf32=False,
    )


def product(matrix: Tensor, x: Tensor) -> Tensor:
    """`matrix @ x` for a B×C×N tensor, without TF32 even where the host program allows it."""
    if not _may_round(x):
        return matrix.expand(len(x), -1, -1).bmm(x)
    return conv2d(x[..., None], matrix[..., None, None])[..., 0]


class ExactConvolutions(TorchFunctionMode):
    """Inside it, this thread's calls of `torch.conv2d` go to `conv2d`."""

    def __torch_function__(
        self, function: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        return (conv2d if function is torch.conv2d else function)(*args, **(kwargs or {}))
