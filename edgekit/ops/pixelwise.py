"""The network's first and last steps and its lone norms, one pass each."""

from typing import Any, NamedTuple, cast

import torch
import torch.nn.functional as F
from torch import Tensor

import _edgekit
from edgekit.ops import runtime
from edgekit.ops.memory import empty

#: The shortest side that leaves a pixel at the network's coarsest level.
SMALLEST_SIDE = 16


class _Padding(NamedTuple):
    """What follows the last pixel of a side."""

    #: Copies of it, if the side is too short to mirror.
    repeated: int
    mirrored: int


def _padding(side: int, multiple: int, margin: int) -> _Padding:
    # Under export the side is symbolic, and behaves as an int.
    repeated = cast(int, torch.sym_max(SMALLEST_SIDE + margin - side, 0))
    return _Padding(repeated, margin + -(side + repeated + 2 * margin) % multiple)


def plain_prepare(
    images: Tensor,
    mean: list[float],
    deviation: list[float],
    multiple: int,
    margin: int,
    dtype: torch.dtype | None = None,
) -> Tensor:
    below, right = (_padding(side, multiple, margin) for side in images.shape[2:])
    images = images / 255 if images.dtype == torch.uint8 else images
    if torch.compiler.is_exporting() or below.repeated or right.repeated:
        images = F.pad(images, (0, right.repeated, 0, below.repeated), mode="replicate")
    # Repeating the last row of a photo would draw streaks, which look like edges.
    images = F.pad(images, (margin, right.mirrored, margin, below.mirrored), mode="reflect")
    planes = [(p - m) / d for p, m, d in zip(images.unbind(1), mean, deviation, strict=True)]
    return torch.stack(planes, dim=-1).to(dtype or images.dtype)


def _prepared_shape(images: Tensor, multiple: int, margin: int) -> list[int]:
    sides = [margin + side + sum(_padding(side, multiple, margin)) for side in images.shape[2:]]
    return [images.shape[0], *sides, 3]


def _native_prepare(
    target: runtime.Target,
    images: Tensor,
    mean: list[float],
    deviation: list[float],
    multiple: int,
    margin: int,
    dtype: torch.dtype,
) -> Tensor:
    batch, _, height, width = images.shape
    output = empty(_prepared_shape(images, multiple, margin), images, dtype)
    is_bytes = images.dtype == torch.uint8
    _edgekit.prepare(
        target,
        pixels=images,
        output=output,
        batch=batch,
        height=height,
        width=width,
        padded_height=height + _padding(height, multiple, margin).repeated,
        padded_width=width + _padding(width, multiple, margin).repeated,
        out_height=output.shape[1],
        out_width=output.shape[2],
        margin=margin,
        bytes=is_bytes,
        scale=[1 / d for d in deviation],
        shift=[-m / d for m, d in zip(mean, deviation, strict=True)],
        precision=runtime.PRECISIONS[output.dtype],
    )
    return output


def _fake_prepare(images: Tensor, *rest: Any) -> Tensor:
    *_, multiple, margin, dtype = rest
    return images.new_empty(_prepared_shape(images, multiple, margin), dtype=dtype)


def _computes_in(dtype: torch.dtype, x: Tensor) -> bool:
    """Whether the kernels on this tensor's device take the type."""
    if runtime.on_cpu(x.device):
        return dtype == torch.float32
    return runtime.has_kernel(x) and dtype in runtime.PRECISIONS


def _fits_prepare(images: Tensor, *rest: Any) -> bool:
    *_, dtype = rest
    is_rgb = images.dtype in (torch.uint8, torch.float32) and images.shape[1] == 3
    return is_rgb and _computes_in(dtype, images)


#: B×3×H×W images, uint8 or in [0, 1], as the network's B×H×W×3 input: mirrored by `margin` on each
#: side and further to a `multiple`, and normalised.
prepare = runtime.define(
    "prepare(Tensor images, float[] mean, float[] deviation, int multiple, int margin, "
    "ScalarType dtype) -> Tensor",
    _native_prepare,
    plain_prepare,
    _fake_prepare,
    _fits_prepare,
)


def plain_channel_norm(x: Tensor, gain: Tensor) -> Tensor:
    return F.layer_norm(x, gain.shape, gain, eps=runtime.LAYER_NORM_EPSILON)


def _native_channel_norm(target: runtime.Target, x: Tensor, gain: Tensor) -> Tensor:
    output = empty(x.shape, x, x.dtype)
    _edgekit.channel_norm(
        target,
        input=x,
        gain=gain,
        output=output,
        count=x.numel() // len(gain),
        channels=len(gain),
        precision=runtime.PRECISIONS[x.dtype],
    )
    return output


def _fits_channel_norm(x: Tensor, gain: Tensor) -> bool:
    if gain.shape != x.shape[-1:] or gain.dtype != x.dtype or len(gain) % 8:
        return False
    return all(runtime.is_cpu_float32(t) or runtime.fits_vectors(t) for t in (x, gain))


#: LayerNorm without bias, over the last axis.
channel_norm = runtime.define(
    "channel_norm(Tensor x, Tensor gain) -> Tensor",
    _native_channel_norm,
    plain_channel_norm,
    fake=lambda x, _: x.new_empty(x.shape),
    fits=_fits_channel_norm,
)


def plain_sharpen(logits: Tensor, power: int) -> Tensor:
    edges = logits.sigmoid()
    if not power:
        return edges
    # Several times faster than max_pool2d on one channel.
    peak = F.pad(edges, (1, 1, 1, 1))
    peak = torch.maximum(torch.maximum(peak[..., :-2], peak[..., 2:]), peak[..., 1:-1])
    peak = torch.maximum(torch.maximum(peak[:, :, :-2], peak[:, :, 2:]), peak[:, :, 1:-1])
    return edges * (edges / peak.clamp(min=_edgekit.LEAST_PEAK)) ** power


def _native_sharpen(target: runtime.Target, logits: Tensor, power: int) -> Tensor:
    batch, _, height, width = logits.shape
    planes = logits[:, 0] if logits.stride(3) == 1 else logits[:, 0].contiguous()
    output = empty(logits.shape, logits)
    _edgekit.sharpen(
        target,
        logits=planes,
        output=output,
        batch=batch,
        height=height,
        width=width,
        power=power,
        precision=runtime.PRECISIONS[logits.dtype],
    )
    return output


#: Float32 probabilities from B×1×H×W logits, each dimmed by a power of its ratio to the largest
#: around it. A line's crest keeps its value, and its flanks fall away.
sharpen = runtime.define(
    "sharpen(Tensor logits, int power) -> Tensor",
    _native_sharpen,
    lambda logits, power: plain_sharpen(logits.float(), power),
    fake=lambda x, _: x.new_empty(x.shape, dtype=torch.float32),
    fits=lambda x, _: _computes_in(x.dtype, x) and x.shape[1] == 1,
)
