"""Watching a detector run on a small image, to learn its memory, range and rounding error.

Both watchers are modes of the calling thread, and touch none of torch's global state.
"""

import weakref
from collections.abc import Callable, Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.overrides import TorchFunctionMode

from edgekit.network.fused import FusedNBED
from edgekit.network.model import NBED
from edgekit.ops.pixels import BatchDetector


class _Watcher(TorchFunctionMode):
    """Shows `see` each tensor that a torch function makes, but for views and in-place results."""

    def __init__(self, see: Callable[[Tensor], None]) -> None:
        super().__init__()
        self.see = see

    def __torch_function__(
        self, function: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        result = function(*args, **(kwargs or {}))
        if isinstance(result, Tensor) and result.numel():
            storage = result.untyped_storage()
            if not any(isinstance(x, Tensor) and x.untyped_storage() is storage for x in args):
                self.see(result)
        return result


def peak_bytes(detector: BatchDetector, pixels: Tensor) -> int:
    """The most memory that the detector's own tensors hold at one time."""
    live: weakref.WeakSet[torch.UntypedStorage] = weakref.WeakSet()
    peak = 0

    def see(tensor: Tensor) -> None:
        nonlocal peak
        live.add(tensor.untyped_storage())
        peak = max(peak, sum(storage.nbytes() for storage in live))

    with torch.no_grad(), _Watcher(see):
        detector(pixels)
    return peak


def probe_images(side: int = 64) -> Tensor:
    """Flat, noisy and chequered images. They drive a network about as hard as photos do."""
    generator = torch.Generator().manual_seed(0)
    flat = [torch.full((3, side, side), level, device="cpu") for level in (0, 1)]
    blocks = []
    for cell in (1, 2, 8, side // 2):
        count = side // cell
        steps = torch.arange(count, device="cpu")
        chequered = ((steps + steps[:, None]) % 2).expand(3, -1, -1)
        noisy = torch.randint(2, (3, count, count), generator=generator, device="cpu")
        blocks += [
            b.repeat_interleave(cell, 1).repeat_interleave(cell, 2) for b in (chequered, noisy)
        ]
    return torch.stack(flat + blocks).float()


def peak_value(model: torch.nn.Module) -> float:
    """The largest weight, or value between layers on `probe_images`. NaN if there is one."""
    weights = list(model.parameters())
    peaks = [weight.abs().max().float() for weight in weights]

    def see(tensor: Tensor) -> None:
        if tensor.is_floating_point():
            peaks.append(tensor.abs().max().float().to(peaks[0].device))

    images = probe_images().to(weights[0].device)
    with torch.no_grad(), _Watcher(see):
        model(images)
    return torch.stack(peaks).max().item()


def probe_scene(side: int = 128) -> Tensor:
    """Overlapping shapes with shading and texture at every scale, as in a photo: 1×3×side×side."""
    generator = torch.Generator().manual_seed(0)

    def clouds(cells: int, channels: int) -> Tensor:
        noise = torch.randn((1, channels, cells, cells), generator=generator, device="cpu")
        return F.interpolate(noise.float(), (side, side), mode="bicubic")

    scene = 0.5 + 0.1 * clouds(2, 3)
    for cells, contrast, texture in ((3, 0.3, 0.0), (4, 0.2, 0.05), (6, 0.1, 0.02), (8, 0.3, 0.01)):
        surface = 0.5 + contrast * clouds(2, 3)
        surface += texture * sum(clouds(side >> octave, 1) for octave in range(4))
        scene = torch.where(clouds(cells, 1) > 0.5, surface, scene)
    return scene.clamp(0, 1)


def rounding_error(model: NBED, dtype: torch.dtype) -> float:
    """How much `dtype` changes the map of `probe_scene`, as a share of its ink. NaN if it fails."""
    scene = probe_scene()
    with torch.no_grad():
        exact = FusedNBED(model)(scene)
        rounded = FusedNBED(model, dtype)(scene)
    ink = torch.minimum(exact, 1 - exact).sum()  # A saturated map would hide any error.
    return ((rounded - exact).abs().sum() / ink).item()
