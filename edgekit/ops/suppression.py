"""Edge NMS. `csrc/suppression/pixel.h` and `climb.h` give the reasons for each step."""

from collections.abc import Callable
from typing import Literal, get_args

import torch
import torch.nn.functional as F
from torch import Tensor

import _edgekit
from edgekit.ops import runtime
from edgekit.ops.memory import empty
from edgekit.system.errors import InputError

Protocol = Literal["thin", "crests", "bsds"]
#: A map as a function of the offset (dx, dy) from each pixel.
Plane = Callable[[int, int], Tensor]

#: The eight neighbours, clockwise from the east. The even ones share a side with the pixel.
_RING = ((1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1))
_CLIMB_STEPS = _edgekit.NMS_CLIMB_STEPS
_CLIMB_RATIO = _edgekit.NMS_CLIMB_RATIO
_CLIMB_FLOOR = _edgekit.NMS_CLIMB_FLOOR
_SADDLE_DROP = _edgekit.NMS_SADDLE_DROP
#: Half of a circle of radius 3.
_AXES = ((3, 0), (3, 1), (2, 2), (1, 3), (0, 3), (-1, 3), (-2, 2), (-3, 1))


def _plane(padded: Tensor, halo: int) -> Plane:
    height, width = (side - 2 * halo for side in padded.shape[1:])
    return lambda dx, dy: padded.narrow(1, halo + dy, height).narrow(2, halo + dx, width)


def _among_zeros(values: Tensor) -> Plane:
    return _plane(F.pad(values, (1, 1, 1, 1)), 1)


def _triangle(edges: Tensor, radius: int, halo: int, peak: float = 0) -> Tensor:
    """The smoothed map, and `halo` more pixels of its reflection on each side."""
    reach = radius + halo
    for axis in (1, 2):
        size = edges.shape[axis]
        index = torch.arange(-reach, size + reach, device=edges.device) % (2 * size)
        padded = edges.index_select(axis, torch.minimum(index, 2 * size - 1 - index))
        edges = padded.narrow(axis, radius, size + 2 * halo) * (1 / (radius + 1) + peak)
        for d in range(1, radius + 1):
            before = padded.narrow(axis, radius - d, size + 2 * halo)
            after = padded.narrow(axis, radius + d, size + 2 * halo)
            edges = edges.add(before + after, alpha=(radius + 1 - d) / (radius + 1) ** 2)
    return edges


def _along(ridge: Plane, angle: Tensor) -> tuple[Tensor, Tensor]:
    """The ridge one pixel either way along an angle in [−π/2, π/2], bilinearly."""
    u = angle.cos()
    v = angle.sin().abs()
    down = angle > 0

    def sample(sign: int) -> Tensor:
        near, far = (torch.where(down, ridge(dx, sign), ridge(dx, -sign)) for dx in (0, sign))
        return torch.lerp(ridge(0, 0).lerp(ridge(sign, 0), u), near.lerp(far, u), v)

    return sample(1), sample(-1)


def _fade(size: int, like: Tensor) -> Tensor:
    """Along one axis: 0 on the border, rising to 1 five pixels in."""
    index = torch.arange(size, dtype=like.dtype, device=like.device)
    return torch.minimum(index, index.flip(0)).clamp(max=5) / 5


def _bsds(edges: Tensor) -> Tensor:
    height, width = edges.shape[1:]
    if min(height, width) < 3:  # All of it lies on the border, which fades to 0.
        return torch.zeros_like(edges)
    ridge = _plane(_triangle(edges, 1, 1), 1)
    value = ridge(0, 0)
    gy, gx = torch.gradient(_triangle(value, 4, 0), dim=(1, 2))
    (xx,) = torch.gradient(gx, dim=2)
    yy, xy = torch.gradient(gy, dim=(1, 2))
    sides = _along(ridge, torch.atan(yy * torch.sign(-xy) / (xx + 1e-5)))
    peak = 1.01 * value >= torch.maximum(*sides)
    return value * peak * _fade(height, edges)[:, None] * _fade(width, edges)


def _crests(ridge: Plane, blur: Plane) -> Tensor:
    """The pixels that are maxima of the ridge across the blur's lines."""
    # Four times −Hessian(log blur).
    centre = blur(0, 0)
    inverse = 1 / centre.clamp(min=1e-12)
    sx = (blur(1, 0) - blur(-1, 0)) * inverse
    sy = (blur(0, 1) - blur(0, -1)) * inverse
    xx = sx * sx - inverse * ((blur(2, 0) - centre) + (blur(-2, 0) - centre))
    yy = sy * sy - inverse * ((blur(0, 2) - centre) + (blur(0, -2) - centre))
    xy = sx * sy - inverse * ((blur(1, 1) - blur(1, -1)) - (blur(-1, 1) - blur(-1, -1)))

    def peak(ahead: Tensor, behind: Tensor) -> Tensor:
        return (ridge(0, 0) * (1 + 2e-6) >= ahead) & (ridge(0, 0) * (1 - 2e-6) > behind)

    on_normal = peak(*_along(ridge, torch.atan2(2 * xy, xx - yy) / 2))
    on_axis = peak(*(torch.where(xx >= yy, ridge(s, 0), ridge(0, s)) for s in (1, -1)))
    curved = (xx + yy) / 2 + (((xx - yy) / 2).square() + xy.square()).sqrt() > 1e-5
    return (on_normal | on_axis) & curved


def _slopes(ridge: Plane, crests: Tensor) -> list[Tensor]:
    """The slope up to each neighbour. A higher crest counts as steeper than anything else."""
    is_crest = _among_zeros(crests)
    slopes = []
    for dx, dy in _RING:
        slope = (ridge(dx, dy) - ridge(0, 0)) * (dx * dx + dy * dy) ** -0.5
        slopes.append(torch.where((slope > 0) & is_crest(dx, dy), torch.inf, slope))
    return slopes


def _saddles(slopes: list[Tensor]) -> Tensor:
    """The pixels whose higher neighbours fall into two or more groups."""
    higher = [slope > 0 for slope in slopes]
    group_begins = [~higher[i] & (higher[i + 1] | higher[(i + 2) % 8]) for i in (0, 2, 4, 6)]
    return torch.stack(group_begins).sum(0) >= 2


def _falls_both_ways(edges: Tensor) -> Tensor:
    at = _plane(F.pad(edges, (3, 3, 3, 3)), 3)
    sides = [torch.maximum(at(dx, dy), at(-dx, -dy)) for dx, dy in _AXES]
    return torch.stack(sides).amin(0) < _SADDLE_DROP * edges


def _uphill(slopes: list[Tensor]) -> Tensor:
    """The flat index of each pixel's steepest higher neighbour; on a summit, its own."""
    steepest = torch.zeros_like(slopes[0])
    own = torch.arange(steepest.numel(), device=steepest.device).view(steepest.shape)
    uphill = own
    for (dx, dy), slope in zip(_RING, slopes, strict=True):
        uphill = torch.where(slope > steepest, own + (dy * own.shape[2] + dx), uphill)
        steepest = torch.maximum(slope, steepest)
    return uphill.flatten()


def _close_outlines(edges: Tensor, ridge: Plane, crests: Tensor) -> Tensor:
    """The crests, the saddles, and the paths that lead uphill from both."""
    slopes = _slopes(ridge, crests)
    strong = edges > _CLIMB_FLOOR
    saddles = _saddles(slopes) & _falls_both_ways(edges) & strong
    uphill = _uphill(slopes)

    # Climbers are a map of the values at which they stop. Where two meet, the higher one counts.
    def step(climbers: Tensor) -> Tensor:
        flat = climbers.flatten()
        return torch.zeros_like(flat).scatter_reduce(0, uphill, flat, "amax").view(edges.shape)

    limits = _CLIMB_RATIO * edges
    climbers = step(limits * (crests & strong))
    for i, (dx, dy) in enumerate(_RING):
        reach = 1 if i % 2 else 2
        before = torch.maximum(slopes[i - 1], slopes[i - reach]).clamp(min=0)
        after = torch.maximum(slopes[(i + 1) % 8], slopes[(i + reach) % 8])
        leaving = saddles & (slopes[i] > before) & (slopes[i] >= after)
        climbers = torch.maximum(climbers, _among_zeros(limits * leaving)(-dx, -dy))
    kept = crests | saddles
    for _ in range(_CLIMB_STEPS):
        arrived = (climbers > 0) & (edges <= climbers) & ~crests
        kept = kept | arrived
        climbers = step(climbers * arrived)
    return kept


def _thin(edges: Tensor, close: bool) -> Tensor:
    values = edges.detach()
    blur = _plane(_triangle(values, 4, 2, peak=0.02), 2)
    heights = values + 0.4 * blur(0, 0) + 0.05 * (blur(1, 0) + blur(0, 1))
    ridge = _among_zeros(heights.clamp(min=0))
    crests = _crests(ridge, blur) & (values > 0)
    return edges * (_close_outlines(values, ridge, crests) if close else crests)


def plain(edges: Tensor, protocol: Protocol) -> Tensor:
    return _bsds(edges) if protocol == "bsds" else _thin(edges, close=protocol == "thin")


def _native(target: runtime.Target, edges: Tensor, protocol: Protocol) -> Tensor:
    batch, height, width = edges.shape
    output = empty(edges.shape, edges)
    terrain = empty((batch, height + 2, width + 2), edges) if protocol == "thin" else None
    _edgekit.edge_nms(
        target,
        input=edges,
        output=output,
        terrain=terrain,
        batch=batch,
        height=height,
        width=width,
        protocol=protocol,
    )
    return output


_op = runtime.define(
    "edge_nms(Tensor edges, str protocol) -> Tensor",
    _native,
    plain,
    fake=lambda edges, _: edges.new_empty(edges.shape),
)


def edge_nms(edges: Tensor, protocol: Protocol = "thin") -> Tensor:
    """Keep the pixels of a float32 B×H×W map that are maxima across their edge.

    `thin` leaves lines one pixel wide, with the input's values, up to the border, and keeps closed
    outlines closed. `crests` is quicker, and leaves small gaps at junctions. `bsds` is what papers
    run before scoring: it smooths the map, keeps plateaus and fades the outer 5 pixels.

    >>> band = torch.tensor([0.0, 0, 0.5, 1, 1, 0.5, 0, 0]).expand(1, 8, 8)
    >>> edge_nms(band)[0, 4].tolist()
    [0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0]
    """
    runtime.expect(edges, "edges", "B×H×W", (torch.float32,))
    if protocol not in get_args(Protocol):
        raise InputError(f"expected protocol 'thin', 'crests' or 'bsds', got {protocol!r}")
    return _op(edges, protocol)
