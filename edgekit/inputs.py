"""Images in, maps out: what every detector takes and gives."""

import multiprocessing
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Literal

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from edgekit.devices import DeviceLike, choose_device
from edgekit.files import PathLike
from edgekit.images import check_range, from_array, from_pil, read_image
from edgekit.labels import read_prediction

OneImage = PathLike | Image.Image | np.ndarray | Tensor
Images = OneImage | Sequence[OneImage]
Channels = Literal["rgb", "bgr"]
#: From B×3×H×W pixels, uint8 or float32 in [0, 1], to a float32 B×H×W map.
BatchDetector = Callable[[Tensor], Tensor]

_FIRST_PROCESS = os.getpid()


def _from_tensor(images: Tensor) -> Tensor:
    shape = tuple(images.shape)
    images = images.detach()[None] if images.ndim == 3 else images.detach()
    if images.ndim != 4 or images.shape[1] not in (1, 3, 4) or images.numel() == 0:
        raise ValueError(
            f"expected a non-empty tensor of shape C×H×W or B×C×H×W "
            f"with 1, 3 or 4 channels, got {shape}"
        )
    if images.is_floating_point():
        images = images.float()
    elif images.dtype not in (torch.uint8, torch.uint16, torch.bool):
        raise TypeError(f"expected a tensor of uint8, uint16, bool or floats, got {images.dtype}")
    if images.shape[1] == 4 or images.dtype in (torch.uint16, torch.bool):
        # Rare enough to go through the host, where the rules for these are.
        arrays = (from_array(image) for image in images.permute(0, 2, 3, 1).cpu().numpy())
        return torch.cat([to_float(_wrap(array)) for array in arrays]).to(images.device)
    if images.is_floating_point():
        low, high = torch.stack(torch.aminmax(images)).tolist()
        check_range(low, high)
        images = images.clamp(0, 1) if low < 0 or high > 1 else images
    return images.expand(-1, 3, -1, -1)


def _wrap(pixels: np.ndarray) -> Tensor:
    # A copy, since torch takes neither read-only arrays nor negative strides.
    return torch.from_numpy(np.array(pixels, order="C")).permute(2, 0, 1)[None]


def pixels_of(image: OneImage, channels: Channels = "rgb") -> Tensor:
    """B×3×H×W RGB, uint8 or float32 in [0, 1]. Only arrays and tensors can be in another order."""
    if channels not in ("rgb", "bgr"):
        raise ValueError(f"expected channels 'rgb' or 'bgr', got {channels!r}")
    if isinstance(image, Tensor):
        return _from_tensor(image).flip(1) if channels == "bgr" else _from_tensor(image)
    if isinstance(image, np.ndarray):
        return _wrap(from_array(image)[..., :: -1 if channels == "bgr" else 1])
    if isinstance(image, Image.Image):
        return _wrap(from_pil(image))
    if isinstance(image, str | os.PathLike):
        return _wrap(read_image(image))
    raise TypeError(
        f"expected a path, a PIL image, an array, a tensor or a list of them, "
        f"got {type(image).__name__}"
    )


def map_of(edges: Any) -> Tensor:
    """An edge map, or a batch of them, as float32 on its own device."""
    if isinstance(edges, Tensor) and edges.is_floating_point():
        if edges.ndim < 2 or edges.numel() == 0:
            raise ValueError(f"expected a non-empty H×W or B×H×W map, got {tuple(edges.shape)}")
        check_range(*torch.stack(torch.aminmax(edges.detach())).tolist())
        return edges.detach().float()
    if isinstance(edges, np.ndarray) and edges.dtype.kind == "f" and edges.ndim == 2:
        return map_of(torch.from_numpy(np.require(edges, np.float32, ["C", "W"])))
    if getattr(edges, "ndim", 0) > 2 and edges.shape[-1] > 4 and len(edges):
        return torch.stack([map_of(one) for one in edges])
    values = torch.from_numpy(read_prediction(edges, "the map").astype(np.float32))
    return values.to(edges.device) if isinstance(edges, Tensor) else values


def to_float(pixels: Tensor) -> Tensor:
    return pixels.float().div_(255) if pixels.dtype == torch.uint8 else pixels


def _in_forked_child() -> bool:
    pooled = multiprocessing.parent_process() and multiprocessing.get_start_method(True) == "fork"
    return bool(pooled) or os.getpid() != _FIRST_PROCESS


@contextmanager
def inference(device: torch.device) -> Iterator[None]:
    """No gradients and no autocast, whatever the caller has set."""
    threads = torch.get_num_threads()
    # OpenMP's threads do not survive a fork, and a child that waits for them hangs.
    forked = threads > 1 and _in_forked_child()
    if forked:
        torch.set_num_threads(1)
    try:
        with torch.no_grad(), torch.autocast(device.type, enabled=False):
            yield
    finally:
        if forked:
            torch.set_num_threads(threads)


def detect(detector: BatchDetector, image: Any, device: DeviceLike, channels: Channels) -> Any:
    """Run a detector on any form of image, and give the map in the matching form."""
    if isinstance(image, list | tuple):
        return [detect(detector, one, device, channels) for one in image]
    is_tensor = isinstance(image, Tensor)
    where = choose_device(image.device if is_tensor and device is None else device)
    with inference(where):
        edges = detector(pixels_of(image, channels).to(where))
    if not is_tensor:
        return edges[0].cpu().numpy()
    return (edges[0] if image.ndim == 3 else edges).to(image.device)
