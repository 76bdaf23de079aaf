"""Pictures that tests make for themselves, the same on every machine."""

import numpy as np
from scipy.special import ndtr


def shapes(height=56, width=72):
    """A disc, a bar and a striped patch on a ramp, with a little noise: H×W×3, uint8."""
    y, x = np.mgrid[:height, :width]
    y = y / height
    x = x / width
    image = np.dstack([60 + 50 * x, 90 + 40 * y, 150 - 30 * x])
    image[np.hypot(x - 0.35, y - 0.45) < 0.25] = (220, 60, 40)
    image[abs(x + 0.3 * y - 0.9) < 0.06] = (30, 30, 50)
    stripes = (y > 0.75) & (x < 0.5) & (np.arange(width) % 4 < 2)
    image[stripes] = (200, 200, 120)
    noise = np.random.RandomState(0).randint(-4, 5, image.shape)
    return (image + noise).astype(np.uint8)


def shaded(depth, blur=1.0, dark=False, noise=2.0):
    """A grey picture of the shape within which `depth`, the distance to its edge, is positive."""
    inside = ndtr((-depth if dark else depth) / blur)
    grain = noise * np.random.RandomState(0).standard_normal(depth.shape)
    return (50 + 150 * inside + grain).round().astype(np.uint8)


def depth_in_discs(discs, height=128, width=160):
    y, x = np.mgrid[:height, :width]
    return np.max([radius - np.hypot(x - cx, y - cy) for cx, cy, radius in discs], axis=0)


#: The x, the y and the radius of the coins in the manual's recipes, in reading order.
COINS = [(35.3, 30.6, 20), (110.5, 32.2, 16), (84.1, 86.4, 25), (28.7, 96.9, 14), (138, 104, 12)]
PART = (78.4, 63.7, 45.25)


def recipe_pictures():
    return {
        "coins.png": shaded(depth_in_discs(COINS)),
        "part.png": shaded(depth_in_discs([PART]), dark=True),
    }
