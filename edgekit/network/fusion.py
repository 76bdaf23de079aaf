"""The fused form of each of NBED's layers."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval

from edgekit.network.backbone import FrozenHiera, FrozenViT
from edgekit.network.blocks import HEAD_WIDTH, ChannelNorm, Conv, MetaBlock, SepConv, Stage
from edgekit.network.decoders import PaperNode
from edgekit.ops import BlockWeights, MetaWeights, attention, meta_block, pixelwise, winograd
from edgekit.ops.attention import AttentionWeights
from edgekit.ops.conv import conv, pack


class FusedConv(nn.Module):
    def __init__(self, layer: Conv, dtype: torch.dtype) -> None:
        super().__init__()
        folded = layer.conv
        if isinstance(layer.norm, nn.BatchNorm2d):
            folded = fuse_conv_bn_eval(layer.conv, layer.norm)
        assert folded.bias is not None
        self.weight = folded.weight.detach().to(dtype, memory_format=torch.channels_last)
        self.bias = folded.bias.detach().to(dtype)
        self.packed = pack(self.weight)
        self.stride = folded.stride[0]
        self.padding = folded.padding[0]
        self.relu = layer.relu
        _, inputs, size, _ = self.weight.shape
        # With few channels, Winograd's transforms outweigh the products that they save.
        wide = inputs >= 16 and size == 3 and self.stride == self.padding == 1 and self.relu
        self.spectra = winograd.pack(self.weight) if wide else None

    def forward(self, x: Tensor, coarse: Tensor | None = None) -> Tensor:
        x = x.to(self.weight.dtype).permute(0, 2, 3, 1)
        coarse = None if coarse is None else coarse.permute(0, 2, 3, 1)
        if self.spectra is not None and coarse is None:
            x = winograd.winograd(x, None, self.weight, "bias", self.bias, self.spectra)
        else:
            x = conv(
                x, self.weight, self.bias, coarse, self.packed, self.stride, self.padding, self.relu
            )
        return x.permute(0, 3, 1, 2)


class FusedNorm(nn.Module):
    def __init__(self, norm: ChannelNorm, dtype: torch.dtype) -> None:
        super().__init__()
        self.gain = norm.weight.detach().to(dtype)

    def forward(self, x: Tensor) -> Tensor:
        return pixelwise.channel_norm(x.permute(0, 2, 3, 1), self.gain).permute(0, 3, 1, 2)


class FusedBlocks(nn.Module):
    def __init__(self, blocks: list[nn.Module], dtype: torch.dtype) -> None:
        super().__init__()
        self.weights = MetaWeights([BlockWeights.of(block.to(dtype)) for block in blocks])

    def forward(self, x: Tensor) -> Tensor:
        return meta_block(x, self.weights)


class FusedAttention(nn.Module):
    """NBED's attention blocks, or a vision transformer's, on B×H×W×C or B×N×C tokens."""

    def __init__(self, blocks: Sequence[Any], head: int, pool: int, dtype: torch.dtype) -> None:
        super().__init__()
        weights = [AttentionWeights(*(t.to(dtype) for t in _folded(block))) for block in blocks]
        self.tensors = [tensor for block in weights for tensor in block]
        self.packed = attention.pack(weights)
        self.head = head
        self.pool = pool
        self.gelu = not isinstance(blocks[0], MetaBlock)

    def forward(self, x: Tensor) -> Tensor:
        grid = (x if x.ndim == 4 else x[:, None]).to(self.tensors[0].dtype)
        grid = attention.attention(grid, self.tensors, self.packed, self.head, self.pool, self.gelu)
        return grid.view(x.shape).to(x.dtype)


def _folded(block: Any) -> list[Tensor]:
    """The fields of `AttentionWeights`, from a `MetaBlock` or a timm transformer's block."""

    def layer(linear: Any, norm: Any = None, gain: Tensor | None = None) -> list[Tensor]:
        weight = linear.weight
        bias = weight.new_zeros(len(weight)) if linear.bias is None else linear.bias
        if norm is not None:
            bias = bias if norm.bias is None else bias + weight @ norm.bias
            weight = weight * norm.weight
        return [weight, bias] if gain is None else [weight * gain[:, None], bias * gain]

    mlp = block.mlp
    gains: list[Any]
    rest: list[Any]
    if isinstance(block, MetaBlock):
        mixer = block.token_mixer
        gains = [None, None]
        star = torch.cat([mlp.act.scale, mlp.act.bias])
        rest = [block.res_scale1.scale, block.res_scale2.scale, star]
    else:
        mixer = block.attn
        gains = [getattr(scale, "gamma", None) for scale in (block.ls1, block.ls2)]
        ones = torch.ones_like(block.norm1.weight)
        rest = [ones, ones, ones[:2]]
    mixing = layer(mixer.qkv, block.norm1) + layer(mixer.proj, gain=gains[0])
    return mixing + layer(mlp.fc1, block.norm2) + layer(mlp.fc2, gain=gains[1]) + rest


class FusedNode(nn.Module):
    def __init__(self, node: PaperNode, dtype: torch.dtype) -> None:
        super().__init__()
        self.first, self.second = (weight.detach().to(dtype) for weight in node.parameters())
        self.first_packed = winograd.pack(self.first)
        self.second_packed = winograd.pack(self.second)

    def forward(self, fine: Tensor, coarse: Tensor) -> Tensor:
        x, other = (level.to(self.first.dtype).permute(0, 2, 3, 1) for level in (fine, coarse))
        x = winograd.winograd(x, other, self.first, "instance", None, self.first_packed)
        x = winograd.winograd(x, None, self.second, "instance", None, self.second_packed)
        return x.permute(0, 3, 1, 2).to(fine.dtype)


def fused_layers(module: Any, dtype: torch.dtype, wide_dtype: torch.dtype) -> nn.Module:
    """The module's fused form, which may be the module itself with its layers replaced.

    `wide_dtype` is for backbones, attention and the paper's decoder, and `dtype` for the rest.
    """
    if isinstance(module, Conv):
        return FusedConv(module, dtype)
    if isinstance(module, ChannelNorm):
        return FusedNorm(module, dtype)
    if isinstance(module, PaperNode):
        return FusedNode(module, wide_dtype)
    if isinstance(module, Stage):
        blocks: list[Any] = list(module)
        local = [block for block in blocks if isinstance(block.token_mixer, SepConv)]
        layers: list[nn.Module] = [FusedBlocks(local, dtype)] if local else []
        if rest := blocks[len(local) :]:
            layers.append(FusedAttention(rest, HEAD_WIDTH, rest[0].token_mixer.pool, wide_dtype))
        return Stage(*layers)
    if isinstance(module, FrozenHiera):
        return module.to(wide_dtype)
    if isinstance(module, FrozenViT):
        runs: list[Any] = list(module.runs)
        module.runs = nn.ModuleList(
            FusedAttention(run, module.head_width, 1, wide_dtype) for run in runs
        )
        return module.to(dtype)
    for name, child in module.named_children():
        setattr(module, name, fused_layers(child, dtype, wide_dtype))
    return module if list(module.children()) else module.to(dtype)
