from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image
from scenes import shapes

from edgekit.network.config import CONFIGS
from edgekit.network.model import NBED
from edgekit.training import lettering
from edgekit.training.data import Example
from edgekit.training.ranks import join_ranks
from edgekit.training.recipes import PRESETS, Augmentation
from edgekit.training.views import ViewWindows


def test_a_window_comes_with_its_own_part_of_the_backbones_maps(seeded_backbone, tmp_path):
    Image.fromarray(shapes(64, 96)).save(tmp_path / "image.png")
    Image.fromarray(np.eye(64, 96, dtype=bool)).save(tmp_path / "label.png")
    recipe = replace(PRESETS["accurate"], augmentation=Augmentation((32, 48)), views=1)
    example = Example(tmp_path / "image.png", [tmp_path / "label.png"])
    windows = ViewWindows([example], recipe, tmp_path / "maps")
    model = NBED(replace(CONFIGS["accurate"], backbone_taps=(0,))).eval()
    with join_ranks(torch.device("cpu")) as ranks:
        windows.look(model, ranks)
    whole = windows.views[0][0].pixels / 255
    (tokens,) = model.frozen_features(whole[None])
    places = set()
    for number in range(8):
        image, _, maps = windows[number]
        ((y, x),) = [
            (y, x)
            for y, x in np.ndindex(3, 4)
            if torch.equal(whole[:, 16 * y : 16 * y + 32, 16 * x : 16 * x + 48], image)
        ]
        places.add((y, x))
        expected = tokens[0, :, y : y + 2, x : x + 3]
        assert (maps - expected).norm() < 0.05 * expected.norm()
    assert len(places) > 2


@pytest.mark.parametrize("draw", [lettering.strokes, lettering.text])
@pytest.mark.parametrize("seed", range(3))
def test_letterings_labels_lie_on_its_ink(draw, seed):
    ink = draw((96, 128), np.random.default_rng(seed))
    near_ink = torch.max_pool2d(torch.tensor(ink.cover)[None], 3, 1, 1)[0].numpy() > 0
    assert ink.label.max() > 0.7
    assert ink.label[~near_ink].sum() < 0.01 * ink.label.sum()
