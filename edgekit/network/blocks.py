"""The layers that NBED is built from.

Convolutions take B×C×H×W tensors; meta blocks take B×H×W×C.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from edgekit.ops.attention import attend
from edgekit.ops.runtime import LAYER_NORM_EPSILON

HEAD_WIDTH = 32


def resize(x: Tensor, like: Tensor) -> Tensor:
    return F.interpolate(x, like.shape[-2:], mode="bilinear", align_corners=False)


def layer_norm(width: int) -> nn.LayerNorm:
    return nn.LayerNorm(width, eps=LAYER_NORM_EPSILON, bias=False)


class Conv(nn.Module):
    """Convolution, batch norm, the sum with a map from the next coarser level, and ReLU.

    All but the convolution are optional. At inference they are one kernel.
    """

    def __init__(
        self,
        inputs: int,
        outputs: int,
        size: int,
        stride: int = 1,
        *,
        padding: int | None = None,
        norm: bool = False,
        relu: bool = False,
    ) -> None:
        super().__init__()
        padding = size // 2 if padding is None else padding
        self.conv = nn.Conv2d(inputs, outputs, size, stride, padding, bias=not norm)
        self.norm = nn.BatchNorm2d(outputs) if norm else nn.Identity()
        self.relu = relu

    def forward(self, x: Tensor, coarse: Tensor | None = None) -> Tensor:
        x = self.norm(self.conv(x))
        if coarse is not None:
            x = x + resize(coarse, x)
        return F.relu(x) if self.relu else x


class ChannelNorm(nn.LayerNorm):
    """LayerNorm over the channels of a B×C×H×W tensor."""

    def __init__(self, width: int) -> None:
        super().__init__(width, eps=LAYER_NORM_EPSILON, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)


class StarReLU(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        # These give zero mean and unit variance for a standard normal input.
        self.scale = nn.Parameter(torch.full((1,), 0.8944))
        self.bias = nn.Parameter(torch.full((1,), -0.4472))

    def forward(self, x: Tensor) -> Tensor:
        return self.scale * F.relu(x).square() + self.bias


class Mlp(nn.Module):
    def __init__(self, width: int, ratio: int) -> None:
        super().__init__()
        self.fc1 = nn.Linear(width, ratio * width, bias=False)
        self.act = StarReLU()
        self.fc2 = nn.Linear(ratio * width, width, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        return self.fc2(self.act(self.fc1(x)))


class SepConv(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.pwconv1 = nn.Linear(width, 2 * width, bias=False)
        self.act1 = StarReLU()
        self.dwconv = nn.Conv2d(2 * width, 2 * width, 7, padding=3, groups=2 * width, bias=False)
        self.pwconv2 = nn.Linear(2 * width, width, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        x = self.act1(self.pwconv1(x)).permute(0, 3, 1, 2)
        return self.pwconv2(self.dwconv(x).permute(0, 2, 3, 1))


class Attention(nn.Module):
    def __init__(self, width: int, pool: int) -> None:
        super().__init__()
        self.pool = pool
        self.qkv = nn.Linear(width, 3 * width, bias=False)
        self.proj = nn.Linear(width, width, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        return self.proj(attend(self.qkv(x), HEAD_WIDTH, self.pool))


class Scale(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.scale = nn.Parameter(torch.ones(width))

    def forward(self, x: Tensor) -> Tensor:
        return x * self.scale


class MetaBlock(nn.Module):
    """A token mixer and an MLP, each behind a norm and on a residual path."""

    def __init__(self, width: int, mlp_ratio: int, mixer: SepConv | Attention) -> None:
        super().__init__()
        scaled = isinstance(mixer, Attention)
        self.norm1 = layer_norm(width)
        self.token_mixer = mixer
        self.res_scale1 = Scale(width) if scaled else nn.Identity()
        self.norm2 = layer_norm(width)
        self.mlp = Mlp(width, mlp_ratio)
        self.res_scale2 = Scale(width) if scaled else nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        x = self.res_scale1(x) + self.token_mixer(self.norm1(x))
        return self.res_scale2(x) + self.mlp(self.norm2(x))


class Stage(nn.Sequential):
    """Meta blocks in a row, on a B×C×H×W tensor."""

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)
