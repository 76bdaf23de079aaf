"""The weight file: safetensors, with a versioned card that says what the tensors are.

The metadata's `edgekit` entry holds the card, as JSON. From format 2 on, its `sha256` entry holds
a digest of the card and the tensors.
"""

import hashlib
import json
import os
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

FORMAT_VERSION = 2
SHIPPED = Path(__file__).parents[1] / "weights"
#: Trained weights never end in this many zero bytes, but a copy that stopped early does.
_BLANK_TAIL = 512
_building = threading.RLock()


class Borrowed(nn.Module):
    """A frozen module that fetches its own weights, so that files leave them out."""


def _digest(card: str, tensors: dict[str, Tensor]) -> str:
    total = hashlib.sha256(card.encode())
    for name, tensor in sorted(tensors.items()):
        total.update(f"{name} {tensor.dtype} {list(tensor.shape)}".encode())
        if tensor.numel():
            total.update(tensor.reshape(-1).view(torch.uint8).numpy().data)
    return total.hexdigest()


def write_weights(path: PathLike, kind: str, tensors: dict[str, Tensor], **card: Any) -> None:
    """Write the weights of a detector of this `kind`. The card's fields are stored as JSON."""
    text = json.dumps({"format": FORMAT_VERSION, "kind": kind, **card})
    tensors = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    with atomic(path) as scratch:
        scratch.write_bytes(save(tensors, {"edgekit": text, "sha256": _digest(text, tensors)}))


def _ends_blank(path: PathLike) -> bool:
    with open(path, "rb") as file:
        file.seek(max(os.path.getsize(path) - _BLANK_TAIL, 0))
        return not any(file.read())


def read_weights(path: PathLike, kind: str) -> tuple[dict[str, Tensor], dict[str, Any]]:
    """The tensors and the card."""
    try:
        with safe_open(path, "pt") as file:
            metadata = file.metadata()
            card = json.loads(metadata["edgekit"])
            is_newer = card["format"] > FORMAT_VERSION
            found = card["kind"]
            # A copy, since the tensors would otherwise change with the file that they map.
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
    except (SafetensorError, KeyError, TypeError, ValueError, RecursionError) as error:
        raise InputError(f"{path} is not an edgekit weight file, or is damaged") from error
    if is_newer:
        raise InputError(f"{path} has weight format {card['format']}; upgrade edgekit to open it")
    if "sha256" in metadata or card["format"] != 1:
        if metadata.get("sha256") != _digest(metadata["edgekit"], tensors):
            raise InputError(f"{path} is damaged: it does not match its digest. Copy it again")
    elif _ends_blank(path):
        raise InputError(f"{path} is damaged: it ends in zeros. Copy it again")
    if found != kind:
        raise InputError(f"{path} holds weights for {found}, not for {kind}")
    return tensors, card


def _unlock_in_child() -> None:
    """The thread that held the lock at a fork does not exist in the child."""
    global _building
    _building = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_unlock_in_child)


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
    """A model's tensors, without those of its `Borrowed` parts."""
    borrowed = tuple(
        f"{name}." for name, module in model.named_modules() if isinstance(module, Borrowed)
    )
    return {key: value for key, value in model.state_dict().items() if not key.startswith(borrowed)}


def restore(model: nn.Module, state: dict[str, Tensor], path: PathLike, kind: str) -> None:
    """Load all of `trained_state` or nothing. `path` and `kind` are for the messages."""
    ours = trained_state(model)
    misfits = [
        key
        for key in {**ours, **state}
        if key not in ours or getattr(state.get(key), "shape", None) != ours[key].shape
    ]
    if misfits:
        raise InputError(
            f"{path} does not hold weights for {kind}: {len(misfits)} tensors are "
            f"missing, unknown or of the wrong shape, the first being {misfits[0]}"
        )
    if not all(tensor.double().isfinite().all() for tensor in state.values()):
        raise InputError(f"{path} holds NaN or infinite weights")
    model.load_state_dict(state, strict=False)
