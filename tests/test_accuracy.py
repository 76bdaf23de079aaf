"""The detectors' scores on generated scenes, whose boundaries are known exactly."""

from functools import partial

import cv2
import numpy as np
import pytest
from scipy import ndimage

import edgekit

SIZE = (160, 240)


def scene(seed):
    """Textured ellipses, one over another, and their outlines."""
    rng = np.random.RandomState(seed)
    regions = np.zeros(SIZE, np.uint8)
    for region in range(1, 6):
        centre = rng.randint(30, 210), rng.randint(30, 130)
        cv2.ellipse(
            regions, centre, rng.randint(20, 60, 2).tolist(), 40 * region, 0, 360, region, -1
        )
    image = rng.uniform(50, 205, (6, 3))[regions]
    for region in range(6):
        grain = ndimage.gaussian_filter(rng.standard_normal(SIZE), rng.uniform(0.6, 1.2))
        image += (rng.uniform(5, 35) * grain / grain.std() * (regions == region))[..., None]
    steps = [np.diff(regions, axis=axis, append=regions.take([-1], axis)) != 0 for axis in (0, 1)]
    return ndimage.gaussian_filter(image, (0.6, 0.6, 0)).clip(0, 255).astype(np.uint8), np.any(
        steps, 0
    )


@pytest.mark.parametrize(
    ("detect", "least"),
    [
        (partial(edgekit.nbed, thin=True), 0.9),
        (partial(edgekit.nbed, thin=True, precision="float32"), 0.9),
        (edgekit.pblite, 0.85),
        (partial(edgekit.pblite, recipe="classic"), 0.55),
    ],
    ids=["nbed", "nbed-float32", "pblite", "classic"],
)
def test_a_detector_finds_outlines_through_texture_better_than_canny(detect, least):
    images, truths = zip(*map(scene, range(4)), strict=True)
    ods = edgekit.evaluate(detect(images), truths, thresholds=19).ods
    assert ods > least
    assert ods > edgekit.evaluate(edgekit.canny(images), truths, thresholds=19).ods
