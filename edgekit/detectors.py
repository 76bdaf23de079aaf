"""The public detectors.

Each takes a path, bytes, an open file, a PIL image, an array (H×W, H×W×C or B×H×W×C), a tensor
(C×H×W or B×C×H×W), or a list of these. It gives a float32 map in [0, 1] of the image's size, with
one for each page of a stack: a tensor on the same device for a tensor, and an array for the rest.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any, Literal, overload

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from edgekit.classical import baselines, classic
from edgekit.inference import models
from edgekit.inference.forms import Maps, public_detector
from edgekit.inference.inputs import (
    Channels,
    HostImage,
    Images,
    OneImage,
    Reading,
    detect,
    inference,
    pixels_of,
)
from edgekit.inference.lines import check_line_width, with_width
from edgekit.inference.maps import map_of
from edgekit.inference.precision import Precision, choose_dtype
from edgekit.inference.sizes import Scales, at_sizes, check_sizes, copy_at, resized
from edgekit.inference.tiling import thinned, untiled
from edgekit.io.images import to_uint8
from edgekit.io.pictures import Picture
from edgekit.network import store
from edgekit.network.detail import DEFAULT_DETAIL, check_detail
from edgekit.network.fused import FusedNBED
from edgekit.network.model import NBED
from edgekit.ops import runtime
from edgekit.ops.suppression import Protocol, edge_nms
from edgekit.system.devices import DeviceLike, choose_device
from edgekit.system.errors import InputError
from edgekit.system.files import PathLike
from edgekit.system.threads import fork_safe

#: The short side that ControlNet's guides are made at.
_GUIDE_SIDE = 512


@public_detector
def nbed(
    image: Images,
    *,
    weights: PathLike = "fast",
    detail: float = DEFAULT_DETAIL,
    thin: bool = False,
    line_width: float | None = None,
    resolution: int | None = None,
    scales: Scales = None,
    device: DeviceLike = None,
    precision: Precision = "auto",
    channels: Channels = "rgb",
    value_range: tuple[float, float] | None = None,
    bands: Sequence[int] | None = None,
    normalization: str | None = None,
) -> Maps:
    """The probability of a boundary at each pixel, by the neural detector.

    Args:
        image: A file, a PIL image, an array, a tensor, or a list of these.
        weights: `fast`, `accurate`, `best`, or the path of a weight file or an official checkpoint.
        detail: From 0, the main outlines, through 0.5, boundaries, to 1, every edge.
        thin: Make the lines one pixel wide.
        line_width: Make them this many pixels wide.
        resolution: Look at a copy with this short side. The map keeps the image's size.
        scales: `pyramid` looks at every octave of a large image, and is the default for the
            shipped weights. Others default to `(1,)`, the full size alone. Given several factors,
            it averages the maps of those resized copies.
        device: Defaults to a tensor's own device, or else the best one present.
        precision: `auto`, the fastest that costs under .001 ODS; `float32`; `bfloat16`; `int8` on
            a CPU; or `float16` on a GPU.
        channels: `bgr` for arrays in OpenCV's order.
        value_range: The values that are black and white. Deep images get a robust one by default.
        bands: Which one or three of an image's bands to look at, counted from 0.
        normalization: What an official checkpoint was trained on: `imagenet` (the default), `unit`
            for [0, 1], or `signed` for [−1, 1].

    >>> nbed(np.zeros((40, 60, 3), np.uint8)).shape
    (40, 60)
    """
    check_sizes(scales, resolution)
    check_detail(detail)
    check_line_width(line_width)
    if scales is None:
        scales = "pyramid" if store.is_shipped(weights) else (1,)
    # Below the default detail, what only the finer levels see fades away.
    reach = min(detail / DEFAULT_DETAIL, 1)
    steadied = isinstance(image, Picture) and image.steadied

    def run(pixels: Tensor) -> Tensor:
        # Rounding to int8 would bring back half of a steadied clip's flicker.
        exact = steadied and precision == "auto" and runtime.on_cpu(pixels.device)
        chosen = "float32" if exact else precision
        network = models.network(weights, detail, pixels.device, chosen, normalization)
        edges = at_sizes(network, pixels, scales, resolution, reach)
        if line_width is not None:
            return with_width(edges, line_width)
        return thinned(edges) if thin else edges

    return detect(run, image, device, Reading(channels, value_range, bands))


@public_detector
def pblite(
    image: Images,
    *,
    recipe: Literal["learned", "classic"] = "learned",
    weights: PathLike | None = None,
    resolution: int | None = None,
    scales: Scales = None,
    device: DeviceLike = None,
    channels: Channels = "rgb",
    value_range: tuple[float, float] | None = None,
    bands: Sequence[int] | None = None,
    **options: Any,
) -> Maps:
    """Thin boundaries from half-disc gradients of texture, brightness and colour.

    Args:
        image: A file, a PIL image, an array, a tensor, or a list of these.
        recipe: `learned` combines the cues by a small fitted function; `classic` multiplies them.
        weights: For `learned`, a file from `edgekit train --preset pblite`.
        resolution: For `learned`, as for `nbed`.
        scales: Likewise.
        device: Defaults to a tensor's own device, or else the best one present.
        channels: `bgr` for arrays in OpenCV's order.
        value_range: The values that are black and white. Deep images get a robust one by default.
        bands: Which one or three of an image's bands to look at, counted from 0.
        **options: For `classic`: `bins`, `textons`, `radii`, `orientations`, `colors` (a number of
            clusters) and `separate_rgb`.

    >>> step = np.repeat([[0.2] * 41 + [0.8] * 39], 60, axis=0)
    >>> int(pblite(step)[30].argmax())
    40
    """
    if recipe == "classic":
        if weights is not None:
            raise InputError("the classic recipe has no weights")
        if resolution is not None or scales is not None:
            raise InputError("the classic recipe has no resolution or scales; try recipe='learned'")
        return detect(
            partial(untiled, partial(classic.predict, classic.Options(**options))),
            image,
            device,
            Reading(channels, value_range, bands),
        )
    if recipe != "learned":
        raise InputError(f"expected recipe 'learned' or 'classic', got {recipe!r}")
    if options:
        raise InputError(
            f"the learned recipe has no option {', '.join(options)}; try recipe='classic'"
        )
    check_sizes(scales, resolution)
    if scales is None:
        scales = "pyramid" if weights is None else (1,)

    def run(pixels: Tensor) -> Tensor:
        combiner = models.combiner(weights, pixels.device)
        # Closing the junctions of so busy a map would cost it .003 ODS.
        return thinned(at_sizes(combiner, pixels, scales, resolution), "crests")

    return detect(run, image, device, Reading(channels, value_range, bands))


@fork_safe()
def pblite_stages(
    image: OneImage,
    *,
    device: DeviceLike = None,
    channels: Channels = "rgb",
    value_range: tuple[float, float] | None = None,
    bands: Sequence[int] | None = None,
    **options: Any,
) -> classic.Stages:
    """Every step of classic pb-lite on one image, as arrays. The options are `pblite`'s.

    >>> list(pblite_stages(np.eye(32)).gradients)
    ['texture', 'brightness']
    """
    where = choose_device(device)
    with inference(where):
        pixels = pixels_of(image, Reading(channels, value_range, bands))
        if len(pixels) != 1:
            raise InputError(f"expected one image, got a batch of {len(pixels)}")
        return classic.stages(classic.Options(**options), pixels.to(where))


@public_detector
def sobel(
    image: Images,
    *,
    device: DeviceLike = None,
    channels: Channels = "rgb",
    value_range: tuple[float, float] | None = None,
    bands: Sequence[int] | None = None,
) -> Maps:
    """The size of Sobel's gradient, as a share of the image's largest.

    >>> sobel(np.array([[0.0, 0, 1, 1]])).tolist()
    [[0.0, 1.0, 1.0, 0.0]]
    """
    return detect(
        partial(untiled, baselines.sobel), image, device, Reading(channels, value_range, bands)
    )


@public_detector
def canny(
    image: Images,
    *,
    device: DeviceLike = None,
    channels: Channels = "rgb",
    value_range: tuple[float, float] | None = None,
    bands: Sequence[int] | None = None,
) -> Maps:
    """Graded Canny: each pixel's value is the highest threshold at which it survives.

    >>> canny(np.array([[0.0, 0, 0, 1, 1, 1]])).tolist()
    [[0.0, 0.0, 1.0, 0.0, 0.0, 0.0]]
    """
    return detect(
        partial(untiled, baselines.canny), image, device, Reading(channels, value_range, bands)
    )


@overload
def nms(edges: Tensor, *, protocol: Protocol = ...) -> Tensor: ...
@overload
def nms(edges: HostImage, *, protocol: Protocol = ...) -> np.ndarray: ...  # type: ignore[overload-overlap]
@overload
def nms(edges: Sequence[Tensor], *, protocol: Protocol = ...) -> list[Tensor]: ...
@overload
def nms(edges: Sequence[HostImage], *, protocol: Protocol = ...) -> list[np.ndarray]: ...
@fork_safe()
def nms(edges: Images, *, protocol: Protocol = "thin") -> Maps:
    """Thin an edge map: an H×W or B×H×W array or tensor, a file, or a list of these.

    `thin` leaves lines one pixel wide, with their values, and closed outlines closed. `crests` is
    quicker, and leaves small gaps at junctions. `bsds` is what papers run before scoring.

    >>> nms(np.array([[0, 0.5, 1, 0.5, 0]] * 2)).tolist()
    [[0.0, 0.0, 1.0, 0.0, 0.0], [0.0, 0.0, 1.0, 0.0, 0.0]]
    """
    if isinstance(edges, list | tuple):
        return [nms(one, protocol=protocol) for one in edges]
    maps = map_of(edges)
    with inference(maps.device):
        lines = edge_nms(maps.reshape(-1, *maps.shape[-2:]), protocol).view(maps.shape)
    return lines if isinstance(edges, Tensor) else lines.numpy()


@fork_safe()
def condition(image: OneImage, **options: Any) -> Image.Image:
    """A ControlNet conditioning image: white lines on black, RGB, at the image's size.

    The options are `nbed`'s. Thin lines would fade when a diffusion model shrinks the guide, so a
    larger image gets the guide of its copy at a short side of 512, or at `resolution`, enlarged.
    With `line_width`, that copy's lines are drawn crisply instead. `scales` alone turns this off.

    >>> condition(Image.new("RGB", (50, 30))).size
    (50, 30)
    """
    reading = Reading.taken_from(options)
    resolution = options.pop("resolution", None)
    check_sizes(None, resolution)

    def run(pixels: Tensor) -> Tensor:
        short_side = min(pixels.shape[2:])
        default = short_side if options.get("scales") else min(short_side, _GUIDE_SIDE)
        side = resolution or default
        if side >= short_side or options.get("line_width"):
            return nbed(pixels, resolution=side, **options)
        return resized(nbed(copy_at(pixels, side).pixels, **options), pixels.shape[2:])

    edges = detect(run, image, options.get("device"), reading)
    if isinstance(edges, list) or edges.ndim != 2:
        raise InputError(f"expected one image, got a batch of {len(edges)}")
    return Image.fromarray(to_uint8(torch.as_tensor(edges).cpu().numpy())).convert("RGB")


@overload
def load(
    weights: PathLike = ...,
    *,
    detail: float = ...,
    normalization: str | None = ...,
    fused: Literal[False] = ...,
    device: DeviceLike = ...,
) -> NBED: ...
@overload
def load(
    weights: PathLike = ...,
    *,
    detail: float = ...,
    normalization: str | None = ...,
    fused: bool,
    device: DeviceLike = ...,
    precision: Precision = ...,
) -> NBED | FusedNBED: ...
@fork_safe()
def load(
    weights: PathLike = "fast",
    *,
    detail: float = DEFAULT_DETAIL,
    normalization: str | None = None,
    fused: bool = False,
    device: DeviceLike = "cpu",
    precision: Precision = "float32",
) -> NBED | FusedNBED:
    """NBED as an ordinary module, in eval mode: B×3×H×W in [0, 1] to B×1×H×W.

    Args:
        weights: `fast`, `accurate`, `best`, or the path of a weight file or an official checkpoint.
        detail: As for `nbed`.
        normalization: As for `nbed`.
        fused: Give the form that `nbed` runs, on edgekit's kernels. It cannot train, move or save.
        device: Where to put it.
        precision: The fused form's arithmetic.

    >>> load()(torch.rand(2, 3, 40, 60)).shape
    torch.Size([2, 1, 40, 60])
    """
    where = choose_device(device)
    if precision != "float32" and not fused:
        raise InputError("precision is for the fused form; cast an ordinary module with .to()")
    model = store.load(weights, normalization, detail).to(where)
    if not fused:
        return model
    return FusedNBED(model, choose_dtype(precision, model, where, weights))
