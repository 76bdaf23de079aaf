import numpy as np
import pytest
from scenes import COINS, depth_in_discs
from skimage.metrics import variation_of_information

import edgekit


def by_definition(labels, truth):
    covering = sum(
        np.mean(truth == true)
        * max(
            np.sum((truth == true) & (labels == ours)) / np.sum((truth == true) | (labels == ours))
            for ours in np.unique(labels)
        )
        for true in np.unique(truth)
    )
    first, second = np.triu_indices(labels.size, 1)
    together = [part.flat[first] == part.flat[second] for part in (labels, truth)]
    return covering, np.equal(*together).mean(), variation_of_information(truth, labels).sum()


def test_figures_follow_their_definitions():
    y, x = np.mgrid[:24, :30]
    edges = np.random.default_rng(0).random(x.shape, np.float32)
    people = [x // 10, 2 * (y // 12) + (x > 17)]
    score = edgekit.evaluate_regions([edges], [people], thresholds=7)
    for threshold, figures in zip(score.thresholds, score.figures[0], strict=True):
        labels = edgekit.regions(edges, threshold)
        expected = np.mean([by_definition(labels, person) for person in people], axis=0)
        np.testing.assert_allclose(figures, expected)
    assert score.variation.ods == score.figures[0, :, 2].min()
    assert score.covering.ois == score.images[0].covering == score.figures[0, :, 0].max()


def test_lines_are_no_truth_and_labels_no_map():
    depth = depth_in_discs(COINS)
    lines = np.abs(depth) < 0.6
    with pytest.raises(ValueError, match="expected filled regions"):
        edgekit.evaluate_regions([lines], [lines])
    with pytest.raises(ValueError, match="expected an edge map"):
        edgekit.evaluate_regions([edgekit.regions(lines).astype(np.uint16)], [depth > 0])


def test_gpb_ucm_gets_its_published_figures(shared):
    score = edgekit.evaluate_regions(
        shared / "reference/bsds-bench/gpb-ucm/png", shared / "data/BSDS500", thresholds=24
    )
    assert score.covering.ods == pytest.approx(0.59, abs=0.006)
    assert score.rand.ods == pytest.approx(0.83, abs=0.006)
    assert score.variation.ods == pytest.approx(1.69, abs=0.02)
