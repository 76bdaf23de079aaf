from collections import defaultdict

import numpy as np
import pytest
from scipy import ndimage
from skimage.measure import label
from skimage.morphology import local_minima

from edgekit.ops.hierarchy import average_linkage, watershed

SHAPES = [(1, 1), (1, 9), (9, 1), (2, 2), (17, 23)]


def sides(shape):
    index = np.arange(np.prod(shape)).reshape(shape)
    across = zip(index[:, :-1].flat, index[:, 1:].flat, strict=True)
    down = zip(index[:-1].flat, index[1:].flat, strict=True)
    return [*across, *down]


@pytest.mark.parametrize("levels", [2, 4, 1000])
@pytest.mark.parametrize("shape", SHAPES)
def test_each_minimum_has_one_connected_basin(shape, levels):
    terrain = np.random.default_rng(levels).integers(levels, size=shape).astype(np.float32)
    basins = watershed(terrain)
    np.testing.assert_array_equal(label(basins + 1, connectivity=1), basins + 1)
    minima = local_minima(terrain, connectivity=1) | (np.ptp(terrain) == 0)
    count = ndimage.label(minima)[1]
    assert len(np.unique(basins[minima])) == count == basins.max() + 1


def test_a_plateau_divides_along_its_middle():
    terrain = np.array([[0, *[1] * 8, 0]] * 3, np.float32)
    assert watershed(terrain).tolist() == [[0] * 5 + [1] * 5] * 3


@pytest.mark.parametrize("shape", SHAPES)
def test_merges_follow_the_definition(shape):
    edges = np.random.default_rng(0).random(shape, np.float32)
    basins = watershed(edges)
    drawn = np.zeros(shape, np.float32)
    merges = average_linkage(edges, basins, drawn)

    values = edges.ravel()
    regions = basins.ravel().copy()
    expected = np.zeros(edges.size)
    for pair, strength, area in zip(*merges, strict=True):
        crests = defaultdict(list)
        for a, b in sides(shape):
            if regions[a] != regions[b]:
                crests[frozenset(regions[[a, b]])].append(max(a, b, key=values.__getitem__))
        weakest = min(crests, key=lambda key: values[crests[key]].mean())
        assert weakest == {regions[basins.ravel() == basin][0] for basin in pair}
        assert strength == pytest.approx(values[crests[weakest]].mean())
        assert area == min(np.sum(regions == region) for region in weakest)
        expected[crests[weakest]] = strength
        regions[regions == max(weakest)] = min(weakest)
    assert not regions.any()
    np.testing.assert_array_equal(drawn.ravel(), expected)
