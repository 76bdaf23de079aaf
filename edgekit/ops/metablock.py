"""The fused meta block: NBED's SepConv block, a whole stage at a time."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple, get_args

import torch
import torch.nn.functional as F
from torch import Tensor, nn

import _edgekit
from edgekit.ops import runtime
from edgekit.ops.memory import empty
from edgekit.ops.packing import PANEL, fragments, narrowed, panels
from edgekit.ops.runtime import Arithmetic
from edgekit.ops.tiles import tile_fits, tile_for
from edgekit.system.errors import InputError


class BlockWeights(NamedTuple):
    """One block's tensors, for C channels and a hidden layer of M."""

    norm1: Tensor  #: C
    pw1: Tensor  #: 2C×C
    star1: Tensor  #: StarReLU's scale and bias
    depthwise: Tensor  #: 2C×1×7×7
    pw2: Tensor  #: C×2C
    norm2: Tensor  #: C
    fc1: Tensor  #: M×C
    star2: Tensor  #: StarReLU's scale and bias
    fc2: Tensor  #: C×M

    @classmethod
    def of(cls, block: nn.Module) -> "BlockWeights":
        """The weights of edgekit's `MetaBlock` or of timm's `MetaFormerBlock` with a `SepConv`."""
        state = block.state_dict()
        if any("scale" in name and "act" not in name for name in state):
            raise InputError("expected a block without layer or residual scales")

        def star(name: str) -> Tensor:
            return torch.cat([state[f"{name}.scale"], state[f"{name}.bias"]])

        return cls(
            state["norm1.weight"],
            state["token_mixer.pwconv1.weight"].flatten(1),
            star("token_mixer.act1"),
            state["token_mixer.dwconv.weight"],
            state["token_mixer.pwconv2.weight"].flatten(1),
            state["norm2.weight"],
            state["mlp.fc1.weight"].flatten(1),
            star("mlp.act"),
            state["mlp.fc2.weight"].flatten(1),
        )


def plain(x: Tensor, tensors: Sequence[Tensor], *_: object) -> Tensor:
    def expand(x: Tensor, gain: Tensor, weight: Tensor, star: Tensor) -> Tensor:
        x = F.linear(F.layer_norm(x, gain.shape, gain, eps=runtime.LAYER_NORM_EPSILON), weight)
        return star[0] * F.relu(x).square() + star[1]

    for w in runtime.grouped(tensors, BlockWeights):
        wide = expand(x, w.norm1, w.pw1, w.star1).permute(0, 3, 1, 2)
        wide = F.conv2d(wide, w.depthwise, padding=3, groups=len(w.depthwise))
        x = x + F.linear(wide.permute(0, 2, 3, 1), w.pw2)
        x = x + F.linear(expand(x, w.norm2, w.fc1, w.star2), w.fc2)
    return x


def _check(blocks: Sequence[BlockWeights]) -> None:
    if not blocks:
        raise InputError("expected at least one block")
    hidden, c = blocks[0].fc1.shape
    shapes = {
        "norm1": (c,),
        "pw1": (2 * c, c),
        "star1": (2,),
        "depthwise": (2 * c, 1, 7, 7),
        "pw2": (c, 2 * c),
        "norm2": (c,),
        "fc1": (hidden, c),
        "star2": (2,),
        "fc2": (c, hidden),
    }
    for block in blocks:
        for name, shape in shapes.items():
            if (got := tuple(getattr(block, name).shape)) != shape:
                raise InputError(f"expected {name} of shape {shape}, got {got}")


def _pack(
    blocks: Sequence[BlockWeights], arithmetic: Arithmetic
) -> tuple[Tensor | None, Tensor | None]:
    """The layouts of `csrc/metablock/params.h`, if a kernel fits this device, type and size."""
    first = blocks[0].fc1
    hidden, channels = first.shape
    if status := runtime.gpu_status(first.device):
        arrange = fragments
        multiple = 16
        fits = status.multiplies(first.dtype) and tile_fits(status, channels, 2 * channels)
    else:
        arrange = partial(narrowed, arithmetic=arithmetic)
        multiple = 8
        fits = runtime.is_cpu_float32(first)
    if not fits or channels % multiple or hidden % multiple:
        return None, None
    matrices: list[Tensor] = []
    filters: list[Tensor] = []
    for block in blocks:
        w = BlockWeights(*(tensor.float() for tensor in block))
        matrices += [arrange(m.T) for m in (w.pw1 * w.norm1, w.pw2, w.fc1 * w.norm2, w.fc2)]
        filters += [w.star1, F.pad(w.star2, (0, PANEL - 4)), panels(w.depthwise.flatten(1).T)]
    return torch.cat(matrices).to(first.dtype), torch.cat(filters)


class MetaWeights:
    """A copy of a stage's weights, packed once for the device and the type that they have.

    Float32 weights on a CPU can take their products in another `arithmetic`: bfloat16 or int8.
    """

    def __init__(self, blocks: Sequence[BlockWeights], arithmetic: Arithmetic = "float32") -> None:
        _check(blocks)
        first = blocks[0].fc1
        allowed = get_args(Arithmetic) if runtime.is_cpu_float32(first) else ("float32",)
        if arithmetic not in allowed:
            raise InputError(f"expected an arithmetic in {list(allowed)}, got {arithmetic!r}")
        self.arithmetic = arithmetic
        self.tensors = [t.detach().to(first, copy=True) for block in blocks for t in block]
        self.matrices, self.filters = _pack(runtime.grouped(self.tensors, BlockWeights), arithmetic)


def _native(
    target: runtime.Target,
    x: Tensor,
    tensors: list[Tensor],
    matrices: Tensor,
    filters: Tensor,
    arithmetic: Arithmetic,
) -> Tensor:
    batch, height, width, channels = x.shape
    blocks = runtime.grouped(tensors, BlockWeights)
    hidden = len(blocks[0].fc1)
    output = empty(x.shape, x, x.dtype)
    expanded = _edgekit.expanded_size(batch=batch, height=height, width=width, channels=channels)
    tile = tile_for(x)
    _edgekit.meta_block(
        target,
        input=x,
        output=output,
        workspace=empty((min(len(blocks), 2), expanded), x, x.dtype),
        matrices=matrices,
        filters=filters,
        batch=batch,
        height=height,
        width=width,
        channels=channels,
        hidden=hidden,
        blocks=len(blocks),
        tile_pixels=tile.pixels,
        tile_warps=tile.warps,
        precision=runtime.PRECISIONS[x.dtype],
        arithmetic=arithmetic,
    )
    return output


_op = runtime.define(
    "meta_block(Tensor x, Tensor[] tensors, Tensor? matrices, Tensor? filters, "
    "str arithmetic) -> Tensor",
    _native,
    plain,
    fake=lambda x, *_: x.new_empty(x.shape),
    fits=lambda x, tensors, matrices, *_: matrices is not None,
)


def meta_block(x: Tensor, weights: MetaWeights) -> Tensor:
    """Run a stage of SepConv blocks on a B×H×W×C tensor.

    Each block computes, with StarReLU(v) = scale·relu(v)² + bias::

        y = x + pw2(depthwise7x7(StarReLU(pw1(LayerNorm(x)))))
        z = y + fc2(StarReLU(fc1(LayerNorm(y))))

    The kernels take float32 on a CPU, and bfloat16 or float16 on a GPU; the plain form takes the
    rest. Gradients reach `x`, not the weights.

    >>> from edgekit.network.blocks import MetaBlock, SepConv
    >>> weights = MetaWeights([BlockWeights.of(MetaBlock(32, 4, SepConv(32)))])
    >>> meta_block(torch.rand(1, 20, 30, 32), weights).shape
    torch.Size([1, 20, 30, 32])
    """
    gain = weights.tensors[0]
    runtime.expect(x, "x", "B×H×W×C", (gain.dtype,))
    if x.shape[-1] != len(gain) or x.device != gain.device:
        raise InputError(
            f"expected {len(gain)} channels on {gain.device}, got {x.shape[-1]} on {x.device}"
        )
    return _op(x, weights.tensors, weights.matrices, weights.filters, weights.arithmetic)
