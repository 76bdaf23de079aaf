"""Windows that come with a frozen backbone's maps, which cost far more than the layers on them.

A view is one augmented copy of a whole image. The backbone sees each view once, and its maps are
kept on disk in 8 bits, named by the view's pixels.
"""

import hashlib
import math
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from safetensors import safe_open
from safetensors.torch import save_file
from torch import Tensor

from edgekit.inference.precision import fastest_dtype
from edgekit.network.backbone import STRIDE
from edgekit.network.fused import FusedNBED
from edgekit.network.model import NBED
from edgekit.system.files import atomic
from edgekit.system.progress import track
from edgekit.training.data import Example, Window, Windows
from edgekit.training.ranks import Ranks
from edgekit.training.recipes import Recipe


class View(NamedTuple):
    #: uint8, 3×H×W.
    pixels: Tensor
    #: float16, planes×H×W.
    target: Tensor
    maps: Path


def _store(maps: list[Tensor], path: Path) -> None:
    tensors = {}
    for level, values in enumerate(maps):
        values = values[0].permute(1, 2, 0).float().cpu()
        step = values.abs().amax((0, 1)).clamp(min=1e-6) / 127
        tensors[f"step{level}"] = step
        tensors[f"map{level}"] = (values / step).round_().to(torch.int8).contiguous()
    with atomic(path) as scratch:
        save_file(tensors, scratch)


def _crop(view: View, rows: range, columns: range) -> list[Tensor]:
    """The backbone's maps under a window, each C×H×W."""
    maps = []
    with safe_open(view.maps, "pt") as file:
        for level in range(len(file.keys()) // 2):
            stored = file.get_tensor(f"map{level}")
            stride = view.pixels.shape[1] // len(stored)
            part = stored[rows.start // stride : rows.stop // stride]
            part = part[:, columns.start // stride : columns.stop // stride]
            maps.append(part.float().mul_(file.get_tensor(f"step{level}")).permute(2, 0, 1))
    return maps


class ViewWindows(Windows):
    def __init__(self, examples: list[Example], recipe: Recipe, folder: Path) -> None:
        super().__init__(examples, recipe)
        self.folder = folder
        self.views = [
            [self._view(index, copy) for copy in range(recipe.views)]
            for index in range(len(examples))
        ]
        drawings = math.ceil(2 * recipe.augmentation.synthetic * len(examples) * recipe.views)
        self.drawings = [self._view(None, copy) for copy in range(drawings)]
        self._cache.clear()

    def _view(self, index: int | None, copy: int) -> View:
        plan = self.recipe.augmentation
        if index is not None:
            scale = plan.scales[copy % len(plan.scales)]
            sides = np.maximum(scale * np.array(self._load(index).image.shape[:2]), plan.window)
            height, width = (STRIDE * math.ceil(side / STRIDE) for side in sides)
            # The first copy keeps the photo's own look.
            degrade = plan.degrade and copy > 0
            plan = replace(plan, window=(height, width), scales=(scale,), degrade=degrade)
        # Without the run's seed, so that runs can share their folder of maps.
        rng = np.random.default_rng((3, 0 if index is None else index + 1, copy))
        image, target = self._window(index, plan, rng)
        pixels = (image * 255).round().byte().contiguous()
        name = hashlib.sha256(pixels.numpy().data).hexdigest()[:24]
        return View(pixels, target.half(), self.folder / f"{name}.safetensors")

    def look(self, model: NBED, ranks: Ranks) -> None:
        """Store the backbone's maps of every view that has none yet, in the fastest precision."""
        every = [view for copies in (*self.views, self.drawings) for view in copies]
        due = [view for view in every[ranks.rank :: ranks.count] if not view.maps.exists()]
        if due:
            fused = FusedNBED(model.to(ranks.device), fastest_dtype(ranks.device))
        for view in track(due, "running the backbone") if ranks.first else due:
            with torch.no_grad():
                _store(fused.frozen_features(view.pixels[None].to(ranks.device)), view.maps)
        ranks.mean(0)  # All maps are there before any process goes on.

    def __getitem__(self, number: int) -> Window:
        plan = self.recipe.augmentation
        rng = np.random.default_rng((self.recipe.seed, 1, number))
        drawn = rng.random() < plan.synthetic
        choices = self.drawings if drawn else self.views[self._example_at(number)]
        view = choices[rng.integers(len(choices))]
        spans = []
        for side, size in zip(view.pixels.shape[1:], plan.window, strict=True):
            # Drawn past the ends and clipped, or the borders would seldom be seen.
            drawn_start = int(rng.integers(-size // 4, side - size * 3 // 4))
            start = STRIDE * round(min(max(drawn_start, 0), side - size) / STRIDE)
            spans.append(range(start, start + size))
        rows, columns = spans
        window = np.s_[:, rows.start : rows.stop, columns.start : columns.stop]
        return view.pixels[window] / 255, view.target[window].float(), *_crop(view, rows, columns)
