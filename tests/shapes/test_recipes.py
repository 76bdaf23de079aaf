"""The manual's recipes give the right answers."""

import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scenes import COINS, PART, recipe_pictures

PAGE = Path(__file__).parents[2] / "docs/shapes.md"


@pytest.fixture
def recipe(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, pixels in recipe_pictures().items():
        Image.fromarray(pixels).save(name)

    def run(title):
        text = PAGE.read_text(encoding="utf-8").partition(f"### {title}\n")[2]
        names = {}
        exec(re.search(r"```python\n(.*?)```", text, re.DOTALL)[1], names)
        return names

    return run


def test_counting_and_measuring(recipe):
    areas = recipe("Count and measure objects")["areas"]
    np.testing.assert_allclose(np.sqrt(areas / np.pi), np.array(COINS)[:, 2], atol=0.7)


def test_measuring_a_diameter(recipe):
    assert recipe("Measure a diameter")["diameter"] == pytest.approx(2 * PART[2], abs=0.1)
