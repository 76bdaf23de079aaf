"""Pictures that tests make for themselves, the same on every machine."""

import numpy as np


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
