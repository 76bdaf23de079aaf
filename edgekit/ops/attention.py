"""A stage of attention blocks as one op, for float32 on a CPU. GPUs leave it to torch."""

from collections.abc import Sequence
from typing import NamedTuple

import _edgekit
import torch
import torch.nn.functional as F
from torch import Tensor

from edgekit.ops import runtime
from edgekit.ops.memory import empty
from edgekit.ops.packing import PANEL, panels


class AttentionWeights(NamedTuple):
    """One block, with its norms' gains and biases folded into the layers that follow them."""

    qkv: Tensor
    qkv_bias: Tensor
    proj: Tensor
    proj_bias: Tensor
    fc1: Tensor
    fc1_bias: Tensor
    fc2: Tensor
    fc2_bias: Tensor
    scale1: Tensor
    scale2: Tensor
    #: StarReLU's scale and bias.
    star: Tensor


def attend(qkv: Tensor, head: int, pool: int) -> Tensor:
    """Self-attention from B×H×W×3C to B×H×W×C, on keys and values averaged over pool×pool."""
    width = qkv.shape[-1] // 3
    query, memory = qkv.split([width, 2 * width], dim=-1)
    if pool > 1:
        memory = F.avg_pool2d(memory.permute(0, 3, 1, 2), pool, ceil_mode=True).permute(0, 2, 3, 1)
    q, k, v = (
        part.flatten(1, 2).unflatten(-1, (-1, head)).transpose(1, 2)
        for part in (query, *memory.chunk(2, dim=-1))
    )
    return F.scaled_dot_product_attention(q, k, v).transpose(1, 2).reshape(query.shape)


def pack(blocks: Sequence[AttentionWeights]) -> Tensor | None:
    """The layout of `csrc/attention/params.h`, if the kernel takes these weights."""
    first = blocks[0].fc1
    if (
        not first.is_cpu
        or first.dtype != torch.float32
        or any(side % PANEL for side in first.shape)
    ):
        return None
    parts = (tensor for block in blocks for tensor in block)
    return torch.cat([panels(t.T if t.ndim == 2 else t[None]) for t in parts])


def plain(
    x: Tensor, tensors: list[Tensor], _: Tensor | None, head: int, pool: int, gelu: bool
) -> Tensor:
    for w in runtime.grouped(tensors, AttentionWeights):
        qkv = F.linear(
            F.layer_norm(x, x.shape[-1:], eps=runtime.LAYER_NORM_EPSILON), w.qkv, w.qkv_bias
        )
        x = F.linear(attend(qkv, head, pool), w.proj, w.proj_bias).addcmul(x, w.scale1)
        hidden = F.linear(
            F.layer_norm(x, x.shape[-1:], eps=runtime.LAYER_NORM_EPSILON), w.fc1, w.fc1_bias
        )
        hidden = F.gelu(hidden) if gelu else w.star[0] * F.relu(hidden).square() + w.star[1]
        x = F.linear(hidden, w.fc2, w.fc2_bias).addcmul(x, w.scale2)
    return x


def _fits(x: Tensor, tensors: list[Tensor], packed: Tensor | None, head: int, *_: int) -> bool:
    matching = x.is_cpu and x.dtype == torch.float32 and x.shape[3] == tensors[0].shape[1]
    return packed is not None and matching and head % PANEL == x.shape[3] % head == 0


def _native(
    target: runtime.Target,
    x: Tensor,
    tensors: list[Tensor],
    packed: Tensor,
    head: int,
    pool: int,
    gelu: bool,
) -> Tensor:
    batch, height, width, channels = x.shape
    blocks = runtime.grouped(tensors, AttentionWeights)
    output = empty(x.shape, x)
    workspace_size = _edgekit.attention_workspace(tokens=height * width, channels=channels)
    _edgekit.attention(
        target,
        input=x,
        output=output,
        workspace=empty([workspace_size], x),
        weights=packed,
        batch=batch,
        height=height,
        width=width,
        channels=channels,
        hidden=len(blocks[0].fc1),
        blocks=len(blocks),
        head=head,
        pool=pool,
        gelu=gelu,
    )
    return output


#: The blocks in `tensors`, on a B×H×W×C tensor. `packed` is `pack(blocks)`.
attention = runtime.define(
    "attention(Tensor x, Tensor[] tensors, Tensor? packed, int head, int pool, "
    "bool gelu) -> Tensor",
    _native,
    plain,
    fake=lambda x, *_: x.new_empty(x.shape),
    fits=_fits,
)
