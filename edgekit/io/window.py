"""Choosing black and white for data of more than 8 bits.

A photo fills a good part of its scale, and keeps that scale. Anything else is stretched between its
darkest and brightest parts, but never so far that its noise would look like structure.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from edgekit.io.pages import Window

#: The usual values of white, and the share of the scale that data must span to keep it. A sensor's
#: 10 to 14 bits are only inferred from the values, so they need more evidence.
_SCALES = {1: 0.25, 255: 0.25, 1023: 0.5, 4095: 0.5, 16383: 0.5, 65535: 0.25}
#: The share of pixels at each end that may lie outside the window.
_CLIPPED = 0.001
#: The narrowest window in deviations of the noise, with a signal and without one.
_NARROWEST = 32
_NARROWEST_WITHOUT_SIGNAL = 1024
#: Statistics are taken from about this many pixels, and mean nothing below the second number.
_SAMPLE = 2**17
_FEWEST = 256
#: An 8-bit value times this is its 16-bit copy.
_WIDENING = 257

#: A Laplacian that keeps white noise's deviation. It reaches two pixels, since demosaicing and
#: resampling make direct neighbours alike.
_NOISE_FILTER = np.zeros((5, 5), np.float32)
_NOISE_FILTER[2, ::4] = _NOISE_FILTER[::4, 2] = -1 / math.sqrt(20)
_NOISE_FILTER[2, 2] = 4 / math.sqrt(20)
#: The median size of a standard normal variable.
_MEDIAN_SIZE = 0.6745


class Levels(NamedTuple):
    """What the window depends on, for one band of one page."""

    least: float
    most: float
    #: The darkest and brightest parts, without hot and dead pixels.
    low: float
    high: float
    noise: float
    has_signal: bool
    #: Whether it is an 8-bit picture that was saved in 16 bits.
    widened: bool


def _shown(plane: np.ndarray, visible: np.ndarray | None) -> np.ndarray:
    return plane.ravel() if visible is None else plane[visible]


def _sample(plane: np.ndarray, visible: np.ndarray | None) -> np.ndarray:
    values = _shown(plane, visible)
    step = max(values.size // _SAMPLE, 1)
    # A step that shares a factor with the width would see only some of the columns.
    while math.gcd(step, plane.shape[1]) > 1:
        step += 1
    return values[::step]


def noise_of(plane: np.ndarray, visible: np.ndarray | None = None) -> float:
    """The deviation of a float32 plane's noise. Edges and slopes don't add to it."""
    response = _sample(cv2.filter2D(plane, -1, _NOISE_FILTER), visible)
    return float(np.median(np.abs(response))) / _MEDIAN_SIZE


def _has_signal(
    plane: np.ndarray, despeckled: np.ndarray, noise: float, visible: np.ndarray | None
) -> bool:
    """Whether there is anything broad, or anything small and strong that is no lone hot pixel."""
    background = cv2.blur(despeckled, (15, 15))
    if np.ptp(_shown(background, visible)) > 1.5 * noise:
        return True
    strong = (cv2.absdiff(plane, background) > 6 * noise).view(np.uint8)
    neighbours = cv2.boxFilter(strong, -1, (3, 3), normalize=False, borderType=cv2.BORDER_CONSTANT)
    return bool(_shown(neighbours, visible).max() >= 3)


def measure(band: np.ndarray, visible: np.ndarray | None) -> Levels:
    """The levels of an H×W band, among its `visible` pixels, of which there must be some."""
    shown = _shown(band, visible)
    least = float(shown.min())
    most = float(shown.max())
    sample = _sample(band, visible)
    widened = band.dtype == np.uint16 and most > 0 and not (shown % _WIDENING).any()
    if shown.size < _FEWEST:
        return Levels(least, most, least, most, 0, True, widened)

    # Float32 would lose a small signal on a large pedestal, so that is taken off first.
    pedestal = np.float64(np.median(sample))
    plane = (band - pedestal).clip(-1e30, 1e30).astype(np.float32, order="C")
    despeckled = cv2.medianBlur(plane, 3)
    ends = np.quantile(_sample(despeckled, visible), [_CLIPPED, 1 - _CLIPPED], method="nearest")
    low, high = (pedestal + ends).tolist()

    # When counts are so low that most pixels are equal, only the mean speckle shows the noise.
    speckle = _sample(cv2.absdiff(plane, despeckled), visible)
    mean_speckle = float(speckle.clip(max=np.quantile(speckle, 0.95)).mean())
    noise = noise_of(plane, visible) or 2 * mean_speckle
    has_signal = _has_signal(plane, despeckled, noise, visible)
    return Levels(least, most, low, high, noise, has_signal, widened)


def _around(low: float, high: float, narrowest: float) -> Window:
    spare = max(narrowest - (high - low), 0) / 2
    return Window(low - spare, high + spare)


def choose(levels: Sequence[Levels], dtype: np.dtype) -> Window:
    """One window for all of these bands and pages."""
    if not levels:
        return Window(0, 1)
    least = min(one.least for one in levels)
    most = max(one.most for one in levels)
    if dtype.kind != "f" and least >= 0 and most <= 1:
        return Window(0, 1)
    if all(one.widened or one.most == one.least == 0 for one in levels):
        return Window(0, 65535)

    low = min(one.low for one in levels)
    high = max(one.high for one in levels)
    noise = float(np.median([one.noise for one in levels]))
    if noise and not any(one.has_signal for one in levels):
        return _around(low, high, _NARROWEST_WITHOUT_SIGNAL * noise)
    if low == high and not noise:
        # Clean lines or dots on a flat ground, which despeckling has removed.
        low, high = least, most
    white = next((white for white in _SCALES if high <= white), None)
    if white and low >= 0 and high - low >= _SCALES[white] * white:
        return Window(0, white)
    if low == high and not noise:
        return _around(low, high, max(abs(low), 1))
    return _around(low, high, _NARROWEST * noise)


def full_scale(peak: float) -> float:
    """The smallest usual white that is at least `peak`."""
    return next((white for white in _SCALES if peak <= white), peak)
