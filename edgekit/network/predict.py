"""Running NBED on pixels: its precision, the cache of loaded weights, tiles and scales."""

import threading
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Literal

import _edgekit
import torch
import torch.nn.functional as F
from torch import Tensor

from edgekit.files import PathLike, version
from edgekit.graphs import Replayed
from edgekit.inputs import BatchDetector, to_float
from edgekit.network import store
from edgekit.network.fusion import fuse
from edgekit.network.model import NBED
from edgekit.ops import edge_nms
from edgekit.tiling import tiled

Precision = Literal["auto", "float32", "bfloat16", "float16"]
_DTYPES = {"float32": torch.float32, "bfloat16": torch.bfloat16, "float16": torch.float16}
_LARGEST_SCALE = 4
_loading, _flags = threading.Lock(), threading.Lock()


class Runner:
    """A fused model as a function of pixels."""

    def __init__(self, model: NBED, dtype: torch.dtype = torch.float32) -> None:
        self.model, self.exact = model, dtype == torch.float32

    def __call__(self, pixels: Tensor) -> Tensor:
        if not (pixels.is_cuda and self.exact):
            return self.model(pixels)[:, 0]
        # By default cuDNN rounds float32 operands to 10 bits.
        with _flags:
            settings = torch.backends.cudnn.conv  # type: ignore[attr-defined]
            before, settings.fp32_precision = settings.fp32_precision, "ieee"
            try:
                return self.model(pixels)[:, 0]
            finally:
                settings.fp32_precision = before


def choose_dtype(precision: str, model: NBED, device: torch.device) -> torch.dtype:
    if precision in _DTYPES:
        return _DTYPES[precision]
    if precision != "auto":
        raise ValueError(f"expected a precision in {['auto', *_DTYPES]}, got {precision!r}")
    if device.type == "cuda":
        narrow = torch.cuda.get_device_capability(device)[0] >= 8
    else:  # On a CPU only a backbone has enough large products to gain.
        narrow = device.type == "cpu" and bool(model.config.backbone) and _edgekit.has_bfloat16()
    return torch.bfloat16 if narrow else torch.float32


@lru_cache(maxsize=8)
def _load(
    path: Path, _: object, device: torch.device, precision: str, normalization: str | None
) -> Replayed:
    with torch.inference_mode(False), torch.no_grad():
        model = store.load(path, normalization).to(device)
        dtype = choose_dtype(precision, model, device)
        return Replayed(Runner(fuse(model, dtype), dtype))


def runner(
    weights: PathLike,
    device: torch.device,
    precision: str = "auto",
    normalization: str | None = None,
) -> BatchDetector:
    """The fused model of a weight file. It is loaded once, and again if the file changes."""
    path = store.locate(weights)
    with _loading:
        return _load(path, version(path), device, precision, normalization)


def check_scales(scales: Sequence[float]) -> None:
    if (
        not isinstance(scales, Sequence)
        or not scales
        or not all(0 < s <= _LARGEST_SCALE for s in scales)
    ):
        raise ValueError(
            f"expected a list of scales above 0 and up to {_LARGEST_SCALE}, got {scales!r}"
        )


def _at_scale(network: BatchDetector, pixels: Tensor, scale: float) -> Tensor:
    if scale == 1:
        return tiled(network, pixels)

    def resized(x: Tensor, size: Sequence[int]) -> Tensor:
        return F.interpolate(x, size, mode="bilinear", antialias=True).clamp_(0, 1)

    size = pixels.shape[2:]
    edges = tiled(
        network, resized(to_float(pixels), [max(round(side * scale), 1) for side in size])
    )
    return resized(edges[:, None], size)[:, 0]


def predict(
    network: BatchDetector, pixels: Tensor, scales: Sequence[float] = (1,), thin: bool = False
) -> Tensor:
    edges = _at_scale(network, pixels, scales[0])
    for count, scale in enumerate(scales[1:], 2):
        edges.lerp_(_at_scale(network, pixels, scale), 1 / count)
    return edge_nms(edges) if thin else edges
