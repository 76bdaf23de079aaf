"""Classic pb-lite: mean texture gradient × mean brightness gradient × Canny."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from edgekit.classical import clusters
from edgekit.classical.baselines import canny_of_grey
from edgekit.classical.filters import filter_bank, gradient, grey
from edgekit.ops import halfdisc_chi2
from edgekit.ops.halfdisc import check_discs, masks
from edgekit.ops.pixels import to_float
from edgekit.system.checks import check_count

FILTER_SIGMAS = (1.0, 2.0)
FILTER_ORIENTATIONS = 16


@dataclass(frozen=True)
class Options:
    bins: int = 32
    textons: int = 64
    radii: Sequence[int] = (5, 10, 20)
    orientations: int = 8
    #: Multiply in the gradient of this many colour clusters.
    colors: int | None = None
    #: Multiply in the mean of the gradients of R, G and B.
    separate_rgb: bool = False

    def __post_init__(self) -> None:
        check_count("bins", self.bins, 256)
        check_count("textons", self.textons, 256)
        check_count("colors", 1 if self.colors is None else self.colors, 256)
        check_discs(self.radii, self.orientations)


@dataclass(frozen=True)
class Stages:
    """Every step of classic pb-lite on one image."""

    #: scales × orientations × side × side.
    filter_bank: np.ndarray
    #: For each radius, orientations × 2 halves × side × side.
    masks: list[np.ndarray]
    textons: np.ndarray
    #: The mean χ² of `texture`, `brightness` and, if asked for, `color` and `rgb`.
    gradients: dict[str, np.ndarray]
    canny: np.ndarray
    result: np.ndarray


def texton_map(levels: Tensor, textons: int) -> Tensor:
    """Cluster an H×W image's responses to the filter bank.

    At each scale the 16 responses are cos θ·dx + sin θ·dy, and so lie as far apart as the pairs
    (dx, dy) do, times √8. Clustering four numbers a pixel is therefore clustering all 32.
    """
    responses = [slope for sigma in FILTER_SIGMAS for slope in gradient(levels, sigma)]
    return clusters.label(torch.stack(responses), textons)


class _Planes(NamedTuple):
    textons: Tensor
    gradients: dict[str, Tensor]
    canny: Tensor
    result: Tensor


def _run(pixels: Tensor, options: Options) -> _Planes:
    """For 1×3×H×W pixels."""

    def mean_chi2(labels: Tensor, bins: int) -> Tensor:
        discs = options.radii, options.orientations
        return halfdisc_chi2(labels, bins, *discs, reduce="mean", check_labels=False).mean(0)

    def of_levels(planes: Tensor) -> Tensor:
        return mean_chi2((planes * options.bins).clamp_(max=options.bins - 1).byte(), options.bins)

    levels = grey(pixels)
    textons = texton_map(levels[0], options.textons)
    gradients = {
        "texture": mean_chi2(textons[None], options.textons),
        "brightness": of_levels(levels),
    }
    if options.colors:
        labels = clusters.label(to_float(pixels[0]), options.colors)
        gradients["color"] = mean_chi2(labels[None], options.colors)
    if options.separate_rgb:
        gradients["rgb"] = of_levels(to_float(pixels[0]))
    canny = canny_of_grey(levels)[0]
    result = canny.clone()
    for plane in gradients.values():
        result *= plane
    # Canny's peak is 1 unless the image is all but flat.
    result.div_(result.max().clamp(min=1e-30)).mul_(canny.max())
    return _Planes(textons, gradients, canny, result)


def predict(options: Options, pixels: Tensor) -> Tensor:
    return torch.stack([_run(image, options).result for image in pixels.split(1)])


def stages(options: Options, pixels: Tensor) -> Stages:
    textons, gradients, canny, result = _run(pixels, options)
    return Stages(
        filter_bank(FILTER_SIGMAS, FILTER_ORIENTATIONS),
        [masks(radius, options.orientations) for radius in options.radii],
        textons.cpu().numpy(),
        {name: plane.cpu().numpy() for name, plane in gradients.items()},
        canny.cpu().numpy(),
        result.cpu().numpy(),
    )
