"""Cutting a training window from an image, and changing its look."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from edgekit.io.images import to_uint8
from edgekit.training.recipes import Augmentation

#: A target below 0 takes no part in the loss.
IGNORED = -1.0


class Layer(NamedTuple):
    """One of the labels whose sum is an image's target."""

    label: np.ndarray
    #: How far right of and below a marked pixel the boundary lies.
    offset: float
    #: Its weight in the target, or in each of the target's planes.
    share: float | np.ndarray


def _placement(shape: tuple[int, ...], plan: Augmentation, rng: Generator) -> np.ndarray:
    """The 2×3 matrix that takes a window's (x, y) to the image's."""
    size = np.array(shape[1::-1])
    window = np.array(plan.window[::-1])
    angle = 2 * np.pi * rng.integers(plan.angles) / plan.angles * (rng.random() < plan.turned)
    if plan.fit and (size[0] < size[1]) != (window[0] < window[1]):
        angle += np.pi / 2
    flips = [rng.choice([-1, 1]), rng.choice([-1, 1]) if plan.vertical_flips else 1]
    linear = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]) * flips
    if plan.fit:
        linear *= np.min((size - 1) / (np.abs(linear) @ (window - 1)))
    else:
        linear /= rng.choice(plan.scales)
    slack = np.maximum(size - 1 - np.abs(linear) @ (window - 1), 0) / 2
    centre = (size - 1) / 2 + (0 if plan.fit else rng.uniform(-slack, slack))
    # A whole-pixel shift leaves an upright, unscaled window as sharp as the image.
    return np.column_stack([linear, np.round(centre - linear @ (window - 1) / 2)])


def cut(
    image: np.ndarray,
    layers: Sequence[Layer],
    plan: Augmentation,
    rng: Generator,
    offset: float,
    smooth: bool,
) -> tuple[np.ndarray, np.ndarray]:
    """A random window of an image, and its target.

    A label marks the pixel before a step, not the step itself, so a flip would move it to the
    other side and teach the network to draw both. Each label is therefore moved onto its boundary,
    warped with the image, and moved back.

    Args:
        image: H×W×3.
        layers: The labels to sum.
        plan: The choices to draw from.
        rng: The source of those choices.
        offset: How far right of and below a target's pixel the boundary is to lie.
        smooth: Interpolate labels, rather than take the nearest pixel.
    """
    matrix = _placement(image.shape, plan, rng)
    size = plan.window[::-1]

    def warp(values: np.ndarray, shift: np.ndarray | float, flags: int, border: int) -> np.ndarray:
        moved = np.column_stack([matrix[:, :2], matrix[:, 2] + shift])
        return cv2.warpAffine(values, moved, size, None, flags | cv2.WARP_INVERSE_MAP, border)

    flags = cv2.INTER_LINEAR if smooth else cv2.INTER_NEAREST
    shift = matrix[:, :2].sum(1) * offset
    warped = [warp(label, shift - own, flags, cv2.BORDER_REFLECT) for label, own, _ in layers]
    shares = np.array([share for _, _, share in layers], np.float32)
    target = np.tensordot(np.array(warped, np.float32), shares, (0, 0))
    inside = warp(np.ones(image.shape[:2], np.uint8), 0, cv2.INTER_NEAREST, cv2.BORDER_CONSTANT)
    target[inside == 0] = IGNORED
    return warp(image, 0, cv2.INTER_CUBIC, cv2.BORDER_REFLECT), target


def degrade(image: np.ndarray, rng: Generator) -> np.ndarray:
    """Change a float image as cameras and codecs do, leaving its boundaries where they are."""
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)[..., None]
    if rng.random() < 0.6:
        image = grey + (image - grey) * rng.uniform(0.6, 1.4)
        gains = rng.uniform(0.75, 1.2) * rng.uniform(0.88, 1.12, 3)
        image = (image * gains.astype(np.float32)).clip(0, 1) ** float(rng.lognormal(0, 0.2))
    if rng.random() < 0.12:
        image = image[..., rng.permutation(3)]
    if rng.random() < 0.07:
        image = grey.repeat(3, axis=2)
    if rng.random() < 0.04:
        image = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.6, 2.0))
    light = rng.uniform(0.12, 0.5) if rng.random() < 0.05 else 1.0
    image = image * light
    if rng.random() < (0.08 if light == 1 else 0.6):
        noise = rng.standard_normal((*image.shape[:2], rng.choice([1, 3])), np.float32)
        image = image + noise * (rng.uniform(0.01, 0.09) * light**0.5)
    pixels = to_uint8(image.clip(0, 1))
    if rng.random() < 0.08:
        _, data = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(8, 60))])
        pixels = np.asarray(cv2.imdecode(data, cv2.IMREAD_COLOR))
    return pixels / np.float32(255)
