import numpy as np
import pytest
from scipy import ndimage
from scipy.optimize import linear_sum_assignment
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from skimage.morphology import thin as reference_thin

from edgekit.ops import runtime
from edgekit.ops.matching import count_matches, match, thin


@pytest.fixture(params=runtime.INSTRUCTION_SETS)
def form(request, monkeypatch):
    monkeypatch.setattr(runtime, "instruction_set", request.param)


def best_matching(predicted, truth, radius):
    """The size and the total length of scipy's matching."""
    lengths = cdist(np.argwhere(predicted), np.argwhere(truth))
    chosen = lengths[linear_sum_assignment(np.where(lengths <= radius, lengths, 1e6))]
    return (chosen <= radius).sum(), chosen[chosen <= radius].sum()


@pytest.mark.parametrize("seed", range(30))
def test_size_and_cost_equal_scipys(form, seed):
    rng = np.random.default_rng(seed)
    shape, radius = rng.integers(1, 40, 2), rng.choice([0, 1, 1.5, 3, 4.34, 60])
    predicted, truth = (rng.random(shape) < rng.uniform(0, 0.4) for _ in range(2))
    pairs = match(predicted, truth, radius)
    assert predicted.flat[pairs[:, 0]].all()
    assert truth.flat[pairs[:, 1]].all()
    assert len(set(pairs[:, 0])) == len(set(pairs[:, 1])) == len(pairs)
    lengths = np.hypot(*np.diff(np.unravel_index(pairs, shape))[..., 0])
    size, cost = best_matching(predicted, truth, radius)
    assert (len(pairs), lengths.sum()) == (size, pytest.approx(cost, abs=1e-5))


@pytest.mark.parametrize("seed", range(20))
def test_thinning_equals_scikit_images(seed):
    rng = np.random.default_rng(seed)
    shape = rng.integers(1, 60), rng.choice([1, 63, 64, 65, 129, 200])
    noise = ndimage.gaussian_filter(rng.standard_normal(shape), rng.choice([0, 1, 5]))
    mask = noise > np.quantile(noise, rng.uniform(0, 0.7))
    np.testing.assert_array_equal(thin(mask), reference_thin(mask))


@pytest.mark.parametrize("seed", range(8))
def test_counts_equal_those_of_each_threshold_solved_afresh(form, seed):
    rng = np.random.default_rng(seed)
    prediction = ndimage.gaussian_filter(rng.random((30, 70)), seed % 2 * 0.7)
    people = [rng.random((30, 70)) < share for share in (0.03, 0.15)]
    thresholds = np.arange(1, 20) / 20
    counts = count_matches(prediction, people, thresholds, 2.5)
    for threshold, (recalled, truths, correct, predicted) in zip(thresholds, counts, strict=True):
        mask = reference_thin(prediction >= threshold)
        sizes = [best_matching(mask, truth, 2.5)[0] for truth in people]
        assert (recalled, truths, predicted) == (sum(sizes), np.sum(people), mask.sum())
        assert max(sizes) <= correct <= min(sum(sizes), predicted)


@pytest.mark.parametrize("seed", range(4))
def test_one_persons_counts_are_largest_where_both_sides_are_dense(form, seed):
    """Near equal numbers, augmenting paths cross the whole image."""
    rng = np.random.default_rng(seed)
    shape, radius = [((150, 150), 3.0), ((4, 4000), 9.0)][seed % 2]
    prediction = rng.random(shape)
    truth = rng.random(shape) < 0.2
    thresholds = np.linspace(0.5, 0.85, 15)
    counts = count_matches(prediction, [truth], thresholds, radius)
    true_points = KDTree(np.argwhere(truth))
    for threshold, (recalled, _, correct, _) in zip(thresholds, counts, strict=True):
        points = KDTree(np.argwhere(thin(prediction >= threshold)))
        near = points.sparse_distance_matrix(true_points, radius, output_type="ndarray")
        graph = csr_array((np.ones(len(near)), (near["i"], near["j"])))
        assert recalled == correct == (maximum_bipartite_matching(graph) >= 0).sum()


@pytest.mark.parametrize("seed", range(6))
def test_the_pixels_that_people_share_are_those_of_least_distance(form, seed):
    """Sparse points in a wide reach seldom tie, so there are few best matchings."""
    rng = np.random.default_rng(seed)
    prediction = rng.random((400, 500)) * (rng.random((400, 500)) < 0.001)
    people = [rng.random((400, 500)) < 0.0004 for _ in range(3)]
    thresholds = np.arange(1, 8) / 8
    counts = count_matches(prediction, people, thresholds, 70, threads=2)
    for threshold, (_, _, correct, _) in zip(thresholds, counts, strict=True):
        points = np.argwhere(thin(prediction >= threshold))
        answers = set()
        for _ in range(8):  # Each breaks ties another way.
            matched = set()
            for truth in people:
                lengths = cdist(points, np.argwhere(truth))
                costs = np.where(lengths <= 70, lengths, 1e6) + 1e-6 * rng.random(lengths.shape)
                rows, columns = linear_sum_assignment(costs)
                matched.update(rows[lengths[rows, columns] <= 70])
            answers.add(len(matched))
        assert correct in answers


def test_threads_change_no_count():
    rng = np.random.default_rng(0)
    prediction = ndimage.gaussian_filter(rng.random((80, 90)), 1)
    people = [rng.random((80, 90)) < 0.05 for _ in range(4)]
    one, three = (count_matches(prediction, people, np.arange(1, 50) / 50, 4, n) for n in (1, 3))
    np.testing.assert_array_equal(one, three)


def test_a_mask_of_255_that_is_viewed_as_bool_is_matched():
    mask = (np.eye(9, dtype=np.uint8) * 255).view(bool)
    assert len(match(mask, mask, 1)) == 9
