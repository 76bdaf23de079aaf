"""Turning a trained network into its inference form, on the fused kernels."""

import torch
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval

from edgekit.network.backbone import FrozenViT
from edgekit.network.blocks import Conv, SepConv, Stage
from edgekit.network.decoders import PaperNode
from edgekit.network.model import NBED
from edgekit.ops import BlockWeights, MetaWeights, meta_block
from edgekit.ops.conv import conv, pack


class FusedConv(nn.Module):
    def __init__(self, layer: Conv, dtype: torch.dtype) -> None:
        super().__init__()
        folded = layer.conv
        if isinstance(layer.norm, nn.BatchNorm2d):
            folded = fuse_conv_bn_eval(layer.conv, layer.norm)
        assert folded.bias is not None
        self.weight = folded.weight.detach().to(dtype, memory_format=torch.channels_last)
        self.bias, self.packed = folded.bias.detach().to(dtype), pack(self.weight)
        self.settings = folded.stride[0], folded.padding[0], layer.relu

    def forward(self, x: Tensor, coarse: Tensor | None = None) -> Tensor:
        x = x.to(self.weight.dtype).permute(0, 2, 3, 1)
        coarse = None if coarse is None else coarse.permute(0, 2, 3, 1)
        return conv(x, self.weight, self.bias, coarse, self.packed, *self.settings).permute(
            0, 3, 1, 2
        )


class FusedBlocks(nn.Module):
    def __init__(self, blocks: list[nn.Module], dtype: torch.dtype) -> None:
        super().__init__()
        self.weights = MetaWeights([BlockWeights.of(block.to(dtype)) for block in blocks])

    def forward(self, x: Tensor) -> Tensor:
        return meta_block(x, self.weights)


class Cast(nn.Module):
    """A module that computes in a narrower type than those around it."""

    def __init__(self, module: nn.Module, dtype: torch.dtype) -> None:
        super().__init__()
        self.module, self.dtype = module.to(dtype), dtype

    def forward(self, *inputs: Tensor) -> Tensor:
        return self.module(*(x.to(self.dtype) for x in inputs)).to(inputs[0].dtype)


def _fused(module: nn.Module, dtype: torch.dtype, library_dtype: torch.dtype) -> nn.Module:
    if isinstance(module, Conv):
        return FusedConv(module, dtype)
    if isinstance(module, Stage):
        local = [block for block in module if isinstance(block.token_mixer, SepConv)]
        layers: list[nn.Module] = [FusedBlocks(local, dtype)] if local else []
        if attention := list(module)[len(local) :]:
            layers.append(Cast(nn.Sequential(*attention), library_dtype))
        return Stage(*layers)
    if isinstance(module, FrozenViT | PaperNode):
        return Cast(module, library_dtype)
    for name, child in module.named_children():
        setattr(module, name, _fused(child, dtype, library_dtype))
    return module if any(module.children()) else module.to(dtype)


def fuse(model: NBED, dtype: torch.dtype = torch.float32) -> NBED:
    """Fold a model's norms and pack its weights, in place, for the device that it is on.

    The result is for inference there: it no longer trains, moves or saves. On a CPU the kernels
    stay in float32, and `dtype` applies to the large layers that torch runs.
    """
    model.eval().requires_grad_(False).to(memory_format=torch.channels_last)
    _fused(model, torch.float32 if model.mean.is_cpu else dtype, dtype)
    return model
