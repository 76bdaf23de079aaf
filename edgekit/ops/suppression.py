"""Edge NMS. `csrc/suppression/pixel.h` gives the reasons for each step."""

from collections.abc import Callable
from typing import Literal

import _edgekit
import torch
import torch.nn.functional as F
from torch import Tensor

from edgekit.ops import runtime
from edgekit.ops.memory import empty
from edgekit.system.errors import InputError

Protocol = Literal["thin", "bsds"]
#: A map as a function of the offset (dx, dy) from each pixel.
Plane = Callable[[int, int], Tensor]


def _plane(padded: Tensor, halo: int) -> Plane:
    height, width = (side - 2 * halo for side in padded.shape[1:])
    return lambda dx, dy: padded.narrow(1, halo + dy, height).narrow(2, halo + dx, width)


def _triangle(edges: Tensor, radius: int, halo: int, peak: float = 0) -> Tensor:
    """The smoothed map, and `halo` more pixels of its reflection on each side."""
    for axis in (1, 2):
        size, reach = edges.shape[axis], radius + halo
        index = torch.arange(-reach, size + reach, device=edges.device) % (2 * size)
        padded = edges.index_select(axis, torch.minimum(index, 2 * size - 1 - index))
        edges = padded.narrow(axis, radius, size + 2 * halo) * (1 / (radius + 1) + peak)
        for d in range(1, radius + 1):
            before, after = (padded.narrow(axis, radius + s, size + 2 * halo) for s in (-d, d))
            edges = edges.add(before + after, alpha=(radius + 1 - d) / (radius + 1) ** 2)
    return edges


def _along(ridge: Plane, angle: Tensor) -> tuple[Tensor, Tensor]:
    """The ridge one pixel either way along an angle in [−π/2, π/2], bilinearly."""
    u, v, down = angle.cos(), angle.sin().abs(), angle > 0

    def sample(sign: int) -> Tensor:
        near, far = (torch.where(down, ridge(dx, sign), ridge(dx, -sign)) for dx in (0, sign))
        return torch.lerp(ridge(0, 0).lerp(ridge(sign, 0), u), near.lerp(far, u), v)

    return sample(1), sample(-1)


def _bsds(edges: Tensor) -> Tensor:
    if min(edges.shape[1:]) < 3:  # All of it lies on the border, which fades to 0.
        return torch.zeros_like(edges)
    ridge = _plane(_triangle(edges, 1, 1), 1)
    gy, gx = torch.gradient(_triangle(ridge(0, 0), 4, 0), dim=(1, 2))
    (xx,), (yy, xy) = torch.gradient(gx, dim=2), torch.gradient(gy, dim=(1, 2))
    value, sides = ridge(0, 0), _along(ridge, torch.atan(yy * torch.sign(-xy) / (xx + 1e-5)))
    rows, columns = (torch.arange(side).to(edges) for side in edges.shape[1:])
    down, across = (torch.minimum(i, i.flip(0)).clamp(max=5) / 5 for i in (rows, columns))
    return value * (1.01 * value >= torch.maximum(*sides)) * down[:, None] * across


def _thin(edges: Tensor) -> Tensor:
    blur = _plane(_triangle(edges.detach(), 4, 2, peak=0.02), 2)
    centre = blur(0, 0)
    value = edges.detach() + 0.4 * centre + 0.05 * (blur(1, 0) + blur(0, 1))
    ridge = _plane(F.pad(value, (1, 1, 1, 1)), 1)
    # Four times −Hessian(log blur).
    inverse = 1 / centre.clamp(min=1e-12)
    sx, sy = (blur(1, 0) - blur(-1, 0)) * inverse, (blur(0, 1) - blur(0, -1)) * inverse
    xx = sx * sx - inverse * ((blur(2, 0) - centre) + (blur(-2, 0) - centre))
    yy = sy * sy - inverse * ((blur(0, 2) - centre) + (blur(0, -2) - centre))
    xy = sx * sy - inverse * ((blur(1, 1) - blur(1, -1)) - (blur(-1, 1) - blur(-1, -1)))

    def peak(ahead: Tensor, behind: Tensor) -> Tensor:
        return (value * (1 + 2e-6) >= ahead) & (value * (1 - 2e-6) > behind)

    on_normal = peak(*_along(ridge, torch.atan2(2 * xy, xx - yy) / 2))
    on_axis = peak(*(torch.where(xx >= yy, ridge(s, 0), ridge(0, s)) for s in (1, -1)))
    curved = (xx + yy) / 2 + (((xx - yy) / 2).square() + xy.square()).sqrt() > 1e-5
    return edges * ((on_normal | on_axis) & curved)


def plain(edges: Tensor, bsds: bool) -> Tensor:
    return _bsds(edges) if bsds else _thin(edges)


def _native(target: runtime.Target, edges: Tensor, bsds: bool) -> Tensor:
    batch, height, width = edges.shape
    output = empty(edges.shape, edges)
    _edgekit.edge_nms(
        target, input=edges, output=output, batch=batch, height=height, width=width, bsds=bsds
    )
    return output


_op = runtime.define(
    "edge_nms(Tensor edges, bool bsds) -> Tensor",
    _native,
    plain,
    fake=lambda edges, _: edges.new_empty(edges.shape),
)


def edge_nms(edges: Tensor, protocol: Protocol = "thin") -> Tensor:
    """Keep the pixels of a float32 B×H×W map that are maxima across their edge.

    `thin` leaves lines one pixel wide, with the input's values, up to the border. `bsds` is what
    papers run before scoring: it smooths the map, keeps plateaus and fades the outer 5 pixels.

    >>> band = torch.tensor([0.0, 0, 0.5, 1, 1, 0.5, 0, 0]).expand(1, 8, 8)
    >>> edge_nms(band)[0, 4].tolist()
    [0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0]
    """
    runtime.expect(edges, "edges", "B×H×W", (torch.float32,))
    if protocol not in ("thin", "bsds"):
        raise InputError(f"expected protocol 'thin' or 'bsds', got {protocol!r}")
    return _op(edges, protocol == "bsds")
