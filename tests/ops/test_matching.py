import numpy as np
import pytest
from scipy import ndimage
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from skimage.morphology import thin as reference_thin

from edgekit.ops.matching import count_matches, match, thin


def best_matching(predicted, truth, radius):
    """The size and the total length of scipy's matching."""
    lengths = cdist(np.argwhere(predicted), np.argwhere(truth))
    chosen = lengths[linear_sum_assignment(np.where(lengths <= radius, lengths, 1e6))]
    return (chosen <= radius).sum(), chosen[chosen <= radius].sum()


@pytest.mark.parametrize("seed", range(30))
def test_size_and_cost_equal_scipys(seed):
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
def test_counts_equal_those_of_each_threshold_solved_afresh(seed):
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
