"""A bank of small filters on float32 planes, in one launch."""

import torch
import torch.nn.functional as F
from torch import Tensor

import _edgekit
from edgekit.ops import exact, runtime
from edgekit.ops.memory import empty


def plain(planes: Tensor, taps: Tensor, sources: Tensor | None) -> Tensor:
    planes = planes if sources is None else planes.index_select(1, sources)
    padded = F.pad(planes, [taps.shape[-1] // 2] * 4, "replicate")
    return exact.conv2d(padded, taps[:, None], groups=len(taps))


def _shape(planes: Tensor, taps: Tensor) -> tuple[int, ...]:
    return planes.shape[0], taps.shape[0], *planes.shape[2:]


def largest_side(device: torch.device) -> int:
    """Of the filters that the kernel takes."""
    return _edgekit.MAX_CPU_FILTER_SIDE if runtime.on_cpu(device) else _edgekit.MAX_FILTER_SIDE


def _fits(planes: Tensor, taps: Tensor, _: Tensor | None) -> bool:
    small = taps.shape[-1] <= largest_side(planes.device)
    return small and runtime.has_kernel(planes) and planes.dtype == taps.dtype == torch.float32


def _native(target: runtime.Target, planes: Tensor, taps: Tensor, sources: Tensor | None) -> Tensor:
    batch, count, height, width = planes.shape
    output = empty(_shape(planes, taps), planes)
    _edgekit.correlate(
        target,
        input=planes,
        taps=taps,
        sources=sources,
        output=output,
        batch=batch,
        planes=count,
        height=height,
        width=width,
        filters=len(taps),
        side=taps.shape[-1],
    )
    return output


#: B×F×H×W, from B×P×H×W planes and F×side×side taps with an odd side. Borders repeat. Filter i
#: reads plane `sources[i]`, an int32, or plane i if there are no `sources`.
correlate = runtime.define(
    "correlate(Tensor planes, Tensor taps, Tensor? sources) -> Tensor",
    _native,
    plain,
    fake=lambda planes, taps, _: planes.new_empty(_shape(planes, taps)),
    fits=_fits,
)
