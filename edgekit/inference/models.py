"""The cache of loaded detectors. A weight file is loaded once, and again if it changes."""

import threading
from collections.abc import Callable, Hashable
from functools import lru_cache
from pathlib import Path

import torch

from edgekit.classical import learned
from edgekit.inference.graphs import Replayed
from edgekit.inference.precision import Runner, choose_dtype
from edgekit.network import store
from edgekit.network.fusion import fuse
from edgekit.ops.pixels import BatchDetector
from edgekit.system.files import PathLike, version

Loader = Callable[..., BatchDetector]
_loading = threading.Lock()


@lru_cache(maxsize=8)
def _load_version(loader: Loader, path: Path, _: Hashable, *settings: Hashable) -> BatchDetector:
    with torch.inference_mode(False), torch.no_grad():
        return loader(path, *settings)


def _cached(loader: Loader, path: Path, *settings: Hashable) -> BatchDetector:
    with _loading:
        return _load_version(loader, path, version(path), *settings)


def _load_network(
    path: Path, device: torch.device, precision: str, normalization: str | None
) -> BatchDetector:
    model = store.load(path, normalization).to(device)
    dtype = choose_dtype(precision, model, device)
    return Replayed(Runner(fuse(model, dtype), dtype))


def _load_combiner(path: Path, device: torch.device) -> BatchDetector:
    return Replayed(learned.load(path).requires_grad_(False).to(device).boundaries)


def network(
    weights: PathLike, device: torch.device, precision: str, normalization: str | None
) -> BatchDetector:
    """NBED's fused form."""
    return _cached(_load_network, store.locate(weights), device, precision, normalization)


def combiner(weights: PathLike | None, device: torch.device) -> BatchDetector:
    """Learned pb-lite, before thinning."""
    return _cached(_load_combiner, learned.locate(weights), device)
