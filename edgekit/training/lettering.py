"""Pen strokes and text, with exact labels.

A thin stroke is labelled along its middle and a wide one along its two sides. In between, the two
lines draw apart gradually, so that there is no width at which a network has to hedge.
"""

import string
from functools import cache
from pathlib import Path
from typing import NamedTuple

import cv2
import matplotlib
import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageFont

from edgekit.ops.matching import thin

#: Ink is drawn this many times too large, and then shrunk.
_FINE = 4
#: The widths up to which a stroke has one line, and from which its lines lie on its sides.
_ONE_LINE, _TWO_SIDES = 3.0, 5.0
#: Fonts that matplotlib ships, and the width of their stems as a share of their size.
_STEMS = {
    "DejaVuSans": 0.09,
    "DejaVuSans-Bold": 0.17,
    "DejaVuSans-Oblique": 0.09,
    "DejaVuSansMono": 0.09,
    "DejaVuSerif": 0.08,
}
_LETTERS = list(string.ascii_lowercase * 2 + string.ascii_uppercase + string.digits + " " * 16)


class Ink(NamedTuple):
    #: The share of each pixel that the ink covers.
    cover: np.ndarray
    label: np.ndarray


def _label(inked: np.ndarray, width: float) -> np.ndarray:
    """The lines of strokes of this width, from their enlarged picture."""
    apart = np.interp(width, (_ONE_LINE, _TWO_SIDES), (0, 1))
    if apart < 0.2:
        lines = thin(inked > 127)
    else:
        depth = cv2.distanceTransform((inked > 127).astype(np.uint8), cv2.DIST_L2, 5)
        core = (depth > _FINE * (1 - apart) * width / 2).astype(np.uint8)
        lines = cv2.morphologyEx(core, cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8)) > 0
    distance = cv2.distanceTransform((~lines).astype(np.uint8), cv2.DIST_L2, 5) / _FINE
    # A side is marked on the pixel before it, like any step, and a middle line on its own.
    first = round(np.interp(apart, (0, 1), (_FINE // 2, _FINE - 1)))
    return np.clip(1 - distance[first::_FINE, first::_FINE], 0, 1)


def _ink(inked: np.ndarray, width: float) -> Ink:
    cover = cv2.resize(inked, None, fx=1 / _FINE, fy=1 / _FINE, interpolation=cv2.INTER_AREA)
    return Ink(cover / np.float32(255), _label(inked, width))


def _curve(size: np.ndarray, rng: Generator) -> np.ndarray:
    """The points of an arc, a bent line or a Bézier curve, in a picture of this size (x, y)."""
    kind = rng.integers(3)
    along = np.linspace(0, 1, 80)[:, None]
    if kind == 0:
        angles = 2 * np.pi * (rng.random() + along * rng.uniform(0.3, 1.4))
        radii = size * rng.uniform(0.05, 0.6) * rng.uniform(0.7, 1.3, 2)
        return rng.random(2) * size + radii * np.hstack([np.cos(angles), np.sin(angles)])
    start, bend, end = rng.uniform(-0.1, 1.1, (3, 2)) * size
    if kind == 1:
        corner = np.array([start[0], end[1]]) if rng.random() < 0.5 else bend
        return np.array([start, corner, end])
    return (1 - along) ** 2 * start + 2 * along * (1 - along) * bend + along**2 * end


def strokes(shape: tuple[int, int], rng: Generator) -> Ink:
    """A few curves by one pen, from 1 to 18 pixels wide."""
    inked = np.zeros((shape[0] * _FINE, shape[1] * _FINE), np.uint8)
    thickness = rng.random() ** 1.6  # Mostly low, since hairlines are the hardest to learn.
    pen = round(_FINE * 18**thickness)
    for _ in range(rng.integers(2, 8)):
        points = _curve(np.array(inked.shape[::-1]), rng).round().astype(np.int32)
        cv2.polylines(inked, [points], False, 255, pen)
    return _ink(inked, pen / _FINE)


@cache
def _font(name: str, size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts", "ttf", f"{name}.ttf"), size)


def text(shape: tuple[int, int], rng: Generator) -> Ink:
    """A few lines of random letters in one font, from 9 to 60 pixels high."""
    name = str(rng.choice(list(_STEMS)))
    size = round(9 + 51 * rng.random() ** 2.5)
    page = Image.new("L", (shape[1] * _FINE, shape[0] * _FINE))
    lines = ["".join(rng.choice(_LETTERS, rng.integers(6, 40))) for _ in range(rng.integers(1, 8))]
    corner = rng.uniform(-0.1, 0.5, 2) * page.size
    font = _font(name, size * _FINE)
    ImageDraw.Draw(page).text(tuple(corner), "\n".join(lines), 255, font, spacing=size * 2)
    return _ink(np.asarray(page), size * _STEMS[name])
