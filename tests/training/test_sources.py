"""A run learns from the files and the edges that were meant."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import edgekit
from edgekit.io.filled import boundaries
from edgekit.network import store
from edgekit.system.errors import InputError
from edgekit.training import loop
from edgekit.training.checkpoint import load_checkpoint
from edgekit.training.recipes import PRESETS, Augmentation

TINY = replace(PRESETS["finetune"], augmentation=Augmentation((48, 48)), batch=2, steps=1)
DISC = np.hypot(*(np.mgrid[:48, :48] - 24)) < 14


def save(root, **files):
    for folder, pixels in files.items():
        path = root / folder.replace("_", "/") / "a.png"
        path.parent.mkdir(parents=True)
        Image.fromarray(pixels).save(path)


@pytest.fixture
def targets(monkeypatch):
    """What each step was asked to draw."""
    seen = []
    advance = loop.Run._advance

    def watched(run, objective, images, target, *rest):
        seen.append(target.numpy())
        return advance(run, objective, images, target, *rest)

    monkeypatch.setattr(loop.Run, "_advance", watched)
    return seen


def test_filled_labels_teach_their_outlines(tmp_path, targets, capsys):
    save(tmp_path, images_train=DISC, labels_train=DISC, images_val=DISC, labels_val=DISC)
    edgekit.train(tmp_path, output=tmp_path / "run", preset=TINY, validation=tmp_path)
    printed = capsys.readouterr().err
    assert "The labels are filled regions" in printed
    assert "ODS" in printed
    assert targets[0][:, 0, 16:32, 16:32].max() == 0
    assert targets[0][0].clip(0).sum() == pytest.approx(boundaries(DISC).sum(), rel=0.2)
    assert load_checkpoint(tmp_path / "run/checkpoint.pt").recipe.label_offset == 0.5
    with pytest.raises(InputError, match=r"other .*label_kind"):
        edgekit.train(tmp_path, output=tmp_path / "run", preset=TINY, label_kind="lines")


@pytest.mark.parametrize(("present", "absent"), [("val", "train"), ("train", "val")])
def test_a_missing_split_is_an_error(tmp_path, present, absent):
    save(tmp_path, **{f"{k}_{s}": DISC for k in ("images", "labels") for s in (present, "test")})
    with pytest.raises(InputError, match=f"no '{absent}' split; it has test, {present}"):
        edgekit.train(tmp_path, output=tmp_path / "run", preset=TINY, validation=tmp_path)


def test_full_labels_teach_the_highest_detail(tmp_path, targets):
    every_edge = boundaries(DISC) | np.eye(48, dtype=bool)
    save(tmp_path, images=DISC, labels=boundaries(DISC), full_deep=every_edge)
    options = {"output": tmp_path / "run", "preset": TINY, "full_labels": tmp_path / "full"}
    with pytest.raises(InputError, match="full_labels cannot apply"):
        edgekit.train(tmp_path, **options)
    weights = edgekit.train(tmp_path, details=True, **options)
    _, default, highest = targets[0][0].clip(0).sum((1, 2))
    assert highest - default == pytest.approx(46, abs=8)
    assert store.load_every_detail(weights).config.planes == 3
