"""Training checkpoints: all that a run needs to go on."""

import os
from pathlib import Path
from typing import Any

import torch

from edgekit.system.errors import InputError
from edgekit.system.files import atomic

FORMAT_VERSION = 2


def save_checkpoint(path: Path, contents: dict[str, Any]) -> None:
    with atomic(path) as scratch, scratch.open("wb") as file:
        torch.save({"edgekit_checkpoint": FORMAT_VERSION, **contents}, file)
        file.flush()
        os.fsync(file.fileno())


def load_checkpoint(path: Path) -> dict[str, Any]:
    try:
        contents = torch.load(path, map_location="cpu", weights_only=True)
        version = contents["edgekit_checkpoint"]
    except Exception as error:  # The unpickler raises all kinds on damaged files.
        raise InputError(f"{path} is damaged, or is not an edgekit training checkpoint") from error
    if version > FORMAT_VERSION:
        raise InputError(f"{path} has checkpoint format {version}; upgrade edgekit to open it")
    if version == 1:
        contents["identity"] |= {"dropout": 0.0, "teacher_scales": (1,)}
    return contents
