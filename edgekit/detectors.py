"""The public detectors.

Each takes a path, a PIL image, an array (H×W, or H×W×C with 1, 3 or 4 channels), a tensor (C×H×W or
B×C×H×W), or a list of these. It gives a float32 map in [0, 1] of the image's size: a tensor on the
same device for a tensor, and an array for the rest.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any, Literal

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from edgekit.classical import baselines, classic, learned
from edgekit.devices import DeviceLike, choose_device
from edgekit.files import PathLike
from edgekit.images import to_uint8
from edgekit.inputs import Channels, Images, OneImage, detect, inference, map_of, pixels_of
from edgekit.network import predict, store
from edgekit.network.fusion import fuse
from edgekit.network.model import NBED
from edgekit.network.predict import Precision
from edgekit.ops.suppression import Protocol, edge_nms


def nbed(
    image: Images,
    *,
    weights: PathLike = "fast",
    thin: bool = False,
    scales: Sequence[float] = (1,),
    device: DeviceLike = None,
    precision: Precision = "auto",
    channels: Channels = "rgb",
    normalization: str | None = None,
) -> Any:
    """The probability of a boundary at each pixel, by the neural detector.

    Args:
        image: A path, a PIL image, an array, a tensor, or a list of these.
        weights: `fast`, `accurate`, or the path of a weight file or an official NBED checkpoint.
        thin: Make the lines one pixel wide.
        scales: Average the maps of copies resized by these factors.
        device: Defaults to a tensor's own device, or else the best one present.
        precision: `float32`, `bfloat16`, `float16`, or `auto`, the fastest that costs no accuracy.
        channels: `bgr` for arrays in OpenCV's order.
        normalization: What an official checkpoint was trained on: `imagenet` (the default), `unit`
            for [0, 1], or `signed` for [−1, 1].

    >>> nbed(np.zeros((40, 60, 3), np.uint8)).shape
    (40, 60)
    """
    predict.check_scales(scales)

    def run(pixels: Tensor) -> Tensor:
        network = predict.runner(weights, pixels.device, precision, normalization)
        return predict.predict(network, pixels, scales, thin)

    return detect(run, image, device, channels)


def pblite(
    image: Images,
    *,
    recipe: Literal["learned", "classic"] = "learned",
    weights: PathLike | None = None,
    device: DeviceLike = None,
    channels: Channels = "rgb",
    **options: Any,
) -> Any:
    """Thin boundaries from half-disc gradients of texture, brightness and colour.

    Args:
        image: A path, a PIL image, an array, a tensor, or a list of these.
        recipe: `learned` combines the cues by a small fitted function; `classic` multiplies them.
        weights: For `learned`, a file from `edgekit train --preset pblite`.
        device: Defaults to a tensor's own device, or else the best one present.
        channels: `bgr` for arrays in OpenCV's order.
        **options: For `classic`: `bins`, `textons`, `radii`, `orientations`, `colors` (a number of
            clusters) and `separate_rgb`.

    >>> step = np.repeat([[0.2] * 41 + [0.8] * 39], 60, axis=0)
    >>> int(pblite(step)[30].argmax())
    40
    """
    if recipe == "classic":
        if weights is not None:
            raise ValueError("the classic recipe has no weights")
        return detect(partial(classic.predict, classic.Options(**options)), image, device, channels)
    if recipe != "learned":
        raise ValueError(f"expected recipe 'learned' or 'classic', got {recipe!r}")
    if options:
        raise ValueError(
            f"the learned recipe has no option {', '.join(options)}; try recipe='classic'"
        )

    def run(pixels: Tensor) -> Tensor:
        return learned.predict(learned.runner(weights, pixels.device), pixels)

    return detect(run, image, device, channels)


def pblite_stages(
    image: OneImage, *, device: DeviceLike = None, channels: Channels = "rgb", **options: Any
) -> classic.Stages:
    """Every step of classic pb-lite on one image, as arrays. The options are `pblite`'s.

    >>> list(pblite_stages(np.eye(32)).gradients)
    ['texture', 'brightness']
    """
    where = choose_device(device)
    with inference(where):
        pixels = pixels_of(image, channels)
        if len(pixels) != 1:
            raise ValueError(f"expected one image, got a batch of {len(pixels)}")
        return classic.stages(classic.Options(**options), pixels.to(where))


def sobel(image: Images, *, device: DeviceLike = None, channels: Channels = "rgb") -> Any:
    """The size of Sobel's gradient, as a share of the image's largest.

    >>> sobel(np.array([[0.0, 0, 1, 1]])).tolist()
    [[0.0, 1.0, 1.0, 0.0]]
    """
    return detect(baselines.sobel, image, device, channels)


def canny(image: Images, *, device: DeviceLike = None, channels: Channels = "rgb") -> Any:
    """Graded Canny: each pixel's value is the highest threshold at which it survives.

    >>> canny(np.array([[0.0, 0, 0, 1, 1, 1]])).tolist()
    [[0.0, 0.0, 1.0, 0.0, 0.0, 0.0]]
    """
    return detect(baselines.canny, image, device, channels)


def nms(edges: Any, *, protocol: Protocol = "thin") -> Any:
    """Thin an edge map: an H×W or B×H×W array or tensor, a file, or a list of these.

    `thin` leaves lines one pixel wide, with their values. `bsds` is what papers run before scoring.

    >>> nms(np.array([[0, 0.5, 1, 0.5, 0]] * 2)).tolist()
    [[0.0, 0.0, 1.0, 0.0, 0.0], [0.0, 0.0, 1.0, 0.0, 0.0]]
    """
    if isinstance(edges, list | tuple):
        return [nms(one, protocol=protocol) for one in edges]
    maps = map_of(edges)
    with inference(maps.device):
        thinned = edge_nms(maps.reshape(-1, *maps.shape[-2:]), protocol).view(maps.shape)
    return thinned if isinstance(edges, Tensor) else thinned.numpy()


def condition(image: OneImage, **options: Any) -> Image.Image:
    """A ControlNet conditioning image: white lines on black, RGB, at the image's size.

    The options are `nbed`'s.

    >>> condition(Image.new("RGB", (50, 30))).size
    (50, 30)
    """
    edges = torch.as_tensor(nbed(image, **options)).cpu().numpy()
    if edges.ndim != 2:
        raise ValueError(f"expected one image, got a batch of {len(edges)}")
    return Image.fromarray(to_uint8(np.asarray(edges))).convert("RGB")


def load(
    weights: PathLike = "fast",
    *,
    normalization: str | None = None,
    fused: bool = False,
    device: DeviceLike = "cpu",
    precision: Precision = "float32",
) -> NBED:
    """NBED as an ordinary module, in eval mode: B×3×H×W in [0, 1] to B×1×H×W.

    Args:
        weights: `fast`, `accurate`, or the path of a weight file or an official NBED checkpoint.
        normalization: As for `nbed`.
        fused: Give the form that `nbed` runs, on edgekit's kernels. It no longer trains or moves.
        device: Where to put it.
        precision: The fused form's arithmetic.

    >>> load()(torch.rand(2, 3, 40, 60)).shape
    torch.Size([2, 1, 40, 60])
    """
    where = choose_device(device)
    if precision != "float32" and not fused:
        raise ValueError("precision is for the fused form; cast an ordinary module with .to()")
    model = store.load(weights, normalization).to(where)
    return fuse(model, predict.choose_dtype(precision, model, where)) if fused else model
