import cv2
import numpy as np
import pytest
import torch
from scenes import PART, depth_in_discs, shaded

import edgekit


def drawn(*segments):
    edges = np.zeros((80, 80), np.float32)
    for start, stop in segments:
        cv2.line(edges, start, stop, 1)
    return edges


def across(x, y, degrees):
    return (x - 48.3) * np.cos(np.radians(degrees)) + (y - 47.6) * np.sin(np.radians(degrees))


@pytest.mark.parametrize("dark", [False, True])
@pytest.mark.parametrize("blur", [0.7, 1.5])
@pytest.mark.parametrize("radius", [14, 45.25])
def test_a_disc_is_found_within_a_tenth_of_a_pixel(radius, blur, dark):
    picture = shaded(depth_in_discs([(78.4, 63.7, radius)]), blur, dark)
    (outline,) = edgekit.contours(edgekit.nbed(picture), image=picture)
    assert outline.closed
    assert np.abs(np.hypot(*(outline.points - (78.4, 63.7)).T) - radius).mean() < 0.1
    assert outline.length == pytest.approx(2 * np.pi * radius, abs=1)
    assert np.sqrt(outline.area / np.pi) == pytest.approx(radius, abs=0.1)


@pytest.mark.parametrize("dark", [False, True])
@pytest.mark.parametrize("degrees", [0, 17, 40, 90])
@pytest.mark.parametrize("figure", ["step", "stroke"])
def test_a_line_is_found_within_a_tenth_of_a_pixel(figure, degrees, dark):
    distance = across(*np.mgrid[:96, :96][::-1], degrees)
    picture = shaded(distance if figure == "step" else 0.8 - np.abs(distance), 0.8, dark)
    line = edgekit.contours(edgekit.nbed(picture), image=picture)[0]
    assert line.length > 90
    assert line.area == 0
    assert np.abs(across(*line.points.T, degrees)).mean() < 0.1


def test_any_form_of_the_picture_gives_the_same_points():
    grey = shaded(depth_in_discs([PART]))
    edges = edgekit.nbed(grey)
    expected = edgekit.contours(edges, grey)[0].points
    equal_brightness = np.dstack([grey, 255 - grey, 0 * grey])
    for picture in (grey / 255, grey * np.uint16(16), torch.tensor(grey)[None], equal_brightness):
        points = edgekit.contours(torch.tensor(edges), picture)[0].points
        np.testing.assert_allclose(points, expected, atol=0.05)


@pytest.mark.parametrize("blur", [0.01, 1.5])
def test_a_stem_ends_on_the_bar_that_runs_through(blur):
    edges = cv2.GaussianBlur(drawn([(5, 20), (75, 25)], [(40, 23), (30, 70)]), (0, 0), blur)
    bar, stem = edgekit.contours(edges / edges.max())
    assert np.ptp(bar.points[:, 0]) > 68
    assert any((bar.points == end).all(axis=1).any() for end in stem.points[[0, -1]])


def test_crossing_lines_stay_whole():
    lines = edgekit.contours(drawn([(5, 40), (75, 40)], [(30, 5), (50, 75)]))
    assert [line.length for line in lines] == pytest.approx([72.8, 70], abs=2)


def test_an_outline_stays_closed_beside_spurs_and_fainter_lines():
    edges = 0.4 * drawn([(60, 20), (79, 20)], [(0, 60), (20, 60)])
    edges = np.maximum(edges, drawn([(20, 20), (16, 16)]))
    cv2.rectangle(edges, (20, 20), (60, 60), 1)
    square, *others = edgekit.contours(edges)
    assert square.area == pytest.approx(1600, rel=0.02)
    assert square.strength == pytest.approx(1, abs=0.02)
    assert len(others) == 2


@pytest.mark.parametrize(("gap", "lines"), [(1, 1), (5, 1), (8, 2)])
def test_small_gaps_are_bridged(gap, lines):
    assert len(edgekit.contours(drawn([(5, 40), (30, 40)], [(31 + gap, 40), (75, 40)]))) == lines


def test_specks_and_faint_lines_are_dropped():
    edges = drawn([(5, 10), (10, 10)], [(5, 40), (70, 40)]) + 0.1 * drawn([(5, 60), (70, 60)])
    assert len(edgekit.contours(edges)) == 1
    assert len(edgekit.contours(edges, min_length=3)) == 2
    assert len(edgekit.contours(edges, threshold=0.05)) == 2


@pytest.mark.parametrize("shape", [(1, 1), (30, 40)])
def test_an_empty_map_has_no_contours(shape):
    assert edgekit.contours(np.zeros(shape), np.zeros(shape), threshold=0) == []


@pytest.mark.parametrize(
    ("edges", "options", "message"),
    [
        (np.zeros((2, 8, 8)), {}, "one H×W map"),
        ([np.zeros((8, 8))] * 2, {}, "H×W map"),
        (np.zeros((8, 8)), {"image": np.zeros((8, 9))}, "8×8 but the image is 9×8"),
        (np.zeros((8, 8)), {"threshold": 2}, "threshold"),
        (np.zeros((8, 8)), {"min_length": np.nan}, "min_length"),
    ],
)
def test_bad_arguments_are_named(edges, options, message):
    with pytest.raises(ValueError, match=message):
        edgekit.contours(edges, **options)
