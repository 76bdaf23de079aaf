"""Subsets, splits, limits, and the report that says why a score is low."""

import json

import numpy as np
import pytest
from PIL import Image

import edgekit
from edgekit.scoring import mistakes, protocol
from edgekit.system.errors import InputError


def rows(*numbers):
    canvas = np.zeros((200, 200), bool)
    canvas[list(numbers), 20:180] = True
    return canvas


def save(root, files):
    for name, pixels in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(root / name)


@pytest.fixture
def root(tmp_path):
    """`good` is perfect; `$bad$` has a matched, a false and a missed line; `poor` a false one."""
    maps = {"good": rows(50, 100), "$bad$": rows(50, 150), "poor": rows(50, 100, 150)}
    for name, edges in maps.items():
        save(tmp_path, {f"maps/{name}.png": edges, f"labels/{name}.png": rows(50, 100)})
    return tmp_path


def test_the_worst_images_are_drawn_in_order(root):
    score = edgekit.evaluate(root / "maps", root / "labels", output=root / "report")
    worst = json.loads((root / "report/report.json").read_text())["worst"]
    assert [(row["name"][-9:], row["f"]) for row in worst] == [
        ("$bad$.png", 0.5),
        ("/poor.png", pytest.approx(0.8)),
    ]
    assert score.people is None
    picture = np.array(Image.open(root / "report/worst/1.png").convert("RGB"))[-800:]
    for name, row in {"matched": 50, "missed": 100, "false": 150}.items():
        assert tuple(picture[4 * row + 2, 400]) == mistakes.COLOURS[name]
    assert (root / "report/pr_curve.pdf").read_bytes().startswith(b"%PDF")

    edgekit.evaluate(root / "maps", root / "labels", subset="poor", output=root / "report")
    assert [path.name for path in (root / "report/worst").iterdir()] == ["1.png"]


def test_each_person_is_scored_against_the_others(tmp_path):
    score = edgekit.evaluate([rows(50)], [[rows(50), rows(51, 100)]], output=tmp_path)
    assert score.people == pytest.approx((2 / 3, 2 / 3, 2 / 3))


def test_a_subset_is_named_in_any_form_and_needs_no_other_partner(root):
    (root / "maps/$bad$.png").unlink()
    (root / "names.txt").write_text("# mine\ngood.jpg\r\npoor\n")
    for subset in (["good", "poor.png"], root / "names.txt", "*oo*"):
        score = edgekit.evaluate(root / "maps", root / "labels", subset=subset, thresholds=1)
        assert [name[-8:] for name in score.names] == ["good.png", "poor.png"]
    with pytest.raises(InputError, match="'god' matches no file"):
        edgekit.evaluate(root / "maps", root / "labels", subset=["god", "poor"])


def test_a_dataset_without_a_test_split_is_not_scored_whole(tmp_path):
    for split in ("train", "val"):
        save(tmp_path, {f"{kind}/{split}/{split}.png": rows(50) for kind in ("images", "labels")})
    with pytest.raises(InputError, match="no 'test' split; it has train, val"):
        edgekit.evaluate(tmp_path, detector=edgekit.sobel)
    with pytest.raises(InputError, match="no 'test' split; it has train, val"):
        edgekit.evaluate(tmp_path / "images/val", tmp_path)
    assert edgekit.evaluate(tmp_path / "images/val", tmp_path, split="val").ods == 1


def test_work_past_the_limit_is_refused_with_a_tolerance_that_fits(monkeypatch):
    monkeypatch.setattr(protocol, "MOST_WORK", 1e5)
    thick = rows(*range(50, 54))
    assert edgekit.evaluate([rows(51)], [thick], tolerance=0.04).ods > 0.95
    with monkeypatch.context() as patch:
        patch.setattr(protocol, "count_matches", None)
        with pytest.raises(InputError, match=r"prediction 0 would .* --tolerance 0\.047 or less"):
            edgekit.evaluate([rows(50)], [rows(50)], tolerance=0.1)
    assert edgekit.evaluate([rows(50)], [rows(50)], tolerance=0.047).ods == 1
