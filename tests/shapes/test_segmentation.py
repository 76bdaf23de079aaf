import numpy as np
import pytest
import torch
from PIL import Image
from scenes import COINS, depth_in_discs, shaded
from scipy import ndimage
from skimage.measure import label, regionprops

import edgekit
from edgekit.shapes.measures import measure


@pytest.fixture(scope="module")
def edges(photo):
    return edgekit.nbed(photo, device="cpu")


def refines(fine, coarse):
    return len(np.unique(fine.astype(np.int64) * (coarse.max() + 1) + coarse)) == len(
        np.unique(fine)
    )


@pytest.mark.parametrize("threshold", [0.02, 0.1, 0.3, 0.5])
def test_every_threshold_leaves_closed_regions_and_no_loose_ends(edges, threshold):
    lines = edgekit.hierarchy(edges) >= threshold
    labels = edgekit.regions(edges, threshold)
    assert labels.max() > 1
    assert refines(label(~lines, connectivity=1)[~lines], labels[~lines])
    divides = ndimage.maximum_filter(labels, 3) > ndimage.minimum_filter(labels, 3)
    assert divides[lines].all()


def test_regions_nest_and_are_numbered_in_reading_order(edges):
    finer = edgekit.regions(edges, 0)
    for threshold in (0.05, 0.2, 0.4, 1):
        labels = edgekit.regions(edges, threshold)
        np.testing.assert_array_equal(label(labels, connectivity=1), labels)
        assert refines(finer, labels)
        finer = labels


@pytest.mark.parametrize("min_size", [1, 30, 200])
@pytest.mark.parametrize("count", [1, 2, 25])
def test_count_and_min_size_hold_together(edges, count, min_size):
    labels = edgekit.regions(edges, count=count, min_size=min_size)
    assert labels.max() == count == label(labels, connectivity=1).max()
    assert np.bincount(labels.ravel())[1:].min() >= min_size


@pytest.mark.parametrize("detector", ["nbed", "pblite", "sobel", "canny"])
def test_any_detector_finds_the_coins(detector):
    picture = shaded(depth_in_discs(COINS))
    _, *coins = measure(edgekit.regions(getattr(edgekit, detector)(picture), min_size=50))
    found = [(coin.x, coin.y, np.sqrt(coin.area / np.pi)) for coin in coins]
    np.testing.assert_allclose(found, COINS, atol=1)


def test_a_gap_in_a_thin_outline_does_not_leak():
    ring = 1.0 * (np.abs(depth_in_discs([(80, 64, 30)])) <= 0.5)
    ring[60:68, :80] = 0
    labels = edgekit.regions(ring, 0.8)
    assert labels.max() == 2
    assert np.sum(labels == 2) == pytest.approx(np.pi * 30**2, rel=0.04)


@pytest.mark.parametrize("value", [0, 0.5, 1])
@pytest.mark.parametrize("shape", [(1, 1), (1, 7), (40, 30)])
def test_a_flat_map_is_one_region(shape, value):
    flat = np.full(shape, value, np.float32)
    assert not edgekit.hierarchy(flat).any()
    assert (edgekit.regions(flat, count=5) == 1).all()


@pytest.mark.parametrize("function", [edgekit.hierarchy, edgekit.regions])
def test_results_take_the_form_of_the_maps(edges, function):
    kept = edges.copy()
    alone = function(edges)
    batch = function(torch.tensor(np.stack([edges.T, edges])))
    assert torch.equal(batch[1], torch.tensor(alone))
    np.testing.assert_array_equal(function([edges.astype(float, order="F")])[0], alone)
    np.testing.assert_array_equal(edges, kept)
    grey = (255 * edges).astype(np.uint8)
    np.testing.assert_array_equal(function(Image.fromarray(grey).convert("RGB")), function(grey))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"threshold": 0.2, "count": 3}, "both"),
        ({"threshold": 128}, "threshold"),
        ({"threshold": np.nan}, "threshold"),
        ({"count": 0}, "count"),
        ({"min_size": -1}, "min_size"),
    ],
)
def test_bad_options_are_named(edges, options, message):
    with pytest.raises(ValueError, match=message):
        edgekit.regions(edges, **options)


@pytest.mark.parametrize("function", [edgekit.hierarchy, edgekit.regions, edgekit.contours])
def test_what_is_no_map_is_refused(function, photo):
    for wrong in (np.full((5, 5), np.nan), np.full((5, 5), 200.0), np.zeros((0, 5)), photo):
        with pytest.raises(ValueError, match="expected"):
            function(wrong)


def test_measures_agree_with_scikit_image(edges):
    labels = edgekit.regions(edges, count=30)
    labels[labels == 4] = 0
    for ours, theirs in zip(measure(labels), regionprops(labels), strict=True):
        assert (ours.region, ours.area) == (theirs.label, theirs.area)
        assert (ours.y, ours.x) == pytest.approx(theirs.centroid, abs=1e-3)
        assert (ours.top, ours.left, ours.top + ours.height, ours.left + ours.width) == theirs.bbox
