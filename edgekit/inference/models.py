"""The cache of loaded detectors. A weight file is loaded once, and again if it changes."""

import threading
from collections.abc import Callable, Hashable
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

import torch

from edgekit.classical import learned
from edgekit.inference.graphs import Replayed
from edgekit.inference.precision import Runner, choose_dtype
from edgekit.inference.taping import Taped
from edgekit.network import store
from edgekit.network.detail import check_detail
from edgekit.network.fused import FusedNBED
from edgekit.ops import runtime
from edgekit.ops.pixels import BatchDetector
from edgekit.system.files import PathLike, version

Loaded = TypeVar("Loaded")
#: What the layers of a small network, and of pb-lite, make for each pixel.
_NETWORK_VALUES = 80
_COMBINER_BYTES = 300
_loading = threading.RLock()


@lru_cache(maxsize=16)
def _load_version(loader: Callable[..., Any], path: Path, _: Hashable, *settings: Hashable) -> Any:
    with torch.inference_mode(False), torch.no_grad():
        return loader(path, *settings)


def _cached(loader: Callable[..., Loaded], path: Path, *settings: Hashable) -> Loaded:
    with _loading:
        return _load_version(loader, path, version(path), *settings)


def _load_fused(
    path: Path, device: torch.device, precision: str, normalization: str | None
) -> FusedNBED:
    model = store.load_every_detail(path, normalization).to(device)
    return FusedNBED(model, choose_dtype(precision, model, device, path))


def _load_network(path: Path, detail: float, *settings: Hashable) -> BatchDetector:
    fused = _cached(_load_fused, path, *settings)
    check_detail(detail, fused.config.planes, path)
    if fused.config.planes > 1:
        fused = fused.at_detail(detail)
    runner = Runner(fused, fused.dtype)
    # Backbones and the paper's decoder need torch between the kernels, or too much memory.
    is_small = fused.config.decoder == "light" and not fused.config.backbone
    if not is_small:
        return Replayed(runner)
    value_bytes = 4 if runtime.on_cpu(fused.device) else fused.dtype.itemsize
    return Replayed(Taped(runner, _NETWORK_VALUES * value_bytes))


def _load_combiner(path: Path, device: torch.device) -> BatchDetector:
    model = learned.load(path).requires_grad_(False).to(device)
    return Replayed(Taped(model.boundaries, _COMBINER_BYTES))


def network(
    weights: PathLike,
    detail: float,
    device: torch.device,
    precision: str,
    normalization: str | None,
) -> BatchDetector:
    """NBED's fused form."""
    return _cached(_load_network, store.locate(weights), detail, device, precision, normalization)


def combiner(weights: PathLike | None, device: torch.device) -> BatchDetector:
    """Learned pb-lite, before thinning."""
    return _cached(_load_combiner, learned.locate(weights), device)
