from functools import partial

import cv2
import numpy as np
import pytest
from scenes import depth_in_discs, shaded, shapes
from scipy import ndimage

import edgekit
from edgekit.inference.pyramid import octaves
from edgekit.network import store

DISCS = [(300, 400, 220), (900, 380, 150)]


@pytest.fixture(scope="module")
def large():
    """Outlines that are soft ramps, under grain."""
    depth = depth_in_discs(DISCS, 800, 1200)
    return depth, shaded(depth, blur=5, noise=6)


def crispness(edges):
    return edgekit.nms(edges).sum() / edges.sum()


@pytest.mark.parametrize(
    "detect",
    [edgekit.nbed, edgekit.pblite, partial(edgekit.nbed, resolution=200)],
    ids=["nbed", "pblite", "resolution"],
)
def test_soft_outlines_come_out_as_one_crisp_line_on_the_edge(large, detect):
    depth, image = large
    edges = detect(image)
    lines = edgekit.nms(edges) > 0.25
    assert edges.shape == image.shape
    assert crispness(edges) > 0.3
    assert np.abs(depth[lines]).mean() < 2.5  # Half the blur.
    assert np.abs(depth[lines]).max() < 8
    if detect is not edgekit.pblite:  # Its thinning leaves gaps.
        areas = np.bincount(ndimage.label(~lines)[0].ravel())[1:]
        assert (areas > 30).sum() == 1 + len(DISCS)


def test_regions_that_meet_stay_closed():
    small = np.full((200, 300), 60, np.uint8)
    small[:, 150:] = 170
    small[100:, 150:] = 235
    image = cv2.resize(small, None, fx=4, fy=4, interpolation=cv2.INTER_CUBIC)
    labels = edgekit.regions(edgekit.nbed(image), threshold=0.2)
    assert len(np.unique(labels)) == 3


def test_small_sharp_things_in_a_large_image_are_kept():
    depth = np.tile(depth_in_discs([(20, 20, 7)], 40, 40), (20, 30))
    lines = edgekit.nbed(shaded(depth, blur=0.4), thin=True) > 0.25
    assert ndimage.label(~lines)[1] == pytest.approx(20 * 30, rel=0.05)
    assert np.abs(depth[lines]).mean() < 0.8


@pytest.mark.parametrize("size", [(321, 481), (481, 321), (40, 5000), (1, 1)])
def test_an_image_of_the_learned_size_or_less_has_one_level(size):
    image = shapes(*size)
    assert octaves(*size) == 0
    assert np.array_equal(edgekit.nbed(image), edgekit.nbed(image, scales=(1,)))


@pytest.mark.parametrize("level", [1, 2])
def test_the_map_does_not_jump_where_a_level_is_added(photo, level):
    height, width = 321 * level, 481 * level
    image = cv2.resize(photo, (width + 2, height), interpolation=cv2.INTER_CUBIC)
    assert octaves(height, width) == level - 1 < octaves(height, width + 2)
    before = edgekit.nbed(image[:, :width], precision="float32")[:, :-40]
    after = edgekit.nbed(image, precision="float32")[:, : width - 40]
    assert np.abs(after - before).sum() < 0.03 * before.sum()


def test_other_weights_run_at_full_size_unless_asked(tmp_path):
    path = tmp_path / "own.safetensors"
    store.save(edgekit.load(), path)
    image = shapes(400, 600)
    detect = partial(edgekit.nbed, image, precision="float32")
    assert np.allclose(detect(weights=path), detect(scales=(1,)), atol=1e-5)
    assert np.allclose(detect(weights=path, scales="pyramid"), detect(), atol=1e-3)
    assert not np.allclose(detect(weights=path), detect(), atol=0.05)


@pytest.mark.parametrize("size", [(1, 1), (3, 500), (333, 257), (64, 64)])
@pytest.mark.parametrize("resolution", [1, 9, 64, 100])
def test_any_resolution_keeps_the_size(size, resolution):
    if size == (3, 500):
        resolution = min(resolution, 9)
    edges = edgekit.nbed(shapes(*size), resolution=resolution)
    assert edges.shape == size
    assert 0 <= edges.min() <= edges.max() <= 1


@pytest.mark.parametrize("resolution", [50, 77, 160, 300])
def test_a_step_stays_in_its_place_at_any_resolution(resolution):
    step = np.repeat([[40] * 141 + [200] * 130], 201, axis=0).astype(np.uint8)
    found = edgekit.nbed(step, resolution=resolution)[100].argmax()
    assert abs(found - 140) <= max(100 / resolution, 1)


def test_a_large_photos_guide_keeps_its_ink_when_shrunk(photo):
    large = cv2.resize(photo, (1536, 1536), interpolation=cv2.INTER_CUBIC)
    small = cv2.resize(large, (512, 512), interpolation=cv2.INTER_AREA)
    guide = edgekit.condition(large)
    assert guide.size == (1536, 1536)
    own = np.array(edgekit.condition(small))
    assert np.array(guide.resize((512, 512))).mean() == pytest.approx(own.mean(), rel=0.1)


@pytest.mark.parametrize("width", [1, 2, 3.5, 9])
def test_lines_have_the_width_that_is_asked_for(width):
    step = np.repeat([[40] * 41 + [200] * 39], 60, axis=0).astype(np.uint8)
    row = edgekit.nbed(step, line_width=width)[30, 25:55]
    assert row.sum() / row.max() == pytest.approx(width, abs=0.2)
    guide = np.array(edgekit.condition(step, line_width=width))[30, 25:55, 0]
    assert np.abs(guide / 255 - row).max() < 0.01


@pytest.mark.parametrize(
    "options",
    [
        {"resolution": 0},
        {"resolution": 2.5},
        {"resolution": 30000},
        {"line_width": 0},
        {"line_width": float("nan")},
        {"scales": "all"},
    ],
)
def test_bad_options_are_refused(options):
    with pytest.raises(ValueError, match=next(iter(options)).replace("_", " ")):
        edgekit.nbed(shapes(), **options)
