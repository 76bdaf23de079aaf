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
from edgekit.network.config import CONFIGS, NORMALIZATIONS
from edgekit.network.detail import DEFAULT_DETAIL, at_detail, check_detail
from edgekit.network.foreign import read_official
from edgekit.network.heads import PlainHead
from edgekit.network.model import NBED
from edgekit.network.validation import check_shapes, read_config
from edgekit.system.errors import InputError
from edgekit.system.files import PathLike

SHIPPED_NAMES = ("fast", "accurate", "best")


def save(model: NBED, path: PathLike, **card: Any) -> None:
    write_weights(path, "NBED", trained_state(model), config=asdict(model.config), **card)


def locate(weights: PathLike) -> Path:
    if weights in SHIPPED_NAMES:
        return SHIPPED / f"{weights}.safetensors"
    if not Path(weights).is_file():
        raise FileNotFoundError(
            f"{weights}: no such file; weights are 'fast', 'accurate', 'best', or the path of an "
            "edgekit weight file or an official NBED checkpoint"
        )
    return Path(weights)


def is_shipped(weights: PathLike) -> bool:
    return weights in SHIPPED_NAMES or Path(weights).parent == SHIPPED


def load_every_detail(weights: PathLike, normalization: str | None = None) -> NBED:
    """The model as it was saved, with a plane for each level of detail that it has."""
    path = locate(weights)
    if normalization not in (None, *NORMALIZATIONS):
        raise InputError(
            f"expected a normalization in {list(NORMALIZATIONS)}, got {normalization!r}"
        )
    if path.suffix.lower() == ".safetensors":
        state, card = read_weights(path, "NBED")
        config = read_config(card.get("config"), path)
        check_shapes(config, state, path)
    else:
        state = read_official(path)
        config = CONFIGS["paper"]
    with building():
        model = NBED(replace(config, normalization=normalization or config.normalization)).float()
    restore(model, state, path, "NBED")
    return model.eval()


def load(
    weights: PathLike, normalization: str | None = None, detail: float = DEFAULT_DETAIL
) -> NBED:
    """The model with one plane."""
    model = load_every_detail(weights, normalization)
    check_detail(detail, model.config.planes, weights)
    if model.config.planes > 1:
        assert isinstance(model.head, PlainHead)
        with building():
            model.head = at_detail(model.head, detail)
        model.config = replace(model.config, planes=1)
    return model
