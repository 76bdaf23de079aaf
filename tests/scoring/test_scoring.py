import json

import cv2
import numpy as np
import pytest
import torch
from PIL import Image
from scipy.io import savemat

import edgekit
from edgekit.ops.matching import thin
from edgekit.scoring import report
from edgekit.scoring.plot import save_plot


def outline(shift=0, thickness=1):
    canvas = np.zeros((200, 300), np.uint8)
    return cv2.ellipse(canvas, (150 + shift, 100), (90, 60), 20, 0, 360, 255, thickness)


@pytest.mark.parametrize(
    ("name", "thresholds", "allowed"), [("demo", 5, 0.002), ("gpb-ucm", 99, 0.001)]
)
def test_equals_the_official_benchmark(shared, tmp_path, name, thresholds, allowed):
    root = shared / "reference/bsds-bench" / name
    truth = root / "groundTruth" if name == "demo" else shared / "data/BSDS500"
    score = edgekit.evaluate(root / "png", truth, thresholds=thresholds)
    official = np.loadtxt(root / "expected/eval_bdry.txt")
    np.testing.assert_allclose([score.ods, score.ois, score.ap], official[[3, 6, 7]], atol=allowed)
    report.write_files(score, tmp_path)
    for file in ("eval_bdry.txt", "eval_bdry_thr.txt", "eval_bdry_img.txt"):
        ours, theirs = (
            np.loadtxt(folder / file, ndmin=2) for folder in (tmp_path, root / "expected")
        )
        assert ours.shape == theirs.shape
        np.testing.assert_allclose(ours[:, -1], theirs[:, -1], atol=0.004)
    assert json.loads((tmp_path / "report.json").read_text())["ods"] == score.ods


def test_counts_follow_the_protocol():
    first, second, prediction = np.zeros((3, 100, 100))
    first[20, 10:90] = second[21, 10:50] = 1
    prediction[20, 10:90], prediction[70, 10:30] = 0.5, 0.75
    score = edgekit.evaluate([prediction], [[first, second]], thresholds=3)
    assert score.counts.tolist() == [[[120, 120, 80, 100], [120, 120, 80, 100], [0, 120, 0, 20]]]
    assert (score.ods, score.r50, score.crispness) == (pytest.approx(8 / 9), 1, 1)


SAVERS = {
    "0-1.png": lambda m: Image.fromarray(m // 255),
    "rgb.PNG": lambda m: Image.fromarray(m).convert("RGB"),
    "red.bmp": lambda m: Image.fromarray(np.dstack([m, 0 * m, 0 * m])),
    "one-bit.tif": lambda m: Image.fromarray(m > 0),
    "palette.png": lambda m: Image.fromarray(m).convert("P"),
    "deep.png": lambda m: Image.fromarray(m.astype(np.uint16) * 257),
    "ink-on-clear.png": lambda m: Image.fromarray(np.dstack([0 * m] * 3 + [m])),
    "ringing.jpg": Image.fromarray,
}


@pytest.mark.parametrize("name", SAVERS)
def test_labels_as_people_save_them_score_as_clean_ones(tmp_path, name):
    SAVERS[name](outline()).save(tmp_path / name)
    expected = edgekit.evaluate([outline(3)], [outline()], thresholds=3)
    assert 0.3 < expected.ods < 0.9
    np.testing.assert_array_equal(
        edgekit.evaluate([outline(3)], [tmp_path / name], thresholds=3).counts, expected.counts
    )


def test_every_form_of_prediction_scores_alike(tmp_path):
    edges = outline(2) / 255 * np.linspace(0.1, 0.9, 300)
    np.save(tmp_path / "a.npy", edges[None, None])
    savemat(tmp_path / "a.mat", {"result": edges})
    cv2.imwrite(str(tmp_path / "a.png"), np.round(edges * 65535).astype(np.uint16))
    expected = edgekit.evaluate([edges], [outline()], thresholds=2).counts
    for form in (
        torch.tensor(edges)[None],
        np.round(edges * 255).astype(np.uint8),
        *tmp_path.iterdir(),
    ):
        np.testing.assert_allclose(
            edgekit.evaluate([form], [outline()], thresholds=2).counts, expected, atol=2
        )


@pytest.mark.parametrize("thickness", [2, 3, 6])
def test_thick_labels_are_thinned_and_the_report_says_so(thickness):
    score = edgekit.evaluate([outline()], [outline(thickness=thickness)])
    assert score.ods > 0.97
    assert edgekit.evaluate([outline()], [thin(outline())]).thinned_labels == 0
    assert "1 thick labels were thinned first" in report.as_table(score)


def test_empty_maps_score_without_nan():
    empty = np.zeros((200, 300))
    for prediction, truth in ((empty, empty), (empty, outline()), (outline(), empty)):
        score = edgekit.evaluate([prediction], [truth], nms=True)
        assert (score.ods, score.ois, score.ap, score.r50) == (0, 0, 0, 0)
        assert "NaN" not in report.as_json(score)


def test_nms_and_crispness():
    glow = cv2.GaussianBlur(outline() / 255, (0, 0), 2) * 4
    score = edgekit.evaluate([glow], [outline()], nms=True)
    assert score.ods > 0.97
    assert 0.15 < score.crispness < 0.3


@pytest.mark.parametrize(
    ("prediction", "message"),
    [
        (None, r"b\.png has no partner"),
        (outline()[:50], r"b\.npy is 300×50 but .*b\.png is 300×200"),
        (outline() * np.nan, r"b\.npy: expected finite"),
        (outline() * 1.0, r"b\.npy: expected values in \[0, 1\]"),
        (255 - outline(), r"b\.npy: most of it is edge"),
    ],
)
def test_a_mistake_stops_the_run_and_names_the_file(tmp_path, monkeypatch, prediction, message):
    for folder in ("maps", "truth"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "Thumbs.db").write_text("stray")
        (tmp_path / folder / "._a.png").write_text("stray")
        Image.fromarray(outline()).save(tmp_path / folder / "a.png")
    Image.fromarray(outline()).save(tmp_path / "truth/b.png")
    if prediction is not None:
        np.save(tmp_path / "maps/b.npy", prediction)
    monkeypatch.setattr("edgekit.scoring.protocol.count_matches", None)
    with pytest.raises(ValueError, match=message):
        edgekit.evaluate(tmp_path / "maps", tmp_path / "truth")


def test_files_pair_by_stem_with_a_folder_or_a_list_file(tmp_path):
    for name, shift in {
        "maps/a": 0,
        "maps/b": 9,
        "truth/a_1": 0,
        "truth/a_2": 0,
        "truth/b": 9,
    }.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        Image.fromarray(outline(shift)).save(tmp_path / f"{name}.png")
    (tmp_path / "test.lst").write_text("maps/b.png truth/b.png\nmaps/a.png truth/a_1.png")
    for maps in (tmp_path / "maps", [tmp_path / "maps/b.png", tmp_path / "maps/a.png"]):
        for truth in ("truth", "test.lst"):
            assert edgekit.evaluate(maps, tmp_path / truth, thresholds=1).ods == 1
    with pytest.raises(ValueError, match="arrays have none"):
        edgekit.evaluate([outline()], tmp_path / "truth")


def test_names_in_a_plot_stay_text(tmp_path):
    curve = edgekit.evaluate([outline(3)], [outline()]).curve
    save_plot({r"$\oops{$": curve, "_hidden": curve}, tmp_path / "plot.svg")
    assert all(name in (tmp_path / "plot.svg").read_text() for name in (r"$\oops{$", "_hidden"))


def test_listed_files_pair_however_their_accents_are_stored(tmp_path):
    (tmp_path / "labels").mkdir()
    for path in (tmp_path / "e\u0301.npy", tmp_path / "labels/\u00e9.npy"):
        np.save(path, np.eye(20))
    assert edgekit.evaluate([tmp_path / "e\u0301.npy"], tmp_path / "labels").ods == 1
