import numpy as np
import pytest
import torch
from scipy import ndimage
from skimage.morphology import skeletonize

import edgekit
from edgekit.ops import edge_nms, suppression


def thinned(array, device="cpu", protocol="thin"):
    edges = torch.tensor(array, dtype=torch.float32, device=device)
    return edge_nms(edges[None], protocol)[0].cpu().numpy()


@pytest.fixture(scope="module")
def photo_map(photo):
    # Sobel's map does not change with the weights, and has many junctions.
    edges = ndimage.gaussian_filter(edgekit.sobel(photo, device="cpu"), 1)
    return edges / edges.max()


@pytest.mark.parametrize("protocol", ["thin", "crests", "bsds"])
@pytest.mark.parametrize(
    "shape",
    [(1, 1, 1), (1, 2, 9), (2, 31, 65), (1, 33, 63), (1, 49, 257), (1, 47, 3), (1, 71, 135)],
)
def test_matches_the_plain_form(device, shape, protocol):
    edges = torch.rand(shape[::-1], device=device).permute(2, 1, 0)
    result = edge_nms(edges, protocol)
    wrong = ~((result - suppression.plain(edges.double(), protocol)).abs() < 1e-6)
    assert wrong.sum() <= edges.numel() // 2000
    assert torch.equal(result, edge_nms(edges, protocol))


def test_bsds_follows_the_papers_formula():
    def triangle(x, radius):
        taps = np.r_[1 : radius + 2, radius:0:-1] / (radius + 1) ** 2
        return ndimage.correlate(x, np.outer(taps, taps), mode="reflect")

    edges = np.random.default_rng(0).random((60, 70))
    e = triangle(edges, 1)
    oy, ox = np.gradient(triangle(e, 4))
    oyy, oxy = np.gradient(oy)
    oxx = np.gradient(ox, axis=1)
    angle = np.arctan(oyy * np.sign(-oxy) / (oxx + 1e-5)) % np.pi
    y, x = np.mgrid[:60, :70]
    sides = [
        ndimage.map_coordinates(
            e, [y + d * np.sin(angle), x + d * np.cos(angle)], order=1, mode="nearest"
        )
        for d in (-1, 1)
    ]
    fade = np.minimum(np.minimum(y, 59 - y), 5) * np.minimum(np.minimum(x, 69 - x), 5) / 25
    expected = e * (1.01 * e >= np.maximum(*sides)) * fade
    assert (np.abs(thinned(edges, protocol="bsds") - expected) > 1e-6).sum() <= 2


@pytest.mark.parametrize("blur", [0, 1.2])
@pytest.mark.parametrize("thickness", range(1, 6))
@pytest.mark.parametrize("figure", ["square", "circle"])
def test_outlines_stay_closed_and_one_pixel_wide(figure, thickness, blur):
    y, x = np.abs(np.mgrid[:64, :64] - 32)
    distance = np.maximum(x, y) if figure == "square" else np.hypot(x, y)
    band = ndimage.gaussian_filter(
        1.0 * (np.abs(distance - 19.5 - thickness / 2) <= thickness / 2), blur
    )
    result = thinned(band)
    line = result > 0.1
    assert ndimage.label(~line)[1] == 2
    assert not (line[1:, 1:] & line[1:, :-1] & line[:-1, 1:] & line[:-1, :-1]).any()
    assert line[32].sum() == line[:, 32].sum() == 2
    np.testing.assert_array_equal(result[line], band.astype(np.float32)[line])


@pytest.mark.parametrize("row", [0, 1, 10, 18, 19])
def test_lines_reach_and_follow_the_border(device, row):
    edges = np.zeros((20, 20), np.float32)
    edges[row] = 0.7
    np.testing.assert_array_equal(thinned(edges, device), edges)
    np.testing.assert_array_equal(thinned(edges.T, device), edges.T)


def test_a_flat_map_has_no_lines(device):
    assert not thinned(np.full((20, 30), 0.4), device).any()


@pytest.mark.parametrize("period", range(3, 11))
def test_parallel_lines_stay_at_any_spacing(period):
    edges = np.zeros((30, 60), np.float32)
    edges[:, 1::period] = 1
    np.testing.assert_array_equal(thinned(edges), edges)


def enclosed(lines, least_area):
    """How many areas of this size the lines cut off from the image's border."""
    labels, _ = ndimage.label(np.pad(~lines, 1, constant_values=True))
    return (np.bincount(labels.ravel())[2:] >= least_area).sum()


@pytest.mark.parametrize("blur", [0, 1, 2])
@pytest.mark.parametrize("degrees", [0, 20, 45])
@pytest.mark.parametrize("weak", [1, 0.5, 0.2])
def test_a_line_joins_a_stronger_one(device, weak, degrees, blur):
    y, x = np.mgrid[:48, :48] - 23.7
    radius = np.hypot(x, y)
    across = x * np.cos(np.radians(degrees)) + y * np.sin(np.radians(degrees))

    def line(distance):
        return np.exp(-(distance**2) / (2 * blur**2)) if blur else 1.0 * (np.abs(distance) <= 0.5)

    halved_ring = np.maximum(line(radius - 16), weak * line(across) * (radius < 16))
    lines = thinned(halved_ring, device) > 0.7 * weak
    assert enclosed(lines, 100) == 2
    assert lines.sum() < 1.25 * (2 * np.pi + 2) * 16


@pytest.mark.parametrize("threshold", [0.1, 0.2, 0.3])
def test_a_photo_keeps_its_skeletons_regions(device, photo_map, threshold):
    skeleton = skeletonize(photo_map > threshold)
    lines = thinned(photo_map, device) > threshold
    assert enclosed(lines, 10) >= 0.85 * enclosed(skeleton, 10) > 0
    assert ndimage.binary_erosion(lines, np.ones((2, 2))).sum() < 0.03 * lines.sum()


def test_closing_only_adds_to_the_crests(device, photo_map):
    crests = thinned(photo_map, device, "crests")
    lines = thinned(photo_map, device)
    np.testing.assert_array_equal(lines[crests > 0], crests[crests > 0])
    np.testing.assert_array_equal(lines[lines > 0], photo_map[lines > 0])


def test_a_photo_matches_the_plain_form(device, photo_map):
    expected = suppression.plain(torch.tensor(photo_map).double()[None], "thin")[0].numpy()
    assert np.mean(thinned(photo_map, device) != expected) < 5e-4


def test_noise_grows_no_bristles_on_a_line():
    band = np.exp(-((np.arange(40) - 20) ** 2) / 8)[:, None]
    noise = 0.01 * np.random.default_rng(0).random((40, 200))
    lines = thinned(0.9 * band + noise) > 0.3
    assert lines[20].all()
    assert lines.sum() == 200


@pytest.mark.parametrize("value", [np.nan, np.inf, -1])
def test_values_that_are_no_map_stay_local(device, value):
    edges = np.random.default_rng(0).random((60, 60))
    clean = thinned(edges, device)
    edges[[0, 5, 59], [0, 5, 0]] = value
    np.testing.assert_array_equal(thinned(edges, device)[:, 22:], clean[:, 22:])
