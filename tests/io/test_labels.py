"""Labels as people really make them give the edges that they mean."""

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image

import edgekit
from edgekit.io.drawings import read_drawings
from edgekit.io.filled import boundaries
from edgekit.io.label_kinds import decide, weigh
from edgekit.io.labels import read_labels, read_prediction
from edgekit.scoring import report
from edgekit.system.errors import InputError

SHAPE = (200, 300)
COLOURS = np.array([(0, 0, 0), (250, 230, 20), (10, 10, 90), (128, 0, 0)], np.uint8)


def instances(thickness=cv2.FILLED):
    """Three shapes numbered from 1, of which two touch."""
    canvas = np.zeros(SHAPE, np.uint8)
    cv2.circle(canvas, (80, 90), 50, 1, thickness)
    cv2.rectangle(canvas, (110, 60), (190, 150), 2, thickness)
    return cv2.ellipse(canvas, (245, 100), (25, 70), 10, 0, 360, 3, thickness)


def paletted(numbers):
    image = Image.fromarray(numbers).convert("P")
    image.putpalette(COLOURS.tobytes())
    return image


def saved(tmp_path, name, image):
    if isinstance(image, Image.Image):
        image.save(tmp_path / name)
    elif name.endswith(".npy"):
        np.save(tmp_path / name, image)
    elif name.endswith(".tif"):
        tifffile.imwrite(tmp_path / name, image)
    else:
        cv2.imwrite(str(tmp_path / name), image)
    return tmp_path / name


def kind_of(*labels):
    return decide((weigh(*read_drawings(label, "the label")) for label in labels), "labels")


NUMBERINGS = {
    "numbers.png": lambda n: n,
    "greys.png": lambda n: n * 80,
    "from-one.png": lambda n: n + 1,
    "colours.png": lambda n: COLOURS[n],
    "palette.png": paletted,
    "palette.gif": paletted,
    "clear-ground.png": lambda n: np.dstack([COLOURS[n], 255 * (n > 0).astype(np.uint8)]),
    "thousands.png": lambda n: n.astype(np.uint16) * 1000,
    "wide.tif": lambda n: n.astype(np.int32) * 70000,
    "floats.npy": lambda n: n.astype(float),
}


@pytest.mark.parametrize("name", NUMBERINGS)
def test_filled_labels_give_their_boundaries(tmp_path, name):
    path = saved(tmp_path, name, NUMBERINGS[name](instances()))
    assert kind_of(path) == "regions"
    np.testing.assert_array_equal(read_labels(path, kind="regions")[0], boundaries(instances()))


@pytest.mark.parametrize("thickness", [1, 3])
@pytest.mark.parametrize("name", NUMBERINGS)
def test_every_drawn_pixel_of_a_line_label_counts(tmp_path, name, thickness):
    lines = instances(thickness)
    path = saved(tmp_path, name, NUMBERINGS[name](lines))
    assert kind_of(path) == "lines"
    np.testing.assert_array_equal(read_labels(path)[0], lines > 0)


@pytest.mark.parametrize("values", [[40, 255, 90, 141], [51, 255, 102, 153], COLOURS + 5])
def test_boundaries_that_keep_their_regions_numbers_all_count(values):
    """Along a slope, the two sides' numbers alternate."""
    edges = boundaries(instances())
    label = np.array(values, np.uint8)[instances()]
    label[~edges] = 0
    np.testing.assert_array_equal(read_labels(label)[0], edges)


def with_void(numbers):
    band = cv2.dilate(boundaries(numbers).view(np.uint8), np.ones((4, 4)))
    return np.where(band, 255, numbers).astype(np.uint8)


@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("colours.jpg", lambda n: Image.fromarray(COLOURS[n])),
        ("bright.jpg", lambda n: Image.fromarray(255 - COLOURS[n] // 2)),
        ("blended.png", lambda n: cv2.GaussianBlur(COLOURS[n], (3, 3), 0)),
        ("white-ground.png", lambda n: 255 - COLOURS[n]),
        ("void-band.png", with_void),
    ],
)
def test_a_perfect_map_scores_well_against_untidy_regions(tmp_path, name, make):
    score = edgekit.evaluate([boundaries(instances())], [saved(tmp_path, name, make(instances()))])
    assert score.labels == "regions"
    assert score.ods > 0.95
    assert "filled regions" in " ".join(report.as_table(score))


@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("colours.jpg", lambda n: Image.fromarray(COLOURS[n])),
        ("blended.png", lambda n: cv2.GaussianBlur(COLOURS[n], (3, 3), 0)),
    ],
)
def test_dark_lines_survive_blur(tmp_path, name, make):
    score = edgekit.evaluate([instances(1) > 0], [saved(tmp_path, name, make(instances(2)))])
    assert score.labels == "lines"
    assert score.ods > 0.95


def test_shades_are_the_share_of_people_who_drew():
    people = [np.roll(instances(1) > 0, shift, axis=(0, 1)) for shift in (0, 0, 1, 2, -1)]
    mean = np.mean(people, axis=0)
    (label,) = read_labels(np.round(255 * mean).astype(np.uint8))
    np.testing.assert_allclose(label, mean, atol=0.003)


def test_the_kind_is_settled_for_a_whole_dataset():
    blank = np.zeros(SHAPE, np.uint8)
    sliver = cv2.line(blank.copy(), (10, 10), (200, 90), 1, 3)
    assert kind_of(*[instances()] * 4, blank, sliver) == "regions"
    assert kind_of(blank, sliver) == "lines"


@pytest.mark.parametrize("labels", [[instances(), instances(1)], [instances(11)]])
def test_an_unclear_kind_is_asked_for(labels):
    maps = [boundaries(label) for label in labels]
    with pytest.raises(InputError, match=r"--labels lines .* --labels regions"):
        edgekit.evaluate(maps, labels)
    assert edgekit.evaluate(maps, labels, labels="regions").ods > 0.95
    assert edgekit.evaluate(maps, labels, labels="lines").labels == "lines"


def test_a_photo_is_not_taken_for_regions(photo):
    with pytest.raises(InputError, match="looks like a photo"):
        kind_of(photo)


WIDE_TYPES = {
    "int32.tif": lambda m: m.astype(np.int32),
    "int16.tif": lambda m: m.astype(np.int16),
    "int64.npy": lambda m: m.astype(np.int64),
    "uint16.png": lambda m: m.astype(np.uint16),
    "deep-colour.png": lambda m: np.dstack([m.astype(np.uint16)] * 3),
    "deep-red.png": lambda m: np.dstack([0 * m, 0 * m, m]).astype(np.uint16),
}


@pytest.mark.parametrize("name", WIDE_TYPES)
def test_0_and_255_in_a_wider_type_is_a_perfect_map(tmp_path, name):
    lines = boundaries(instances()).astype(np.uint8) * 255
    path = saved(tmp_path, name, WIDE_TYPES[name](lines))
    for prediction, truth in ((path, lines), (lines, path)):
        assert edgekit.evaluate([prediction], [truth], thresholds=3).curve[:, 3].min() == 1


def test_a_faint_16_bit_map_among_bright_ones_stays_faint():
    lines = boundaries(instances())
    bright, faint = ((lines * np.linspace(top / 2, top, 300)).astype("u2") for top in (6e4, 200))
    counts = edgekit.evaluate([bright, faint], [lines, lines], thresholds=3).counts
    assert counts[0, 0, 3] > 0
    assert counts[1, 0, 3] == 0


def test_dark_on_light_is_refused_in_every_form(tmp_path):
    image = Image.fromarray(255 - 255 * (instances(1) > 0).astype(np.uint8))
    for source in (image, saved(tmp_path, "a.png", image)):
        with pytest.raises(InputError, match="light lines on a dark ground"):
            read_prediction(source)
    for source in (image, tmp_path / "a.png", np.array(image)):
        with pytest.raises(InputError, match="light lines on a dark ground"):
            edgekit.evaluate([instances(1) > 0], [source])


@pytest.mark.parametrize(("name", "least"), [("instances", 0.9), ("coloured", 0.9999)])
def test_the_sample_faults(shared, name, least):
    faults = shared / "data/faults"
    assert edgekit.evaluate([faults / "outlines.png"], [faults / f"label-{name}.png"]).ods > least
