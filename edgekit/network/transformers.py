"""The fused forms of attention blocks: NBED's own, a vision transformer's and a Hiera's."""

from collections.abc import Sequence
from itertools import groupby, product
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from edgekit.network.backbone import FrozenHiera, FrozenViT
from edgekit.network.blocks import MetaBlock
from edgekit.network.numbers import Numbers
from edgekit.ops import attention, conv, runtime
from edgekit.ops.attention import AttentionWeights


class _Layer(NamedTuple):
    weight: Tensor
    bias: Tensor


def _layer(linear: Any, norm: Any = None, scale: Any = None) -> _Layer:
    """A linear layer, with the norm's gain and bias before it and the layer scale after it."""
    weight = linear.weight
    bias = weight.new_zeros(len(weight)) if linear.bias is None else linear.bias
    if norm is not None:
        bias = bias if norm.bias is None else bias + weight @ norm.bias
        weight = weight * norm.weight
    if (gain := getattr(scale, "gamma", None)) is not None:
        return _Layer(weight * gain[:, None], bias * gain)
    return _Layer(weight, bias)


def _folded(block: Any) -> AttentionWeights:
    """The weights of a `MetaBlock`, or of a timm transformer's block."""
    ours = isinstance(block, MetaBlock)
    mixer: Any = block.token_mixer if ours else block.attn
    mlp: Any = block.mlp
    ones = torch.ones_like(block.norm1.weight)
    return AttentionWeights(
        *_layer(mixer.qkv, norm=block.norm1),
        *_layer(mixer.proj, scale=getattr(block, "ls1", None)),
        *_layer(mlp.fc1, norm=block.norm2),
        *_layer(mlp.fc2, scale=getattr(block, "ls2", None)),
        scale1=block.res_scale1.scale if ours else ones,
        scale2=block.res_scale2.scale if ours else ones,
        star=torch.cat([mlp.act.scale, mlp.act.bias]) if ours else ones[:2],
        # Windows are padded with zeros after the norm.
        outsider=_layer(mixer.qkv).bias[len(ones) :],
    )


class FusedAttention(nn.Module):
    """Attention blocks on B×H×W×C or B×N×C tokens."""

    def __init__(self, blocks: Sequence[Any], head: int, pool: int, numbers: Numbers) -> None:
        super().__init__()
        self.tensors = [tensor.to(numbers.dtype) for block in blocks for tensor in _folded(block)]
        self.arithmetic = numbers.arithmetic
        weights = runtime.grouped(self.tensors, AttentionWeights)
        self.packed = attention.pack(weights, self.arithmetic)
        self.head = head
        self.pool = pool
        self.gelu = not isinstance(blocks[0], MetaBlock)

    def forward(self, x: Tensor, outsiders: int = 0) -> Tensor:
        grid = x if x.ndim == 4 else x[:, None]
        settings = (self.head, self.pool, self.gelu, outsiders, self.arithmetic)
        return attention.attention(grid, self.tensors, self.packed, *settings).view(x.shape)


class _Span(NamedTuple):
    """Windows of one side, in a row."""

    tokens: slice
    side: int


def _spans(size: int, window: int) -> list[_Span]:
    """The whole windows, and the one that the border cuts."""
    whole = size - size % window
    spans = [_Span(slice(0, whole), window), _Span(slice(whole, size), size - whole)]
    return [span for span in spans if span.tokens.stop > span.tokens.start]


class FusedWindows(nn.Module):
    """Blocks that attend within windows. Those of one shape run as one batch of small images."""

    def __init__(self, blocks: FusedAttention, window: int) -> None:
        super().__init__()
        self.blocks = blocks
        self.window = window

    def forward(self, x: Tensor) -> Tensor:
        output = torch.empty_like(x)
        for rows, columns in product(*(_spans(size, self.window) for size in x.shape[1:3])):
            source, target = (
                tokens[:, rows.tokens, columns.tokens]
                .unflatten(2, (-1, columns.side))
                .unflatten(1, (-1, rows.side))
                .transpose(2, 3)
                for tokens in (x, output)
            )
            outsiders = self.window**2 - rows.side * columns.side
            target.copy_(self.blocks(source.flatten(0, 2), outsiders).view(target.shape))
        return output


class FusedLinear(nn.Module):
    def __init__(self, linear: nn.Linear, numbers: Numbers) -> None:
        super().__init__()
        self.weight = linear.weight.detach()[:, :, None, None]
        self.bias = linear.bias.detach()
        self.arithmetic = numbers.arithmetic
        self.packed = conv.pack(self.weight, self.arithmetic)

    def forward(self, x: Tensor) -> Tensor:
        return conv.conv(x, self.weight, self.bias, None, self.packed, 1, 0, False, self.arithmetic)


def _with_fused_linears(module: nn.Module, numbers: Numbers) -> nn.Module:
    if isinstance(module, nn.Linear):
        return FusedLinear(module, numbers)
    for name, child in module.named_children():
        setattr(module, name, _with_fused_linears(child, numbers))
    return module


def _hiera_run(blocks: Any, numbers: Numbers) -> nn.Sequential:
    """The block that starts a stage pools its queries, which the kernel leaves to torch."""
    layers = nn.Sequential()
    for window, group in groupby(blocks, lambda b: None if b.q_stride else b.window_size[0]):
        alike = list(group)
        if window is None:
            layers.extend([_with_fused_linears(block, numbers) for block in alike])
            continue
        head = alike[0].dim_out // alike[0].attn.num_heads
        fused = FusedAttention(alike, head, 1, numbers)
        layers.append(FusedWindows(fused, window) if window else fused)
    return layers


def fused_hiera(hiera: FrozenHiera, numbers: Numbers) -> FrozenHiera:
    if runtime.on_cpu(hiera.positions.device):
        hiera.runs = nn.ModuleList(_hiera_run(run, numbers) for run in hiera.runs)
    return hiera.to(numbers.dtype)


def fused_vit(vit: FrozenViT, numbers: Numbers) -> FrozenViT:
    runs: list[Any] = list(vit.runs)
    vit.runs = nn.ModuleList(FusedAttention(run, vit.head_width, 1, numbers) for run in runs)
    return vit.to(numbers.dtype)
