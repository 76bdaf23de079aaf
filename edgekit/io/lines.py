"""Line labels: which pixels are drawn, and whether their values are names or strengths."""

import cv2
import numpy as np

from edgekit.io.drawings import Drawing, white_of
from edgekit.io.filled import commonest, continues, opened
from edgekit.system.errors import InputError

#: Integer labels that stay below this are class numbers, not shades.
_CLASS_LIMIT = 32
#: Lines are one pixel wide if under this share of them lies in solid 2×2 squares.
_SOLID_SHARE = 0.15
#: Wider lines are flat if this share of their pixels continue a line of their own value.
_STEADY_SHARE = 0.9
#: Greys are votes if they are shares of so few people, and this many lie beside a brighter one.
_MOST_VOTERS = 12
_MINGLED_SHARE = 0.05
#: JPEG's ringing reaches across a block of this width, and a line is brighter than this floor.
_JPEG_BLOCK = 8
_JPEG_FLOOR = 32


def _off_the_ground(drawing: Drawing) -> np.ndarray:
    """The drawn pixels of a label in flat colours or numbers."""
    strength = drawing.strength
    ground = commonest(strength)
    # The ground may be a dark colour, or MATLAB's class 1, so long as nothing is darker.
    if ground == strength.min() and ground < strength.max():
        return strength > ground
    return strength > 0


def _brightest_within(values: np.ndarray, width: int) -> np.ndarray:
    return cv2.dilate(values.astype(np.float32), np.ones((width, width), np.uint8))


def _ridges(drawing: Drawing) -> np.ndarray:
    """The drawn pixels of blurred lines in several colours: each is cut at half of its own peak."""
    strength = drawing.strength / drawing.strength.max()
    if not drawing.lossy:
        return strength > _brightest_within(strength, 3) / 2
    nearby_peak = _brightest_within(strength, 2 * _JPEG_BLOCK - 1)
    return (strength > nearby_peak / 2) & (drawing.strength > _JPEG_FLOOR)


def _is_thin(drawn: np.ndarray) -> bool:
    return bool(np.count_nonzero(opened(drawn, 2)) <= _SOLID_SHARE * np.count_nonzero(drawn))


def _is_steady(values: np.ndarray, drawn: np.ndarray) -> bool:
    return bool(continues(values, drawn).mean() >= _STEADY_SHARE)


def _are_votes(values: np.ndarray, drawn: np.ndarray) -> bool:
    """Whether greys are the mean of a few people's lines, which run beside one another."""
    shares = np.unique(values[drawn]) / (255 if values.max() <= 255 else 65535)
    step = 1.01 / 255  # Means are rounded either way.
    people = range(2, _MOST_VOTERS + 1)
    if not any((np.abs(shares - np.round(shares * n) / n) < step).all() for n in people):
        return False
    return bool(np.mean(_brightest_within(values, 3)[drawn] > values[drawn]) > _MINGLED_SHARE)


def _are_numbers(values: np.ndarray, drawn: np.ndarray) -> bool:
    """Whether greys name the lines, as against saying how strong they are."""
    if values.dtype.kind == "f":
        return False
    if values.max() < _CLASS_LIMIT or _is_thin(drawn):
        return True
    return _is_steady(values, drawn) and not _are_votes(values, drawn)


def lines_of(drawing: Drawing) -> np.ndarray:
    """True where a line is drawn or, for a label in shades of grey, floats in [0, 1]."""
    values = drawing.strength
    peak = values.max()
    if values.min() < 0:
        raise InputError(f"{drawing.name}: expected no negative values, got {values.min():.4g}")
    if peak == 0 or (not drawing.coloured and ((values == 0) | (values == peak)).all()):
        return values > 0
    if drawing.lossy:
        return _ridges(drawing) if drawing.coloured else values > peak / 2
    drawn = _off_the_ground(drawing)
    if drawing.coloured:
        is_flat = drawn.mean() > 0.5 or _is_thin(drawn) or _is_steady(drawing.codes, drawn)
        return drawn if is_flat else _ridges(drawing)
    if values.dtype.kind == "f" and 1 < float(peak) < 2**31 and (values % 1 == 0).all():
        values = values.astype(np.int32)  # MATLAB stores numbers as floats.
    return drawn if _are_numbers(values, drawn) else values / white_of(values, drawing.name)
