"""The weight file: safetensors, with a versioned description of what the tensors are."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn

from edgekit.system.errors import InputError
from edgekit.system.files import PathLike, atomic

FORMAT_VERSION = 1
KINDS = {"NBED": "an NBED", "pb-lite": "a pb-lite", "run": "this run's"}
SHIPPED = Path(__file__).parents[1] / "weights"
_building = threading.RLock()


def write_weights(path: PathLike, kind: str, tensors: dict[str, Tensor], **card: Any) -> None:
    """Write the weights of a detector of this `kind`. The card's fields are stored as JSON."""
    card = {"format": FORMAT_VERSION, "kind": kind, **card}
    tensors = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    with atomic(path) as scratch:
        scratch.write_bytes(save(tensors, {"edgekit": json.dumps(card)}))


def read_weights(path: PathLike, kind: str) -> tuple[dict[str, Tensor], dict[str, Any]]:
    """The tensors and the card."""
    try:
        with safe_open(path, "pt") as file:
            card = json.loads(file.metadata()["edgekit"])
            version, found = int(card["format"]), card["kind"]
            # A copy, since the tensors would otherwise change with the file that they map.
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"{path} is not {KINDS[kind]} checkpoint of edgekit's, or is damaged"
        ) from error
    if version > FORMAT_VERSION:
        raise InputError(f"{path} has weight format {version}; upgrade edgekit to open it")
    if found != kind:
        raise InputError(f"{path} holds weights for {found}, not for {kind}")
    return tensors, card


@contextmanager
def building(seed: int = 0) -> Iterator[None]:
    """Make ordinary, seeded modules on the CPU, and leave torch's random stream as it was."""
    with (
        _building,
        torch.random.fork_rng(devices=[]),
        torch.inference_mode(False),
        torch.device("cpu"),
    ):
        torch.default_generator.manual_seed(seed)
        yield


def trained_state(model: nn.Module) -> dict[str, Tensor]:
    """A model's tensors, without those of a frozen backbone."""
    return {key: value for key, value in model.state_dict().items() if ".backbone." not in key}


def restore(model: nn.Module, state: dict[str, Tensor], path: PathLike, kind: str) -> None:
    """Load all of `trained_state` or nothing."""
    ours = trained_state(model)
    misfits = [
        key
        for key in {**ours, **state}
        if key not in ours or getattr(state.get(key), "shape", None) != ours[key].shape
    ]
    if misfits:
        raise InputError(
            f"{path} is not {KINDS[kind]} checkpoint: {len(misfits)} tensors are "
            f"missing, unknown or of the wrong shape, the first being {misfits[0]}"
        )
    if not all(tensor.isfinite().all() for tensor in state.values()):
        raise InputError(f"{path} holds NaN or infinite weights")
    model.load_state_dict(state, strict=False)
