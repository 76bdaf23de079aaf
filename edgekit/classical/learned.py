"""Learned pb-lite: a small function of the cues, shared by the orientations, coarse to fine.

Each level of a pyramid combines its cues with what the coarser level found, smooths the result
along and across each orientation, and hands it down. The finest level gives each orientation a
score, and the best one is the pixel's.
"""

from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from edgekit.classical import clusters, cues
from edgekit.classical.cues import ORIENTATIONS
from edgekit.io.weightfile import SHIPPED, building, read_weights, restore, write_weights
from edgekit.ops.combine import combine
from edgekit.ops.pixels import to_float
from edgekit.system.files import PathLike

#: For strides 1, 2, 4 and 8: the radii of the discs, the hidden units, and the planes handed down.
LEVELS = (((), 8, 1), ((3, 6), 16, 4), ((3, 7), 16, 6), ((3, 7), 16, 4))
_ALONG, _ACROSS, _SIDE = (0, 1.5, 3), (0, 1, 2, 3), 7


def _bumps() -> Tensor:
    """orientations × bumps × side²: blobs at fixed distances along and across an edge."""
    y, x = (np.mgrid[:_SIDE, :_SIDE] - _SIDE // 2).reshape(2, -1)
    angles = np.pi * np.arange(ORIENTATIONS)[:, None] / ORIENTATIONS
    along, across = (
        abs(x * np.cos(angles) + y * np.sin(angles)),
        abs(y * np.cos(angles) - x * np.sin(angles)),
    )
    bumps = np.stack(
        [np.exp(-((along - a) ** 2) - 2 * (across - c) ** 2) for a in _ALONG for c in _ACROSS],
        axis=1,
    )
    return torch.tensor(bumps / bumps.sum(2, keepdims=True), dtype=torch.float32)


class Level(nn.Module):
    dictionary: Tensor
    steering: Tensor
    bumps: Tensor

    def __init__(self, radii: tuple[int, ...], hidden: int, outputs: int, handed: int) -> None:
        super().__init__()
        self.radii = radii
        inputs = cues.FILTERS + 4 * len(radii) + handed
        # Each cue comes with its mean over the orientations, which tells a contour from clutter.
        self.first, self.second = nn.Linear(2 * inputs, hidden), nn.Linear(hidden, outputs)
        self.register_buffer("steering", cues.steering(), persistent=False)
        if radii:
            self.register_buffer("dictionary", torch.zeros(cues.BINS, cues.TEXTON_FEATURES))
            self.register_buffer("bumps", _bumps(), persistent=False)
            profile = 0.2 * torch.randn(outputs, self.bumps.shape[1])
            profile[:, :: len(_ACROSS)] += 0.5
            self.profile = nn.Parameter(profile)

    def forward(
        self, planes: Tensor, derivatives: Tensor, finer: Tensor | None, coarse: Tensor | None
    ) -> Tensor:
        """B×outputs×orientations×H×W."""
        distances = None
        if finer is not None:
            distances = cues.chi2(planes, cues.texton_features(finer), self.dictionary, self.radii)
        weights = self.first.weight, self.first.bias, self.second.weight, self.second.bias
        found = combine(derivatives, self.steering, distances, coarse, list(weights))
        if finer is None:
            return found
        kernels = torch.einsum("cb,obs->cos", self.profile, self.bumps).reshape(-1, 1, _SIDE, _SIDE)
        padded = F.pad(found.flatten(1, 2), [_SIDE // 2] * 4, "replicate")
        return F.conv2d(padded, kernels, groups=len(kernels)).unflatten(1, found.shape[1:3])


class LearnedPb(nn.Module):
    opponent: Tensor

    def __init__(self) -> None:
        super().__init__()
        handed = [outputs for _, _, outputs in LEVELS[1:]] + [0]
        self.levels = nn.ModuleList(
            Level(*level, n) for level, n in zip(LEVELS, handed, strict=True)
        )
        self.register_buffer("opponent", torch.tensor(cues.OPPONENT), persistent=False)

    def _pyramid(self, images: Tensor) -> tuple[list[Tensor], list[Tensor]]:
        planes = cues.pyramid(torch.einsum("oc,bchw->bohw", self.opponent, images), len(LEVELS))
        return planes, [cues.derivatives(level) for level in planes]

    def fit_textons(self, images: Tensor) -> None:
        for level, finer in zip(self.levels[1:], self._pyramid(images)[1], strict=False):
            points = cues.texton_features(finer).transpose(0, 1).flatten(1)
            level.get_buffer("dictionary").copy_(clusters.fit(points, cues.BINS, 2**16, 50))

    def logits(self, images: Tensor) -> Tensor:
        """B×1×H×W, for B×3×H×W images in [0, 1]."""
        with torch.autocast(images.device.type, enabled=False):
            planes, derivatives = self._pyramid(images)
            found: Any = None
            for i in reversed(range(len(LEVELS))):
                found = self.levels[i](
                    planes[i], derivatives[i], derivatives[i - 1] if i else None, found
                )
        return found.amax(2)[..., : images.shape[2], : images.shape[3]]

    def boundaries(self, pixels: Tensor) -> Tensor:
        return self.logits(to_float(pixels))[:, 0].sigmoid()


def save(model: LearnedPb, path: PathLike, **card: Any) -> None:
    write_weights(path, "pb-lite", model.state_dict(), **card)


def load(path: PathLike) -> LearnedPb:
    with building():
        model = LearnedPb().float()
        restore(model, read_weights(path, "pb-lite")[0], path, "pb-lite")
    return model


def locate(weights: PathLike | None) -> Path:
    return SHIPPED / "pblite.safetensors" if weights is None else Path(weights)
