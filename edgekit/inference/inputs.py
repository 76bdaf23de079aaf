"""Images in, maps out: what every detector takes and gives."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Literal, NamedTuple

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from edgekit.io.images import check_range, from_array, from_pil, read_image
from edgekit.ops.pixels import BatchDetector, to_float
from edgekit.system.devices import DeviceLike, choose_device
from edgekit.system.errors import InputError, InputTypeError
from edgekit.system.files import PathLike

HostImage = PathLike | Image.Image | np.ndarray
OneImage = HostImage | Tensor
Images = OneImage | Sequence[OneImage]
Channels = Literal["rgb", "bgr"]


class Reading(NamedTuple):
    """How an image's values become RGB pixels."""

    channels: Channels = "rgb"
    value_range: tuple[float, float] | None = None
    bands: Sequence[int] | None = None


AS_GIVEN = Reading()


def _from_tensor(images: Tensor) -> Tensor:
    shape = tuple(images.shape)
    images = images.detach()[None] if images.ndim == 3 else images.detach()
    if images.ndim != 4 or images.shape[1] not in (1, 3, 4) or images.numel() == 0:
        raise InputError(
            f"expected a non-empty tensor of shape C×H×W or B×C×H×W "
            f"with 1, 3 or 4 channels, got {shape}"
        )
    if images.is_floating_point():
        images = images.float()
    elif images.dtype not in (torch.uint8, torch.uint16, torch.bool):
        raise InputTypeError(f"expected uint8, uint16, bool or floats, got {images.dtype}")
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


def pixels_of(image: OneImage, reading: Reading = AS_GIVEN) -> Tensor:
    """B×3×H×W RGB, uint8 or float32 in [0, 1]. Only arrays and tensors can be in another order."""
    channels = reading.channels
    if channels not in ("rgb", "bgr"):
        raise InputError(f"expected channels 'rgb' or 'bgr', got {channels!r}")
    if isinstance(image, Tensor):
        return _from_tensor(image).flip(1) if channels == "bgr" else _from_tensor(image)
    if isinstance(image, np.ndarray):
        return _wrap(from_array(image)[..., :: -1 if channels == "bgr" else 1])
    if isinstance(image, Image.Image):
        return _wrap(from_pil(image))
    if isinstance(image, str | os.PathLike):
        return _wrap(read_image(image))
    raise InputTypeError(
        f"expected a path, a PIL image, an array, a tensor or a list of them, "
        f"got {type(image).__name__}"
    )


@contextmanager
def inference(device: torch.device) -> Iterator[None]:
    """No gradients and no autocast, whatever the caller has set."""
    with torch.no_grad(), torch.autocast(device.type, enabled=False):
        yield


def detect(
    detector: BatchDetector, image: Any, device: DeviceLike, reading: Reading = AS_GIVEN
) -> Any:
    """Run a detector on any form of image, and give the map in the matching form."""
    if isinstance(image, list | tuple):
        return [detect(detector, one, device, reading) for one in image]
    is_tensor = isinstance(image, Tensor)
    where = choose_device(image.device if is_tensor and device is None else device)
    with inference(where):
        edges = detector(pixels_of(image, reading).to(where))
    if not is_tensor:
        return edges[0].cpu().numpy()
    return (edges[0] if image.ndim == 3 else edges).to(image.device)
