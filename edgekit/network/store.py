"""Saving and loading NBED."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from edgekit.io.weightfile import (
    SHIPPED,
    building,
    read_weights,
    restore,
    trained_state,
    write_weights,
)
from edgekit.network.config import CONFIGS, NORMALIZATIONS, Config
from edgekit.network.foreign import read_official
from edgekit.network.model import NBED
from edgekit.system.errors import InputError
from edgekit.system.files import PathLike

SHIPPED_NAMES = ("fast", "accurate")


def save(model: NBED, path: PathLike, **card: Any) -> None:
    write_weights(path, "NBED", trained_state(model), config=asdict(model.config), **card)


def locate(weights: PathLike) -> Path:
    if weights in SHIPPED_NAMES:
        return SHIPPED / f"{weights}.safetensors"
    if not Path(weights).is_file():
        raise FileNotFoundError(
            f"{weights}: no such file; weights are 'fast', 'accurate', or the path of an edgekit "
            "weight file or an official NBED checkpoint"
        )
    return Path(weights)


def load(weights: PathLike, normalization: str | None = None) -> NBED:
    path = locate(weights)
    if normalization not in (None, *NORMALIZATIONS):
        raise InputError(
            f"expected a normalization in {list(NORMALIZATIONS)}, got {normalization!r}"
        )
    if path.suffix.lower() == ".safetensors":
        state, card = read_weights(path, "NBED")
        config = Config.from_dict(card["config"])
    else:
        state, config = read_official(path), CONFIGS["paper"]
    with building():
        model = NBED(replace(config, normalization=normalization or config.normalization)).float()
    restore(model, state, path, "NBED")
    return model.eval()
