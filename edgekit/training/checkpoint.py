"""Training checkpoints: all that a run needs to go on, and how older formats are read."""

import io
import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from edgekit.classical.learned import LearnedPb
from edgekit.io.weightfile import building
from edgekit.network.config import Config
from edgekit.network.model import NBED
from edgekit.system.errors import InputError
from edgekit.system.files import atomic
from edgekit.training.recipes import Recipe
from edgekit.training.settings import recipe_from

FORMAT_VERSION = 3
CHECKPOINT = "checkpoint.pt"


@dataclass(frozen=True)
class Origin:
    """What a run was asked for. Formats 1 and 2 stored the two digests alone, and leave None."""

    #: The digest of the images and their labels.
    data: str
    #: The digest of the teacher's weights, which names the folder of its maps.
    teacher: str | None
    #: The name of a teacher that edgekit ships; empty for any other.
    teacher_name: str | None = None
    #: Empty if the run was given a `Recipe`.
    preset: str | None = None
    #: The recipe's fields that the command set.
    options: tuple[str, ...] = ()
    label_kind: str | None = None


@dataclass(frozen=True)
class Checkpoint:
    recipe: Recipe
    origin: Origin
    #: NBED's architecture; None for pb-lite.
    config: dict[str, Any] | None
    model: dict[str, Tensor]
    optimizers: list[dict[str, Any]]
    step: int
    seconds: float

    def blank_model(self) -> NBED | LearnedPb:
        """The stored architecture, which owes nothing to the weights that the run started from."""
        with building():
            return LearnedPb() if self.config is None else NBED(Config.from_dict(self.config))


def save_checkpoint(path: Path, checkpoint: Checkpoint) -> None:
    contents = {
        "edgekit_checkpoint": FORMAT_VERSION,
        **vars(checkpoint),
        "recipe": asdict(checkpoint.recipe),
        "origin": asdict(checkpoint.origin),
    }
    # Given the file itself, torch would report a full disk as an internal error.
    buffer = io.BytesIO()
    torch.save(contents, buffer)
    with atomic(path) as scratch, scratch.open("wb") as file:
        file.write(buffer.getbuffer())
        file.flush()
        os.fsync(file.fileno())


def _parse(contents: dict[str, Any], version: int) -> Checkpoint:
    if version < 3:
        recipe = contents.pop("identity")
        origin = {"data": recipe.pop("data"), "teacher": recipe.pop("teacher")}
    else:
        recipe = contents.pop("recipe")
        origin = contents.pop("origin")
    return Checkpoint(recipe_from(recipe), Origin(**origin), **contents)


def load_checkpoint(path: Path) -> Checkpoint:
    try:
        contents = torch.load(path, map_location="cpu", weights_only=True)
        version = contents.pop("edgekit_checkpoint")
        if version <= FORMAT_VERSION:
            return _parse(contents, version)
    except Exception as error:  # The unpickler raises all kinds on damaged files.
        raise InputError(f"{path} is damaged, or is not an edgekit training checkpoint") from error
    raise InputError(f"{path} has checkpoint format {version}; upgrade edgekit to open it")
