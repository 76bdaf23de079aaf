"""The fused form of each of NBED's layers."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval

from edgekit.network.backbone import FrozenHiera, FrozenViT
from edgekit.network.blocks import HEAD_WIDTH, ChannelNorm, Conv, SepConv, Stage
from edgekit.network.decoders import PaperNode
from edgekit.network.numbers import Numbers
from edgekit.network.transformers import FusedAttention, fused_hiera, fused_vit
from edgekit.ops import BlockWeights, MetaWeights, meta_block, pixelwise, winograd
from edgekit.ops.conv import conv, pack

_FEWEST_NARROW_WEIGHTS = 512


class FusedConv(nn.Module):
    def __init__(self, layer: Conv, numbers: Numbers) -> None:
        super().__init__()
        folded = layer.conv
        if isinstance(layer.norm, nn.BatchNorm2d):
            folded = fuse_conv_bn_eval(layer.conv, layer.norm)
        assert folded.bias is not None
        self.weight = folded.weight.detach().to(numbers.dtype, memory_format=torch.channels_last)
        self.bias = folded.bias.detach().to(numbers.dtype)
        self.stride = folded.stride[0]
        self.padding = folded.padding[0]
        self.relu = layer.relu
        outputs, inputs, size, _ = self.weight.shape
        # Rounding shows in the pixels and the logits, and costs a small layer more than it saves.
        exact = inputs % 8 or outputs == 1 or self.weight.numel() < _FEWEST_NARROW_WEIGHTS
        self.arithmetic = "float32" if exact else numbers.arithmetic
        self.packed = pack(self.weight, self.arithmetic)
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
                x,
                self.weight,
                self.bias,
                coarse,
                self.packed,
                self.stride,
                self.padding,
                self.relu,
                self.arithmetic,
            )
        return x.permute(0, 3, 1, 2)


class FusedNorm(nn.Module):
    def __init__(self, norm: ChannelNorm, dtype: torch.dtype) -> None:
        super().__init__()
        self.gain = norm.weight.detach().to(dtype)

    def forward(self, x: Tensor) -> Tensor:
        return pixelwise.channel_norm(x.permute(0, 2, 3, 1), self.gain).permute(0, 3, 1, 2)


class FusedBlocks(nn.Module):
    def __init__(self, blocks: list[nn.Module], numbers: Numbers) -> None:
        super().__init__()
        weights = [BlockWeights.of(block.to(numbers.dtype)) for block in blocks]
        self.weights = MetaWeights(weights, numbers.arithmetic)

    def forward(self, x: Tensor) -> Tensor:
        return meta_block(x, self.weights)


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


def fused_layers(module: Any, numbers: Numbers) -> nn.Module:
    """The module's fused form, which may be the module itself with its layers replaced."""
    if isinstance(module, Conv):
        return FusedConv(module, numbers)
    if isinstance(module, ChannelNorm):
        return FusedNorm(module, numbers.dtype)
    if isinstance(module, PaperNode):
        return FusedNode(module, numbers.dtype)
    if isinstance(module, Stage):
        blocks: list[Any] = list(module)
        local = [block for block in blocks if isinstance(block.token_mixer, SepConv)]
        layers: list[nn.Module] = [FusedBlocks(local, numbers)] if local else []
        if rest := blocks[len(local) :]:
            layers.append(FusedAttention(rest, HEAD_WIDTH, rest[0].token_mixer.pool, numbers))
        return Stage(*layers)
    if isinstance(module, FrozenHiera):
        return fused_hiera(module, numbers)
    if isinstance(module, FrozenViT):
        return fused_vit(module, numbers)
    for name, child in module.named_children():
        setattr(module, name, fused_layers(child, numbers))
    return module if list(module.children()) else module.to(numbers.dtype)
