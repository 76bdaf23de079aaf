"""Images in, maps out: what every detector takes and gives."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, groupby, islice
from typing import Any, NamedTuple

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from edgekit.inference.tiling import in_parts
from edgekit.io.arrays import CHANNEL_COUNTS, check_floats, check_shape, page_of_array
from edgekit.io.images import File, is_file, open_file, read_page
from edgekit.io.pictures import AS_GIVEN, Picture, picture_of, pictures_of
from edgekit.io.pictures import Channels as Channels
from edgekit.io.pictures import Reading as Reading
from edgekit.ops.pixels import BatchDetector, to_float
from edgekit.system.devices import DeviceLike, capturing, choose_device
from edgekit.system.errors import InputError, InputTypeError

HostImage = File | Image.Image | np.ndarray
OneImage = HostImage | Tensor
Images = OneImage | Sequence[OneImage]
_Conversion = Callable[[Tensor], Tensor]

#: The pages of a stack go to a detector about this many pixels at a time.
_GROUP_PIXELS = 2**21


class _Pictures(NamedTuple):
    items: Iterable[Picture]
    #: Whether the result has an axis for them, even if there is only one.
    is_batch: bool


def channels_first(images: Tensor, reading: Reading) -> Tensor:
    """A view of a tensor as B×C×H×W."""
    shape = tuple(images.shape)
    if images.ndim in (3, 4) and images.numel():
        images = images.detach()[None] if images.ndim == 3 else images.detach()
        if images.shape[1] in CHANNEL_COUNTS:
            return images
        if images.shape[3] in CHANNEL_COUNTS:
            return images.permute(0, 3, 1, 2)
        if reading.bands is not None:
            return images
    raise InputError(
        f"expected a non-empty tensor of shape C×H×W or B×C×H×W, or with its channels last, "
        f"with 1, 3 or 4 channels, got {shape}"
    )


def arrays_of(images: Tensor) -> np.ndarray:
    """A B×C×H×W tensor as a B×H×W×C array."""
    images = images.permute(0, 2, 3, 1).cpu()
    # NumPy has no bfloat16.
    return (images.float() if images.dtype == torch.bfloat16 else images).numpy()


def _extremes(images: Tensor) -> list[float]:
    extremes = images.new_empty(2)
    low, high = extremes.unbind()
    if images.is_contiguous():
        torch.aminmax(images, out=(low, high))
    else:  # `aminmax` would copy it.
        torch.amin(images, out=low)
        torch.amax(images, out=high)
    return extremes.tolist()


def _float_conversion(images: Tensor, reading: Reading) -> _Conversion:
    """To floats in [0, 1]. A GPU is waited for once, and not at all while a graph is captured."""
    within = False
    if not capturing(images.device):
        low, high = _extremes(images)
        check_floats(low, high, reading)
        within = low >= 0 and high <= 1
    if window := reading.window:
        span = window.white - window.black
        return lambda part: (part.float() - window.black).div_(span).clamp_(0, 1)
    return Tensor.float if within else lambda part: part.to(torch.float32, copy=True).clamp_(0, 1)


def _masks_brightened(images: Tensor) -> Tensor:
    """Bytes in which each image of only 0 and 1 has become one of 0 and 255."""
    if images.shape[1] == 3 and not images.is_cpu:
        return images  # Masks have one channel, and looking would slow every photo down.
    is_mask = images.amax((1, 2, 3), keepdim=True) <= 1
    if images.is_cpu and not is_mask.any():
        return images
    return torch.where(is_mask, images * 255, images)


def _conversion(images: Tensor, reading: Reading) -> _Conversion:
    """Check a B×C×H×W tensor once, and give the function that makes pixels of any part of it."""
    is_simple = images.shape[1] != 4 and reading.bands is None
    # Doubles may hold a small signal on a pedestal, which float32 would lose.
    is_precise = images.dtype == torch.float64 and reading.window is not None
    if is_simple and images.is_floating_point() and not is_precise:
        convert = _float_conversion(images, reading)
    elif is_simple and images.dtype == torch.uint8 and reading.window is None:
        convert = _masks_brightened
    else:
        # Deep data and the like are rare enough to go through the host, where the rules are.
        return lambda part: pixels_of(arrays_of(part), reading).to(part.device)

    def rgb(part: Tensor) -> Tensor:
        pixels = convert(part).expand(-1, 3, -1, -1)
        return pixels.flip(1) if reading.channels == "bgr" else pixels

    return rgb


def _stacked(pictures: Sequence[Picture]) -> Tensor:
    # Copies, since torch takes neither read-only arrays nor negative strides.
    parts = [torch.from_numpy(np.array(picture.pixels, order="C")) for picture in pictures]
    if len({part.dtype for part in parts}) > 1:
        parts = [to_float(part) for part in parts]
    return (torch.stack(parts) if len(parts) > 1 else parts[0][None]).permute(0, 3, 1, 2)


@contextmanager
def _opened(image: Any, reading: Reading) -> Iterator[_Pictures]:
    if isinstance(image, Picture):
        yield _Pictures([image], is_batch=False)
    elif isinstance(image, np.ndarray):
        check_shape(image.shape, reading)
        # Each image of a batch has its own window, so that it gives the map that it gives alone.
        arrays = image if image.ndim == 4 else [image]
        pictures = (picture_of(page_of_array(array, reading), reading) for array in arrays)
        yield _Pictures(pictures, is_batch=image.ndim == 4)
    elif isinstance(image, Image.Image):
        yield _Pictures([picture_of(read_page(image), reading)], is_batch=False)
    elif is_file(image):
        with open_file(image) as source:
            yield _Pictures(pictures_of(source, reading), is_batch=source.count != 1)
    else:
        raise InputTypeError(
            f"expected a path, bytes, an open file, a PIL image, an array, a tensor or a list of "
            f"them, got {type(image).__name__}"
        )


def pixels_of(image: OneImage, reading: Reading = AS_GIVEN) -> Tensor:
    """B×3×H×W RGB, uint8 or float32 in [0, 1]. Only arrays and tensors can be in another order."""
    if isinstance(image, Tensor):
        images = channels_first(image, reading)
        return _conversion(images, reading)(images)
    with _opened(image, reading) as opened:
        pictures = list(opened.items)
    if len({picture.pixels.shape for picture in pictures}) > 1:
        raise InputError("expected pages of one size, got several sizes")
    return _stacked(pictures)


@contextmanager
def inference(device: torch.device) -> Iterator[None]:
    """No gradients and no autocast, whatever the caller has set."""
    with torch.no_grad(), torch.autocast(device.type, enabled=False):
        yield


def _groups(pictures: Iterable[Picture]) -> Iterator[list[Picture]]:
    """A few pictures of one size at a time."""
    for (height, width), run in groupby(pictures, lambda picture: picture.pixels.shape[:2]):
        size = max(_GROUP_PIXELS // (height * width), 1)
        while group := list(islice(run, size)):
            yield group


def _maps(detector: BatchDetector, group: list[Picture], device: torch.device) -> np.ndarray:
    maps = detector(_stacked(group).to(device)).cpu().numpy()
    for edges, picture in zip(maps, group, strict=True):
        if picture.missing is not None:
            edges[picture.missing] = 0
    return maps


def maps_in_groups(
    detector: BatchDetector, pictures: Iterable[Picture], device: torch.device
) -> Iterator[np.ndarray]:
    """The pictures' maps, as batches of a few of one size."""
    for group in _groups(pictures):
        with inference(device):
            maps = _maps(detector, group, device)
        yield maps


def _joined(parts: list[np.ndarray]) -> np.ndarray | list[np.ndarray]:
    """One B×H×W array, or a list for pages of several sizes."""
    if len({part.shape[1:] for part in parts}) > 1:
        return list(chain.from_iterable(parts))
    stop = sum(len(part) for part in parts)
    maps = np.empty((stop, *parts[0].shape[1:]), np.float32)
    while parts:  # Each part is freed once it is copied, so the maps are never held twice.
        start = stop - len(parts[-1])
        maps[start:stop] = parts.pop()
        stop = start
    return maps


def detect(
    detector: BatchDetector, image: Any, device: DeviceLike, reading: Reading = AS_GIVEN
) -> Any:
    """Run a detector on any form of image, and give the map in the matching form."""
    if isinstance(image, list | tuple):
        return [detect(detector, one, device, reading) for one in image]
    if isinstance(image, Tensor):
        where = choose_device(image.device if device is None else device)
        images = channels_first(image, reading)
        with inference(where):
            convert = _conversion(images, reading)
            edges = in_parts(lambda part: detector(convert(part).to(where)).to(part.device), images)
        return edges[0] if image.ndim == 3 else edges
    where = choose_device(device)
    with _opened(image, reading) as pictures:
        parts = list(maps_in_groups(detector, pictures.items, where))
    return _joined(parts) if pictures.is_batch else parts[0][0]
