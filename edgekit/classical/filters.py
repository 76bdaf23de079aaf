"""Grey levels and derivative-of-Gaussian filters."""

import math
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor

from edgekit.ops import runtime
from edgekit.ops.correlate import correlate, largest_side
from edgekit.ops.memory import empty

Taps = tuple[float, ...]
LUMA = (0.299, 0.587, 0.114)


def grey(pixels: Tensor) -> Tensor:
    """B×H×W in [0, 1]."""
    scale = 1 / 255 if pixels.dtype == torch.uint8 else 1
    total = pixels[:, 0].float() * (LUMA[0] * scale)
    for channel in (1, 2):
        total.add_(pixels[:, channel], alpha=LUMA[channel] * scale)
    return total


@cache
def sobel_gaussian(sigma: float) -> tuple[Taps, Taps]:
    """The smoothing and the differencing factor of Sobel's filter convolved with a Gaussian."""
    gaussian = cv2.getGaussianKernel(2 * math.ceil(3 * sigma) + 1, sigma).ravel()
    smooth, differ = (np.convolve(gaussian, taps) for taps in ([0.25, 0.5, 0.25], [-0.5, 0, 0.5]))
    return tuple(smooth), tuple(differ)


class Separable(NamedTuple):
    """A filter with an odd number of taps each way."""

    across: Taps
    down: Taps
    #: The plane that it reads.
    source: int = 0


class _DeviceBank(NamedTuple):
    taps: Tensor
    sources: Tensor


@cache  # Never dropped: a captured CUDA graph may hold the addresses.
def _on_device(bank: tuple[Separable, ...], device: torch.device) -> _DeviceBank:
    side = max(len(taps) for one in bank for taps in (one.across, one.down))

    def centred(taps: Taps) -> np.ndarray:
        return np.pad(taps, (side - len(taps)) // 2)

    squares = np.stack([np.outer(centred(one.down), centred(one.across)) for one in bank])
    return _DeviceBank(
        torch.tensor(squares, dtype=torch.float32, device=device),
        torch.tensor([one.source for one in bank], dtype=torch.int32, device=device),
    )


def filtered(planes: Tensor, bank: tuple[Separable, ...]) -> Tensor:
    """B×filters×H×W, by correlation with B×P×H×W planes. Borders repeat."""
    taps, sources = _on_device(bank, planes.device)
    if not runtime.on_cpu(planes.device) or taps.shape[-1] <= largest_side(planes.device):
        return correlate(planes, taps, sources)
    # On a CPU, larger filters are cheaper as two passes.
    result = empty((len(planes), len(bank), *planes.shape[2:]), planes)
    for image, responses in zip(planes.contiguous().numpy(), result.numpy(), strict=True):
        for one, response in zip(bank, responses, strict=True):
            across, down = (np.array(taps, np.float32) for taps in (one.across, one.down))
            cv2.sepFilter2D(
                image[one.source], -1, across, down, response, borderType=cv2.BORDER_REPLICATE
            )
    return result


def gradient(planes: Tensor, sigma: float) -> tuple[Tensor, Tensor]:
    """The derivatives of each H×W plane along x and y, per pixel of distance."""
    smooth, differ = sobel_gaussian(sigma)
    bank = Separable(differ, smooth), Separable(smooth, differ)
    slopes = filtered(planes.reshape(-1, 1, *planes.shape[-2:]), bank)
    return slopes[:, 0].view(planes.shape), slopes[:, 1].view(planes.shape)


def filter_bank(sigmas: tuple[float, ...], orientations: int) -> np.ndarray:
    """scales × orientations × side × side: `gradient`'s filter, turned through a full circle."""
    side = len(sobel_gaussian(max(sigmas))[0])
    angles = (2 * np.pi * np.arange(orientations) / orientations)[:, None, None]
    bank = []
    for sigma in sigmas:
        along_x = np.outer(*sobel_gaussian(sigma))
        along_x = np.pad(along_x, (side - len(along_x)) // 2)
        bank.append(np.cos(angles) * along_x + np.sin(angles) * along_x.T)
    return np.array(bank, np.float32)
