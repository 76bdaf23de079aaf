"""Images that photo collections lack, with exact labels: flat fields, shapes, screens, line art.

A label marks the pixel above or left of a step.
"""

import cv2
import numpy as np
from numpy.random import Generator

from edgekit.training import lettering

Sample = tuple[np.ndarray, np.ndarray]
#: About the share of people who agree on a pixel of the plainest boundary in a photo.
_AGREEMENT = 0.8
#: How much text counts at the details 0, 0.5 and 1.
_TEXT_BY_DETAIL = np.array([0.0, 0.5, 1.0])


def _colour(rng: Generator) -> np.ndarray:
    kind = rng.random()
    return rng.random(3) if kind < 0.5 else np.full(3, rng.random() if kind < 0.75 else kind > 0.87)


def _point(shape: tuple[int, int], rng: Generator) -> tuple[int, int]:
    return int(rng.integers(-20, shape[1] + 20)), int(rng.integers(-20, shape[0] + 20))


def _figure(canvas: np.ndarray, value: int, rng: Generator, boxes: bool) -> None:
    """Fill a box, an ellipse or a triangle."""
    shape = canvas.shape[0], canvas.shape[1]
    kind = 0 if boxes else rng.integers(3)
    if kind == 0:
        cv2.rectangle(canvas, _point(shape, rng), _point(shape, rng), value, cv2.FILLED)
    elif kind == 1:
        axes = rng.integers(5, max(shape) // 2 + 6, 2).tolist()
        cv2.ellipse(
            canvas, _point(shape, rng), axes, rng.uniform(0, 180), 0, 360, value, cv2.FILLED
        )
    else:
        corners = [np.array([_point(shape, rng) for _ in range(3)])]
        cv2.drawContours(canvas, corners, 0, value, cv2.FILLED)


def _flat(shape: tuple[int, int], rng: Generator) -> Sample:
    corners = _colour(rng) + rng.normal(0, 0.1, (2, 2, 1)) * rng.integers(2)
    image = cv2.resize(corners, shape[::-1], interpolation=cv2.INTER_CUBIC)
    return image + rng.normal(0, 0.03, image.shape) * (rng.random() < 0.4), np.zeros(shape)


def _regions(shape: tuple[int, int], rng: Generator, boxes: bool = False) -> Sample:
    regions = np.zeros(shape, np.uint8)
    count = int(rng.integers(2, 9))
    for region in range(1, count):
        _figure(regions, region, rng, boxes)
    image = np.array([_colour(rng) for _ in range(count)])[regions]
    steps = [np.diff(image, axis=axis, append=image.take([-1], axis)) for axis in (0, 1)]
    contrast = np.abs(np.concatenate(steps, axis=2)).max(axis=2)
    return image, np.minimum(contrast * 8, 1)


def _screen(shape: tuple[int, int], rng: Generator) -> Sample:
    image, boxes = _regions(shape, rng, boxes=True)
    ink = lettering.text(shape, rng)
    cover = ink.cover[..., None]
    pen = np.where(image.mean(2, keepdims=True) < 0.5, 1.0, 0.0)
    image = image + cover * rng.uniform(0.5, 1) * (pen - image)
    return image, np.maximum(boxes[..., None], ink.label[..., None] * _TEXT_BY_DETAIL)


def _line_art(shape: tuple[int, int], rng: Generator) -> Sample:
    ink = lettering.strokes(shape, rng)
    cover: np.ndarray
    if rng.random() < 0.3:
        cover = (ink.cover > 0.4).astype(np.float32)
    else:
        cover = cv2.GaussianBlur(ink.cover, (3, 3), rng.uniform(0.1, 0.7))
    paper = rng.uniform(0.7, 1.0) + rng.uniform(-0.1, 0.1, 3)
    pen = _colour(rng) * rng.uniform(0, 0.55)
    image = paper + cover[..., None] * (pen - paper)
    return 1 - image if rng.random() < 0.2 else image, ink.label


_KINDS = (_flat, _regions, _screen, _screen, _line_art, _line_art)


def draw(shape: tuple[int, int], rng: Generator) -> Sample:
    """A float32 image in [0, 1], and its H×W×3 labels for the details 0, 0.5 and 1."""
    image, label = _KINDS[rng.integers(len(_KINDS))](shape, rng)
    labels = np.broadcast_to(np.atleast_3d(label), (*shape, 3))
    return image.clip(0, 1).astype(np.float32), (_AGREEMENT * labels).astype(np.float32)
