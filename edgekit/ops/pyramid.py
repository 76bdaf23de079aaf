"""The steps of the image pyramid. `csrc/pyramid` explains the formulas and their constants."""

from collections.abc import Callable
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

import _edgekit
from edgekit.ops import runtime
from edgekit.ops.memory import empty
from edgekit.ops.pixels import to_float

CELL = _edgekit.CELL
#: The plain join holds dozens of planes, so it takes about this many pixels at a time.
_PLAIN_PIXELS = 2**21


def _size_over(pixels: Tensor, divisor: int) -> tuple[int, int]:
    height, width = pixels.shape[-2:]
    return (height + divisor - 1) // divisor, (width + divisor - 1) // divisor


def _corners(planes: Tensor) -> list[Tensor]:
    """The four pixels of each 2×2 block. An odd side repeats its last pixel."""
    for axis in (-2, -1):
        if planes.shape[axis] % 2:
            planes = torch.cat([planes, planes.narrow(axis, -1, 1)], axis)
    return [planes[..., y::2, x::2] for y in (0, 1) for x in (0, 1)]


def plain_halve(pixels: Tensor) -> Tensor:
    a, b, c, d = _corners(pixels)
    if pixels.dtype == torch.uint8:
        return ((a.short() + b + c + d + 2) // 4).byte().permute(0, 2, 3, 1)
    return ((a + b + c + d) / 4).permute(0, 2, 3, 1)


def plain_roughness(pixels: Tensor) -> Tensor:
    brightness = to_float(pixels).mean(1, keepdim=True)
    padded = F.pad(brightness, (0, 2, 0, 2), "replicate")
    height, width = _size_over(pixels, 2)

    def at(dy: int, dx: int) -> Tensor:
        return padded[..., dy::2, dx::2][..., :height, :width]

    steps = [at(0, 1) - at(0, 0), at(0, 2) - at(0, 1), at(1, 0) - at(0, 0), at(2, 0) - at(1, 0)]
    squares = torch.stack(steps).square().mean(0) / 2
    return F.avg_pool2d(squares, CELL // 2, ceil_mode=True)[:, 0]


def _launch_on_pixels(
    kernel: Callable[..., None], target: runtime.Target, pixels: Tensor, output: Tensor
) -> Tensor:
    batch, _, height, width = pixels.shape
    is_bytes = pixels.dtype == torch.uint8
    kernel(
        target,
        pixels=pixels,
        output=output,
        batch=batch,
        height=height,
        width=width,
        bytes=is_bytes,
    )
    return output


def _native_halve(target: runtime.Target, pixels: Tensor) -> Tensor:
    output = empty((len(pixels), *_size_over(pixels, 2), 3), pixels, pixels.dtype)
    return _launch_on_pixels(_edgekit.halve, target, pixels, output)


def _native_roughness(target: runtime.Target, pixels: Tensor) -> Tensor:
    output = empty((len(pixels), *_size_over(pixels, CELL)), pixels)
    return _launch_on_pixels(_edgekit.roughness, target, pixels, output)


def _fits_pixels(pixels: Tensor) -> bool:
    return runtime.has_kernel(pixels) and pixels.dtype in (torch.uint8, torch.float32)


#: B×3×H×W pixels at half their size, as B×H×W×3.
halve = runtime.define(
    "halve(Tensor pixels) -> Tensor",
    _native_halve,
    plain_halve,
    fake=lambda pixels: pixels.new_empty(len(pixels), *_size_over(pixels, 2), 3),
    fits=_fits_pixels,
)

#: Half the mean squared step in brightness from a pixel to the next, in squares of `CELL` pixels.
roughness = runtime.define(
    "roughness(Tensor pixels) -> Tensor",
    _native_roughness,
    plain_roughness,
    fake=lambda pixels: pixels.new_empty(len(pixels), *_size_over(pixels, CELL), dtype=torch.float),
    fits=_fits_pixels,
)


class _Enlarged(NamedTuple):
    smooth: Tensor
    peak: Tensor


def _enlarged(maps: Tensor, rows: Tensor, columns: Tensor) -> _Enlarged:
    """The cubic B-spline of B×H×W maps at these places, and the largest value under it."""
    smooth = peak = maps
    for axis, places in ((1, rows), (2, columns)):
        taps = places.floor() + torch.arange(-1, 3, device=maps.device)[:, None]
        gap = (taps - places).abs().to(maps.dtype)
        weights = ((2 - gap).relu() ** 3 - 4 * (1 - gap).relu() ** 3) / 6
        weights = weights[..., None] if axis == 1 else weights
        sources = taps.clamp(0, maps.shape[axis] - 1).long()
        parts = [w * smooth.index_select(axis, i) for w, i in zip(weights, sources, strict=True)]
        smooth = torch.stack(parts).sum(0)
        peak = torch.stack([peak.index_select(axis, i) for i in sources]).amax(0)
    return _Enlarged(smooth, peak)


def _with_side_columns(maps: Tensor) -> Tensor:
    return F.pad(maps, (1, 1), "replicate")


def _on_crest(ridge: Tensor, least: float) -> Tensor:
    """For all rows but the first and the last."""
    ridge = _with_side_columns(ridge.log())

    def at(dy: int, dx: int) -> Tensor:
        return ridge[:, 1 + dy : ridge.shape[1] - 1 + dy, 1 + dx : ridge.shape[2] - 1 + dx]

    dx = (at(0, 1) - at(0, -1)) / 2
    dy = (at(1, 0) - at(-1, 0)) / 2
    dxx = at(0, 1) + at(0, -1) - 2 * at(0, 0)
    dyy = at(1, 0) + at(-1, 0) - 2 * at(0, 0)
    dxy = (at(1, 1) + at(-1, -1) - at(1, -1) - at(-1, 1)) / 4
    skew = (dxx - dyy) / 2
    spread = torch.hypot(skew, dxy)
    curvature = (spread - (dxx + dyy) / 2).clamp(min=1e-3 * least)
    leaning = (skew * (dx**2 - dy**2) + 2 * dxy * dx * dy) / (spread + 1e-2 * least)
    slope = ((0.5 + _edgekit.JOIN_ALONG) * (dx**2 + dy**2) - leaning / 2).relu().sqrt()
    closeness = (_edgekit.JOIN_FAR - slope / curvature) / (_edgekit.JOIN_FAR - _edgekit.JOIN_NEAR)
    hollowness = (spread + (dxx + dyy) / 2).relu()
    firmness = (curvature - _edgekit.JOIN_HOLLOW * hollowness) / least
    return closeness.clamp(0, 1) * firmness.clamp(0, 1)


def _blurred(maps: Tensor, rows: Tensor) -> Tensor:
    above, own, below = (maps[:, (rows + dy).clamp(0, maps.shape[1] - 1)] for dy in (-1, 0, 1))
    column = _with_side_columns(above + 2 * own + below)
    return (column[..., :-2] + 2 * column[..., 1:-1] + column[..., 2:]) / 16


def plain_join(
    coarse: Tensor,
    fine: Tensor | None,
    sharpness: Tensor | None,
    size: list[int],
    steps: list[float],
    weight: float,
    reach: float,
) -> Tensor:
    height, width = size
    # Apple's GPUs have no float64.
    exact = torch.float32 if coarse.is_mps else torch.float64
    x = torch.arange(width, dtype=exact, device=coarse.device)

    def band(top: int, bottom: int) -> Tensor:
        rows = torch.arange(top - 1, bottom + 1, device=coarse.device).clamp(0, height - 1)
        y = rows.to(exact)
        smooth, peak = _enlarged(coarse, (y + 1) * steps[0] - 1, (x + 1) * steps[1] - 1)
        own = nearby = sharp = torch.zeros_like(smooth)
        if fine is not None and sharpness is not None:
            own = fine[:, rows]
            nearby = _blurred(fine, rows)
            sharp = _enlarged(sharpness, *((i + 0.5) / (2 * CELL) - 0.5 for i in (y, x))).smooth
        pull = _edgekit.JOIN_REST + (_edgekit.JOIN_PULL + sharp) * nearby
        least = _edgekit.JOIN_LEAST_CURVATURE * steps[0] * steps[1]
        crest = _on_crest((smooth + _edgekit.JOIN_FLOOR) * pull, least)
        support = (_edgekit.JOIN_SUPPORT * nearby / (peak + _edgekit.JOIN_FLOOR)).clamp(max=1)
        doubt = sharp * (1 - support) * reach * (1 - _edgekit.JOIN_UNSUPPORTED)
        strength = torch.minimum(peak, _edgekit.JOIN_GAIN * smooth)
        strength = strength * min(2 * weight, 1) * (1 - doubt)
        trust = reach * (_edgekit.JOIN_SOFT_TRUST + (1 - _edgekit.JOIN_SOFT_TRUST) * sharp)
        own = own * (1 + max(2 * weight - 1, 0) * (trust - 1))
        return torch.maximum(crest * strength[:, 1:-1], own[:, 1:-1]).clamp(0, 1)

    output = coarse.new_empty(len(coarse), height, width)
    count = max(_PLAIN_PIXELS // (len(coarse) * width), 1)
    for top in range(0, height, count):
        output[:, top : top + count] = band(top, min(top + count, height))
    return output


def _native_join(
    target: runtime.Target,
    coarse: Tensor,
    fine: Tensor | None,
    sharpness: Tensor | None,
    size: list[int],
    steps: list[float],
    weight: float,
    reach: float,
) -> Tensor:
    batch, coarse_height, coarse_width = coarse.shape
    output = empty((batch, *size), coarse)
    _edgekit.join(
        target,
        coarse=coarse,
        fine=fine,
        sharpness=sharpness,
        output=output,
        batch=batch,
        height=size[0],
        width=size[1],
        coarse_height=coarse_height,
        coarse_width=coarse_width,
        step_y=steps[0],
        step_x=steps[1],
        weight=weight,
        reach=reach,
    )
    return output


#: A B×h×w map's lines, drawn crisply at a larger `size`, in which a pixel is `steps` of its own.
#: A `fine` map of that size, with its `sharpness` for each square of 2·CELL, steers and joins them.
join = runtime.define(
    "join(Tensor coarse, Tensor? fine, Tensor? sharpness, int[] size, float[] steps, "
    "float weight, float reach) -> Tensor",
    _native_join,
    plain_join,
    fake=lambda coarse, fine, sharpness, size, *_: coarse.new_empty(len(coarse), *size),
    fits=lambda coarse, *_: runtime.has_kernel(coarse) and coarse.dtype == torch.float32,
)
