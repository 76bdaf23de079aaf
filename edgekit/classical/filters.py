"""Grey levels and derivative-of-Gaussian filters."""

import math
from functools import cache

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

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


@cache  # Never dropped: a captured CUDA graph may hold the address.
def _kernel(across: Taps, down: Taps, device: torch.device) -> Tensor:
    return torch.tensor(np.outer(down, across)[None, None], dtype=torch.float32, device=device)


def separable(planes: Tensor, across: Taps, down: Taps) -> Tensor:
    """Correlate each H×W plane with an odd number of taps each way. Borders repeat."""
    flat = planes.reshape(-1, *planes.shape[-2:])
    if not planes.is_cpu:
        padded = F.pad(flat[:, None], [len(across) // 2] * 2 + [len(down) // 2] * 2, "replicate")
        return F.conv2d(padded, _kernel(across, down, planes.device)).view(planes.shape)
    # Torch's convolution is several times slower on one channel.
    result, taps = empty(flat.shape, flat), [np.array(t, np.float32) for t in (across, down)]
    for source, target in zip(flat.contiguous().numpy(), result.numpy(), strict=True):
        cv2.sepFilter2D(source, -1, taps[0], taps[1], target, borderType=cv2.BORDER_REPLICATE)
    return result.view(planes.shape)


def gradient(planes: Tensor, sigma: float) -> tuple[Tensor, Tensor]:
    """The derivatives along x and y, per pixel of distance."""
    smooth, differ = sobel_gaussian(sigma)
    return separable(planes, differ, smooth), separable(planes, smooth, differ)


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
