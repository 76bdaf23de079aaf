"""The half-disc χ² gradient."""

from collections.abc import Sequence
from functools import cache
from typing import Literal

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

import _edgekit
from edgekit.ops import runtime
from edgekit.ops.memory import empty
from edgekit.system.checks import check_count
from edgekit.system.devices import capturing
from edgekit.system.errors import InputError

Reduction = Literal["none", "mean", "max"]


def _wedges(radius: int, orientations: int) -> np.ndarray:
    """Which of the 2·orientations wedges each offset of a square lies in."""
    dy, dx = np.mgrid[-radius : radius + 1, -radius : radius + 1]
    return (np.arctan2(dy, dx) + 1e-9) % (2 * np.pi) // (np.pi / orientations)


@cache  # Never dropped: a captured CUDA graph may hold the address.
def _wedge_table(radius: int, orientations: int, device: torch.device) -> Tensor:
    return torch.tensor(_wedges(radius, orientations), dtype=torch.uint8, device=device)


def masks(radius: int, orientations: int) -> np.ndarray:
    """The half-discs, as Booleans: orientations × 2 halves × side × side."""
    dy, dx = np.mgrid[-radius : radius + 1, -radius : radius + 1]
    disc = (dx**2 + dy**2 <= radius**2) & ((dx != 0) | (dy != 0))
    first_wedges = np.arange(orientations)[:, None, None]
    turned = (_wedges(radius, orientations) - first_wedges) % (2 * orientations)
    return np.stack([disc & (turned < orientations), disc & (turned >= orientations)], axis=1)


@cache  # Likewise; and a copy from the host at each call could not be captured.
def _mask_filters(radius: int, orientations: int, device: torch.device) -> Tensor:
    halves = torch.tensor(masks(radius, orientations), dtype=torch.float32, device=device)
    return halves.flatten(0, 1)[:, None]


def _reflected(labels: Tensor, axis: int, reach: int) -> Tensor:
    """cb|abc|ba along one axis, however short it is."""
    side = labels.shape[axis]
    period = max(2 * side - 2, 1)
    places = torch.arange(-reach, side + reach, device=labels.device) % period
    return labels.index_select(axis, torch.minimum(places, period - places))


def plain(
    labels: Tensor, bins: int, radii: list[int], orientations: int, reduction: Reduction
) -> Tensor:
    planes = []
    for radius in radii:
        halves = _mask_filters(radius, orientations, labels.device)
        padded = _reflected(_reflected(labels, 1, radius), 2, radius)[:, None]
        total = halves.new_zeros(())
        for label in range(bins):
            counts = F.conv2d((padded == label).float(), halves).round()
            g, h = counts[:, 0::2], counts[:, 1::2]
            total = total + (g - h).square() / (g + h).clamp(min=1)
        planes.append(total / halves[:2].sum())
    result = torch.stack(planes, dim=1)
    if reduction == "none":
        return result
    return result.mean((1, 2)) if reduction == "mean" else result.amax((1, 2))


def _shape(
    labels: Tensor, _: int, radii: list[int], orientations: int, reduction: Reduction
) -> Sequence[int]:
    batch, height, width = labels.shape
    return (batch, len(radii), orientations, height, width) if reduction == "none" else labels.shape


def _native(
    target: runtime.Target,
    labels: Tensor,
    bins: int,
    radii: list[int],
    orientations: int,
    reduction: Reduction,
) -> Tensor:
    batch, height, width = labels.shape
    output = empty(_shape(labels, bins, radii, orientations, reduction), labels)
    _edgekit.halfdisc(
        target,
        labels=labels,
        wedges=_wedge_table(max(radii), orientations, labels.device),
        output=output,
        batch=batch,
        height=height,
        width=width,
        bins=bins,
        orientations=orientations,
        radii=len(radii),
        radius=radii,
        reach=max(radii),
        reduction=reduction,
    )
    return output


_op = runtime.define(
    "halfdisc_chi2(Tensor labels, int bins, int[] radii, int orientations, "
    "str reduction) -> Tensor",
    _native,
    plain,
    fake=lambda labels, *rest: labels.new_empty(_shape(labels, *rest), dtype=torch.float32),
)


def check_discs(radii: Sequence[int], orientations: int) -> None:
    check_count("orientations", orientations, _edgekit.MAX_ORIENTATIONS)
    check_count("the number of radii", len(radii), _edgekit.MAX_RADII)
    for radius in radii:
        check_count("a radius", radius, _edgekit.MAX_RADIUS)


def halfdisc_chi2(
    labels: Tensor,
    bins: int,
    radii: Sequence[int] = (5, 10, 20),
    orientations: int = 8,
    *,
    reduce: Literal["mean", "max"] | None = None,
    check_labels: bool = True,
) -> Tensor:
    """How much the labels' histograms differ between the halves of a disc around each pixel.

    Orientation k splits the disc along the angle kπ/orientations, with x to the right and y down.
    The distance is ½ Σ (g − h)² / (g + h), which lies in [0, 1]. Borders reflect.

    Args:
        labels: uint8, B×H×W.
        bins: The number of labels, up to 256.
        radii: Up to 8 radii, of up to 60 pixels.
        orientations: Up to 16.
        reduce: Give one plane, the mean or the maximum over radii and orientations.
        check_labels: Refuse labels of `bins` or more. On a GPU this waits for the device, so it is
            skipped while compiling or capturing a graph.

    Returns:
        float32, B×radii×orientations×H×W, or B×H×W if reduced.

    >>> halves = torch.arange(40).ge(20).byte().expand(1, 30, 40)
    >>> round(halfdisc_chi2(halves, 2, reduce="max")[0, 15, 19].item(), 2)
    0.94
    """
    runtime.expect(labels, "labels", "B×H×W", (torch.uint8,))
    check_count("bins", bins, 256)
    check_discs(radii, orientations)
    if reduce not in (None, "mean", "max"):
        raise InputError(f"expected reduce as None, 'mean' or 'max', got {reduce!r}")
    if check_labels and not torch.compiler.is_compiling() and not capturing(labels.device):
        highest = int(labels.max()) if labels.numel() else 0
        if highest >= bins:
            raise InputError(f"expected labels below bins={bins}, got {highest}")
    return _op(labels, int(bins), [int(r) for r in radii], int(orientations), reduce or "none")
