"""Maps that must not move: each was made by release 0.2.0 from `scenes.shapes`."""

from functools import partial
from pathlib import Path

import numpy as np
import pytest
from scenes import shapes

import edgekit

DATA = Path(__file__).parent / "data"
DETECTORS = {
    "format1": partial(
        edgekit.nbed, precision="float32", weights=DATA / "weights-format-1.safetensors"
    ),
    "pblite": edgekit.pblite,
    "classic": partial(edgekit.pblite, recipe="classic"),
    "canny": edgekit.canny,
    "sobel": edgekit.sobel,
}
#: Thinning is discontinuous, so another processor's rounding may move a few pixels.
THINNED = ("pblite", "classic", "canny")


@pytest.mark.parametrize("name", DETECTORS)
def test_a_detector_gives_its_stored_map(name):
    expected = np.load(DATA / "golden.npz")[name]
    edges = DETECTORS[name](shapes(), device="cpu")
    moved = np.abs(edges - expected) > 2e-3
    assert moved.mean() <= (0.005 if name in THINNED else 0)
