"""Labelling images with a teacher's maps, once, for distillation."""

from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
import torch

from edgekit.inference.inputs import maps_in_groups
from edgekit.inference.precision import choose_dtype
from edgekit.inference.sizes import averaged
from edgekit.io.images import read_picture
from edgekit.network import store
from edgekit.network.fused import FusedNBED
from edgekit.ops.pixels import BatchDetector
from edgekit.system.errors import InputError
from edgekit.system.files import PathLike, atomic, digest
from edgekit.system.progress import track
from edgekit.training.data import Example
from edgekit.training.losses import graded_target
from edgekit.training.ranks import Ranks


def _teacher(weights: PathLike, details: bool, device: torch.device) -> BatchDetector:
    """From pixels to B×planes×H×W maps."""
    model = store.load_every_detail(weights) if details else store.load(weights)
    if details and model.config.planes == 1:
        raise InputError(f"{weights} has one level of detail, so it cannot teach three")
    model.config = replace(model.config, sharpness=0)  # A student sharpens its own maps.
    return FusedNBED(model, choose_dtype("auto", model.to(device), device, weights))


def _label(detector: BatchDetector, due: list[tuple[Path, Path]], ranks: Ranks) -> None:
    """Write each image's map to the path beside it."""
    images, paths = zip(*due, strict=True)
    maps = chain.from_iterable(maps_in_groups(detector, map(read_picture, images), ranks.device))
    shown = track(paths, "labelling with the teacher") if ranks.first else paths
    for path, planes in zip(shown, maps, strict=True):
        with atomic(path) as scratch:
            np.save(scratch, graded_target(torch.from_numpy(planes).squeeze(0)).half().numpy())


def teach(
    examples: list[Example],
    teacher: PathLike,
    scales: tuple[float, ...],
    folder: Path,
    ranks: Ranks,
    details: bool = False,
) -> None:
    """Give each example the teacher's map. Maps are kept in `folder` by content, and reused."""
    suffix = "" if scales == (1,) else "".join(f"@{scale:g}" for scale in scales)
    mine = examples[ranks.rank :: ranks.count]
    for example in examples:
        example.taught = folder / f"{digest(example.image)}{suffix}.npy"
    due = [(e.image, e.taught) for e in mine if e.taught and not e.taught.exists()]
    if due:
        detector = partial(averaged, _teacher(teacher, details, ranks.device), scales=scales)
        _label(detector, due, ranks)
    ranks.mean(0)  # All maps are there before any process goes on.
