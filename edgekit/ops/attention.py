"""A stage of attention blocks as one op.

A CPU runs all of it in one kernel. On a GPU one kernel attends, and another does all that lies
between two attentions.
"""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

import _edgekit
from edgekit.ops import runtime
from edgekit.ops.memory import empty
from edgekit.ops.packing import PANEL, fragments, narrowed, panels
from edgekit.ops.runtime import Arithmetic
from edgekit.ops.tiles import tile_fits

#: Wider blocks have enough arithmetic to hide their launches, so a GPU leaves them to cuBLAS.
_WIDEST_ON_GPU = 192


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
    #: The key and value of a token that pads an image.
    outsider: Tensor


def _attend(query: Tensor, memory: Tensor, head: int, pool: int) -> Tensor:
    if pool > 1:
        memory = F.avg_pool2d(memory.permute(0, 3, 1, 2), pool, ceil_mode=True).permute(0, 2, 3, 1)
    q, k, v = (
        part.flatten(1, 2).unflatten(-1, (-1, head)).transpose(1, 2)
        for part in (query, *memory.chunk(2, dim=-1))
    )
    return F.scaled_dot_product_attention(q, k, v).transpose(1, 2).reshape(query.shape)


def attend(qkv: Tensor, head: int, pool: int) -> Tensor:
    """Self-attention from B×H×W×3C to B×H×W×C, on keys and values averaged over pool×pool."""
    width = qkv.shape[-1] // 3
    query, memory = qkv.split([width, 2 * width], dim=-1)
    return _attend(query, memory, head, pool)


def pack(blocks: Sequence[AttentionWeights], arithmetic: Arithmetic = "float32") -> Tensor | None:
    """The layout of `csrc/attention/params.h`, if a kernel takes these weights."""
    first = blocks[0].fc1
    hidden, channels = first.shape
    if status := runtime.gpu_status(first.device):
        arrange = fragments
        narrow = channels <= _WIDEST_ON_GPU and tile_fits(status, channels, max(channels, hidden))
        fits = narrow and status.multiplies(first.dtype)
    else:
        arrange = partial(narrowed, arithmetic=arithmetic)
        fits = runtime.is_cpu_float32(first)
    if not fits or channels % PANEL or hidden % PANEL:
        return None
    parts = (tensor for block in blocks for tensor in block)
    return torch.cat([arrange(t.T) if t.ndim == 2 else panels(t[None]) for t in parts])


def plain(
    x: Tensor,
    tensors: list[Tensor],
    _: Tensor | None,
    head: int,
    pool: int,
    gelu: bool,
    outsiders: int = 0,
    arithmetic: Arithmetic = "float32",
) -> Tensor:
    def normed(x: Tensor) -> Tensor:
        return F.layer_norm(x, x.shape[-1:], eps=runtime.LAYER_NORM_EPSILON)

    for w in runtime.grouped(tensors, AttentionWeights):
        qkv = F.linear(normed(x), w.qkv, w.qkv_bias)
        query, memory = qkv.tensor_split([x.shape[3]], dim=-1)
        if outsiders:
            padding = w.outsider.expand(len(x), 1, outsiders, -1)
            memory = torch.cat([memory.flatten(1, 2)[:, None], padding], dim=2)
        x = F.linear(_attend(query, memory, head, pool), w.proj, w.proj_bias).addcmul(x, w.scale1)
        hidden = F.linear(normed(x), w.fc1, w.fc1_bias)
        hidden = F.gelu(hidden) if gelu else w.star[0] * F.relu(hidden).square() + w.star[1]
        x = F.linear(hidden, w.fc2, w.fc2_bias).addcmul(x, w.scale2)
    return x


def _fits(
    x: Tensor,
    tensors: list[Tensor],
    packed: Tensor | None,
    head: int,
    pool: int,
    gelu: bool,
    outsiders: int = 0,
    arithmetic: Arithmetic = "float32",
) -> bool:
    if packed is None or (x.device, x.dtype) != (packed.device, packed.dtype):
        return False
    channels = x.shape[3]
    if channels != tensors[0].shape[1] or channels % head:
        return False
    if runtime.on_cpu(x.device):
        return head % PANEL == 0
    return head == _edgekit.GPU_HEAD and not (gelu or outsiders)


def _in_steps(
    target: runtime.Target, x: Tensor, blocks: list[AttentionWeights], packed: Tensor, pool: int
) -> Tensor:
    """Step i finishes block i − 1 and starts block i."""
    batch, height, width, channels = x.shape
    precision = runtime.PRECISIONS[x.dtype]
    output = empty(x.shape, x, x.dtype)
    attended = empty(x.shape, x, x.dtype)
    queries = empty(x.shape, x, x.dtype)
    memory = empty((*x.shape[:3], 2 * channels), x, x.dtype)
    steps = pairwise([None, *packed.chunk(len(blocks)), None])
    for ending, starting in steps:
        if ending is not None:
            _edgekit.attend(
                target,
                queries=queries,
                memory=memory,
                attended=attended,
                batch=batch,
                height=height,
                width=width,
                channels=channels,
                pool=pool,
                precision=precision,
            )
        _edgekit.attention_step(
            target,
            input=x,
            attended=attended,
            output=output,
            queries=queries,
            memory=memory,
            ending=ending,
            next=starting,
            tokens=x.numel() // channels,
            channels=channels,
            hidden=len(blocks[0].fc1),
            precision=precision,
        )
        if ending is not None:
            x = output
    return output


def _native(
    target: runtime.Target,
    x: Tensor,
    tensors: list[Tensor],
    packed: Tensor,
    head: int,
    pool: int,
    gelu: bool,
    outsiders: int = 0,
    arithmetic: Arithmetic = "float32",
) -> Tensor:
    blocks = runtime.grouped(tensors, AttentionWeights)
    if target.form == "cuda":
        return _in_steps(target, x, blocks, packed, pool)
    batch, height, width, channels = x.shape
    output = empty(x.shape, x)
    workspace_size = _edgekit.attention_workspace(tokens=height * width, channels=channels)
    _edgekit.attention(
        target,
        input=x,
        output=output,
        workspace=empty([batch, workspace_size], x),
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
        outsiders=outsiders,
        arithmetic=arithmetic,
    )
    return output


#: The blocks in `tensors`, on a B×H×W×C tensor. `packed` is `pack(blocks, arithmetic)`.
#: Each image is padded with this many `outsiders`, which needs a `pool` of 1.
attention = runtime.define(
    "attention(Tensor x, Tensor[] tensors, Tensor? packed, int head, int pool, "
    "bool gelu, int outsiders=0, str arithmetic='float32') -> Tensor",
    _native,
    plain,
    fake=lambda x, *_: x.new_empty(x.shape),
    fits=_fits,
)
