"""Learned pb-lite: a small function of the cues, shared by the orientations, coarse to fine.

Each level of a pyramid combines its cues with what the coarser level found, smooths the result
along and across each orientation, and hands it down. The finest level gives each orientation a
score, and the best one is the pixel's.
"""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from edgekit.classical import clusters, cues
from edgekit.classical.cues import ORIENTATIONS
from edgekit.io.weightfile import SHIPPED, building, read_weights, restore, write_weights
from edgekit.ops.combine import combine
from edgekit.ops.correlate import correlate
from edgekit.ops.cues import TEXTON_FEATURES, texton_features
from edgekit.ops.planes import strongest
from edgekit.system.files import PathLike


class LevelShape(NamedTuple):
    #: Of its discs. A level without any has only the derivatives.
    radii: tuple[int, ...]
    hidden: int
    #: The planes that it hands down.
    outputs: int


#: For strides 1, 2, 4 and 8.
LEVELS = (
    LevelShape(radii=(), hidden=8, outputs=1),
    LevelShape(radii=(3, 6), hidden=16, outputs=4),
    LevelShape(radii=(3, 7), hidden=16, outputs=6),
    LevelShape(radii=(3, 7), hidden=16, outputs=4),
)
#: A level's smoothing filters are mixtures of blobs at these distances along and across an edge.
_ALONG = (0, 1.5, 3)
_ACROSS = (0, 1, 2, 3)
_FILTER_SIDE = 7


def _bumps() -> Tensor:
    """blobs × orientations × side × side."""
    y, x = np.mgrid[:_FILTER_SIDE, :_FILTER_SIDE] - _FILTER_SIDE // 2
    angles = np.pi * np.arange(ORIENTATIONS)[:, None, None] / ORIENTATIONS
    along = abs(x * np.cos(angles) + y * np.sin(angles))
    across = abs(y * np.cos(angles) - x * np.sin(angles))
    bumps = np.stack(
        [np.exp(-((along - a) ** 2) - 2 * (across - c) ** 2) for a in _ALONG for c in _ACROSS]
    )
    return torch.tensor(bumps / bumps.sum((2, 3), keepdims=True), dtype=torch.float32)


class Level(nn.Module):
    dictionary: Tensor
    steering: Tensor
    bumps: Tensor

    def __init__(self, shape: LevelShape, handed: int) -> None:
        super().__init__()
        self.radii = shape.radii
        inputs = cues.FILTERS + 4 * len(shape.radii) + handed
        # Each cue comes with its mean over the orientations, which tells a contour from clutter.
        self.first = nn.Linear(2 * inputs, shape.hidden)
        self.second = nn.Linear(shape.hidden, shape.outputs)
        self.register_buffer("steering", cues.steering(), persistent=False)
        if shape.radii:
            self.register_buffer("dictionary", torch.zeros(cues.BINS, len(TEXTON_FEATURES)))
            self.register_buffer("bumps", _bumps(), persistent=False)
            profile = 0.2 * torch.randn(shape.outputs, len(self.bumps))
            profile[:, :: len(_ACROSS)] += 0.5
            self.profile = nn.Parameter(profile)

    def forward(
        self, planes: Tensor, derivatives: Tensor, finer: Tensor | None, coarse: Tensor | None
    ) -> Tensor:
        """B×outputs×orientations×H×W."""
        distances = None if finer is None else cues.chi2(planes, finer, self.dictionary, self.radii)
        weights = [self.first.weight, self.first.bias, self.second.weight, self.second.bias]
        found = combine(derivatives, self.steering, distances, coarse, weights)
        if finer is None:
            return found
        taps = (self.profile[..., None, None, None] * self.bumps).sum(1)
        return correlate(found.flatten(1, 2), taps.flatten(0, 1), None).view(found.shape)


class LearnedPb(nn.Module):
    opponent: Tensor

    def __init__(self) -> None:
        super().__init__()
        handed = [shape.outputs for shape in LEVELS[1:]] + [0]
        self.levels = nn.ModuleList(map(Level, LEVELS, handed))
        self.register_buffer("opponent", torch.tensor(cues.OPPONENT), persistent=False)

    def fit_textons(self, images: Tensor) -> None:
        planes = cues.pyramid(images, self.opponent, len(LEVELS))
        for level, finer in zip(self.levels[1:], planes, strict=False):
            points = texton_features(cues.derivatives(finer))
            level.get_buffer("dictionary").copy_(clusters.fit(points, cues.BINS, 2**16, 50))

    def _oriented_logits(self, images: Tensor) -> Tensor:
        """B×orientations×H×W, with the padding that the levels need."""
        with torch.autocast(images.device.type, enabled=False):
            planes = cues.pyramid(images, self.opponent, len(LEVELS))
            derivatives = [cues.derivatives(level) for level in planes]
            found: Any = None
            for i in reversed(range(len(LEVELS))):
                finer = derivatives[i - 1] if i else None
                found = self.levels[i](planes[i], derivatives[i], finer, found)
        return found[:, 0]

    def logits(self, images: Tensor) -> Tensor:
        """B×1×H×W, for B×3×H×W images, uint8 or in [0, 1]."""
        height, width = images.shape[2:]
        return self._oriented_logits(images).amax(1, keepdim=True)[..., :height, :width]

    def boundaries(self, pixels: Tensor) -> Tensor:
        return strongest(self._oriented_logits(pixels), *pixels.shape[2:])


def save(model: LearnedPb, path: PathLike, **card: Any) -> None:
    write_weights(path, "pb-lite", model.state_dict(), **card)


def load(path: PathLike) -> LearnedPb:
    with building():
        model = LearnedPb().float()
        restore(model, read_weights(path, "pb-lite")[0], path, "pb-lite")
    return model


def locate(weights: PathLike | None) -> Path:
    return SHIPPED / "pblite.safetensors" if weights is None else Path(weights)
