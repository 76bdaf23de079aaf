"""Images that photo collections lack, with exact labels: flat fields, shapes, screens, line art.

A label marks the pixel above or left of a step.
"""

import string

import cv2
import numpy as np
from numpy.random import Generator

Sample = tuple[np.ndarray, np.ndarray]
#: About the share of people who agree on a pixel of the plainest boundary in a photo.
_AGREEMENT = 0.8


def _colour(rng: Generator) -> np.ndarray:
    kind = rng.random()
    return rng.random(3) if kind < 0.5 else np.full(3, rng.random() if kind < 0.75 else kind > 0.87)


def _point(shape: tuple[int, int], rng: Generator) -> tuple[int, int]:
    return int(rng.integers(-20, shape[1] + 20)), int(rng.integers(-20, shape[0] + 20))


def _figure(canvas: np.ndarray, value: int, thickness: int, rng: Generator, boxes: bool) -> None:
    """Draw a box, an ellipse or a triangle; a negative thickness fills it."""
    shape = canvas.shape[0], canvas.shape[1]
    kind = 0 if boxes else rng.integers(3)
    if kind == 0:
        cv2.rectangle(canvas, _point(shape, rng), _point(shape, rng), value, thickness)
    elif kind == 1:
        axes = rng.integers(5, max(shape) // 2 + 6, 2).tolist()
        cv2.ellipse(canvas, _point(shape, rng), axes, rng.uniform(0, 180), 0, 360, value, thickness)
    else:
        corners = [np.array([_point(shape, rng) for _ in range(3)])]
        cv2.drawContours(canvas, corners, 0, value, thickness)


def _flat(shape: tuple[int, int], rng: Generator) -> Sample:
    corners = _colour(rng) + rng.normal(0, 0.1, (2, 2, 1)) * rng.integers(2)
    image = cv2.resize(corners, shape[::-1], interpolation=cv2.INTER_CUBIC)
    return image + rng.normal(0, 0.03, image.shape) * (rng.random() < 0.4), np.zeros(shape)


def _regions(shape: tuple[int, int], rng: Generator, boxes: bool = False) -> Sample:
    regions = np.zeros(shape, np.uint8)
    count = int(rng.integers(2, 9))
    for region in range(1, count):
        _figure(regions, region, -1, rng, boxes)
    image = np.array([_colour(rng) for _ in range(count)])[regions]
    steps = [np.diff(image, axis=axis, append=image.take([-1], axis)) for axis in (0, 1)]
    contrast = np.abs(np.concatenate(steps, axis=2)).max(axis=2)
    return image, np.minimum(contrast * 8, 1)


def _screen(shape: tuple[int, int], rng: Generator) -> Sample:
    image, label = _regions(shape, rng, boxes=True)
    ink = np.zeros(shape, np.uint8)
    for _ in range(rng.integers(1, 6)):
        text = "".join(rng.choice(list(string.ascii_letters + " " * 8), 16))
        font, size = cv2.FONT_HERSHEY_SIMPLEX, rng.uniform(0.35, 0.7)
        cv2.putText(ink, text, _point(shape, rng), font, size, 255, 1, cv2.LINE_AA)
    cover = ink[..., None] / 255
    image = image * (1 - cover) + (image.mean(2, keepdims=True) < 0.5) * cover
    return image, np.maximum(label, 0.4 * cover[..., 0])


def _line_art(shape: tuple[int, int], rng: Generator) -> Sample:
    lines = np.zeros(shape, np.uint8)
    for _ in range(rng.integers(2, 9)):
        _figure(lines, 1, 1, rng, boxes=False)
    pen = int(rng.integers(1, 5))
    cover = cv2.dilate(lines, np.ones((pen, pen), np.uint8)).astype(float)
    cover = cv2.GaussianBlur(cover, (3, 3), rng.uniform(0.1, 0.7))[..., None]
    paper, ink = rng.uniform(0.8, 1.1, 3), rng.uniform(-0.1, 0.3, 3)
    image = paper * (1 - cover) + ink * cover
    return 1 - image if rng.random() < 0.2 else image, lines


def draw(shape: tuple[int, int], rng: Generator) -> Sample:
    """A float32 image in [0, 1] and its label."""
    image, label = (_flat, _regions, _screen, _line_art)[rng.integers(4)](shape, rng)
    return image.clip(0, 1).astype(np.float32), (_AGREEMENT * label).astype(np.float32)
