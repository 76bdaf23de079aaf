"""Deep data is shown so that its signal is found, and its noise is not."""

import io

import numpy as np
import pytest
import tifffile
import torch
from scenes import shapes

import edgekit
from edgekit.io.arrays import page_of_array
from edgekit.io.pictures import Reading, picture_of

GREY = shapes(96, 128)[..., 1]
DISC = np.hypot(*np.mgrid[-48:48, -64:64]) < 25
RING = np.abs(np.hypot(*np.mgrid[-48:48, -64:64]) - 25) < 3


def shown(values, **reading):
    return picture_of(page_of_array(values), Reading(**reading)).pixels[..., 0]


def test_a_sixteen_bit_copy_gives_its_originals_map(photo):
    for image in (photo, photo // 8):
        deep = image.astype(np.uint16) * 257
        np.testing.assert_allclose(edgekit.nbed(deep), edgekit.nbed(image), atol=1e-3)


@pytest.mark.parametrize("seed", range(8))
def test_hot_and_dead_pixels_change_nothing_elsewhere(seed):
    rng = np.random.default_rng(seed)
    clean = (GREY * rng.uniform(1, 16) + rng.choice([0, 900, 30000])).astype(np.uint16)
    faulty = clean.copy()
    faulty.flat[rng.choice(clean.size, 6)] = [65535] * 4 + [0] * 2
    assert np.abs(shown(faulty) - shown(clean))[faulty == clean].max() < 0.01


@pytest.mark.parametrize(("pedestal", "signal", "noise"), [(30000, 100, 5), (100, 12, 1)])
def test_a_signal_on_a_pedestal_is_found(pedestal, signal, noise):
    values = np.random.default_rng(0).normal(pedestal + signal * DISC, noise)
    edges = edgekit.nbed(values.astype(np.uint16))
    assert (edges * RING)[30:66].max(axis=1).min() > 0.3
    assert edges[~RING].max() < 0.25


@pytest.mark.parametrize("mean", [0.3, 5, 100, 20000])
def test_pure_noise_stays_empty(mean):
    counts = np.random.default_rng(0).poisson(mean, GREY.shape)
    assert edgekit.nbed(counts.astype(np.uint16)).max() < 0.05


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.uint16, np.int64])
def test_zeros_and_ones_are_a_mask(dtype):
    expected = edgekit.nbed(DISC * np.uint8(255))
    assert expected.max() > 0.5
    mask = DISC.astype(dtype)
    np.testing.assert_allclose(edgekit.nbed(mask), expected, atol=1e-4)
    np.testing.assert_allclose(edgekit.nbed(torch.from_numpy(mask)[None]), expected, atol=1e-4)


def test_value_range_sets_the_window():
    values = GREY.astype(np.uint16) * 10
    expected = (values.clip(500, 1500) - 500) / 1000
    np.testing.assert_allclose(shown(values, value_range=(500, 1500)), expected, atol=1e-6)
    floats = torch.from_numpy(values.astype(np.float32))[None]
    edges = edgekit.nbed(floats, value_range=(500, 1500))
    np.testing.assert_allclose(edges, edgekit.nbed(expected), atol=1e-4)


def test_one_window_serves_a_stack_so_a_fading_signal_fades():
    noise = np.random.default_rng(0).normal(0, 3, (5, *DISC.shape))
    stack = 5000 + noise + DISC * np.array([0, 900, 300, 30, 0])[:, None, None]
    file = io.BytesIO()
    tifffile.imwrite(file, stack.astype(np.uint16))
    empty, bright, dim, faint, _ = edgekit.nbed(file).max(axis=(1, 2))
    assert empty < 0.03
    assert min(bright, dim) > max(faint, 0.5)
