"""Calming a video's flicker by averaging each pixel over time, for as long as it keeps still.

The frames are averaged, not their maps: thin lines stay thin, and it works for every detector.
Wherever a frame differs from the average by more than noise, the average starts again from that
frame, so that moving things leave no trail.
"""

from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from edgekit.io.pictures import Picture
from edgekit.io.window import noise_of

#: The most frames that an average remembers.
_MEMORY = 12
#: Change is judged over squares of this side.
_SIDE = 7
#: What compression may add to the noise, as a deviation.
_COMPRESSION = 2 / 255
_MEAN_OF_CHANNELS = np.full((1, 3), 1 / 3, np.float32)


class _Limits(NamedTuple):
    """When a change counts as motion."""

    #: How many times its usual size it must reach to start to count, and to count in full.
    least: float
    most: float
    #: A change of this much is rounding or compression, however still the rest may be.
    floor: float


# The mean square of a patch varies far less than the square of its mean.
_TEXTURE = _Limits(1.9, 2.8, floor=3 / 255)
_SHADE = _Limits(10, 16, floor=2 / 255)


def _motion(size: np.ndarray, most_noise: float, limits: _Limits) -> np.ndarray:
    """From 0 where a change of this squared `size` is noise, to 1 where it is surely not."""
    # The usual change is the noise, unless the whole picture moves, hence the bound.
    usual = min(float(np.median(size[::5, ::5])), most_noise)
    usual = max(usual, limits.floor**2 / limits.least)
    return ((size / usual - limits.least) / (limits.most - limits.least)).clip(0, 1)


def _moved(frame: np.ndarray, change: np.ndarray) -> np.ndarray:
    """H×W in [0, 1]. A moving texture changes a patch's pixels, and a faint shape their mean."""
    square = (_SIDE, _SIDE)
    texture = cv2.blur(cv2.transform(change * change, _MEAN_OF_CHANNELS), square)
    shade = cv2.transform(np.square(cv2.blur(change, square)), _MEAN_OF_CHANNELS)
    # Noise in time is no more than the grain of one frame, apart from what compression adds.
    grain = noise_of(np.ascontiguousarray(frame[..., 1]))
    most_noise = 2 * grain**2 + _COMPRESSION**2
    moved = np.maximum(
        _motion(texture, most_noise, _TEXTURE),
        _motion(shade, most_noise / _SIDE, _SHADE),
    )
    return cv2.dilate(moved, np.ones((3, 3), np.uint8))


class Steadier:
    """Called with each frame in turn, and gives the frame for the detector to see."""

    def __init__(self) -> None:
        self._average: np.ndarray = np.empty((0, 0, 3), np.float32)
        #: How many frames each pixel's average stands for.
        self._remembered = np.empty((0, 0), np.float32)

    def __call__(self, picture: Picture) -> Picture:
        scale = np.float32(1 / 255 if picture.pixels.dtype == np.uint8 else 1)
        frame = np.multiply(picture.pixels, scale, order="C")
        if frame.shape != self._average.shape:
            self._average = frame
            self._remembered = np.ones(frame.shape[:2], np.float32)
            return replace(picture, steadied=True)
        still = 1 - _moved(frame, frame - self._average)
        self._remembered = np.minimum(self._remembered * still * still + 1, _MEMORY)
        share = 1 / self._remembered
        self._average = cv2.blendLinear(frame, self._average, share, 1 - share)
        return replace(picture, pixels=self._average, steadied=True)
