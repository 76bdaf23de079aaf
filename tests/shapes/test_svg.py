import re
from xml.etree import ElementTree

import numpy as np
from scenes import PART, depth_in_discs, shaded

import edgekit
from edgekit.shapes.svg import drawing


def paths_of(text):
    return [path.get("d") for path in ElementTree.fromstring(text).findall(".//{*}path")]


def nodes_of(path):
    return np.array(re.findall(r"-?[\d.]+", path), float).reshape(-1, 2)[::3]


def test_a_disc_is_one_closed_path_on_its_edge():
    picture = np.dstack([shaded(depth_in_discs([PART]))] * 3)
    (path,) = paths_of(drawing(edgekit.nbed(picture), picture))
    x, y, radius = PART
    assert path.endswith("Z")
    assert path.count("C") <= 8
    np.testing.assert_allclose(np.hypot(*(nodes_of(path) - 0.5 - (x, y)).T), radius, atol=0.15)


def test_a_photo_gives_few_paths_and_little_travel(photo):
    paths = paths_of(drawing(edgekit.nbed(photo), photo))
    assert 10 < len(paths) < 150
    ends = np.array([nodes_of(path)[[0, -1]] for path in paths])

    def travel(ends):
        return np.linalg.norm(ends[1:, 0] - ends[:-1, 1], axis=1).sum()

    assert travel(ends) < 0.4 * travel(np.random.default_rng(0).permutation(ends))


def test_an_empty_map_is_an_empty_drawing():
    assert paths_of(drawing(np.zeros((4, 5), np.float32), None)) == []
