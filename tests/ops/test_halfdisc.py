import numpy as np
import pytest
import torch

from edgekit.ops import halfdisc, halfdisc_chi2


def by_definition(labels, bins, radius, orientations):
    """Float64, straight from the formula, sharing nothing with the op."""
    span = range(-radius, radius + 1)
    offsets = [(x, y) for y in span for x in span if 0 < x * x + y * y <= radius**2]
    height, width = labels.shape
    one_hot = np.eye(bins)[np.pad(labels, radius, "reflect")]
    planes = []
    for k in range(orientations):
        angle = k * np.pi / orientations
        half = [o for o in offsets if (np.arctan2(o[1], o[0]) - angle + 1e-9) % (2 * np.pi) < np.pi]
        g, h = (
            sum(one_hot[radius + s * y :, radius + s * x :][:height, :width] for x, y in half)
            / len(half)
            for s in (1, -1)
        )
        planes.append(0.5 * ((g - h) ** 2 / np.maximum(g + h, 1e-30)).sum(-1))
    return np.stack(planes)


@pytest.mark.parametrize(
    ("shape", "bins", "radii", "orientations"),
    [
        ((1, 1, 1), 1, (1,), 1),
        ((2, 3, 7), 5, (20, 2), 8),
        ((1, 5, 33), 64, (5, 10, 20), 8),
        ((1, 17, 9), 33, (3, 3), 5),
        ((1, 15, 2), 256, (4,), 16),
        ((1, 1, 513), 32, (2,), 4),
        ((1, 3, 31), 65, (1, 6), 12),
        ((1, 97, 2), 4, (2,), 2),
    ],
)
def test_matches_the_definition(device, shape, bins, radii, orientations):
    labels = torch.randint(bins, shape[::-1], dtype=torch.uint8).permute(2, 1, 0)
    exact = np.array(
        [[by_definition(a, bins, r, orientations) for r in radii] for a in labels.numpy()]
    )
    result = halfdisc_chi2(labels.to(device), bins, radii, orientations)
    np.testing.assert_allclose(result.cpu(), exact, atol=2e-6)
    np.testing.assert_allclose(
        halfdisc.plain(labels, bins, radii, orientations, "none"), exact, atol=2e-6
    )


@pytest.mark.parametrize("seed", range(3))
def test_labels_may_come_and_go(device, seed):
    """Patches and lone pixels, so that a bin is absent from most discs and returns."""
    rng = np.random.default_rng(seed)
    labels = rng.integers(20, size=(5, 2), dtype=np.uint8).repeat(9, 0).repeat(17, 1)
    labels[rng.integers(45, size=12), rng.integers(34, size=12)] = rng.integers(20, size=12)
    exact = [by_definition(labels, 20, radius, 4) for radius in (4, 1)]
    result = halfdisc_chi2(torch.tensor(labels, device=device)[None], 20, (4, 1), 4)
    np.testing.assert_allclose(result[0].cpu(), exact, atol=2e-6)


@pytest.mark.parametrize("reduce", ["mean", "max"])
def test_reduces_in_the_kernel_with_equal_bits(device, reduce):
    labels = torch.randint(70, (2, 2, 9), dtype=torch.uint8, device=device)
    whole = halfdisc_chi2(labels, 70, (2, 4))
    expected = whole.mean((1, 2)) if reduce == "mean" else whole.amax((1, 2))
    torch.testing.assert_close(halfdisc_chi2(labels, 70, (2, 4), reduce=reduce), expected)
    assert torch.equal(whole, halfdisc_chi2(labels, 70, (2, 4)))


def test_counts_do_not_overflow_at_the_largest_radius(device):
    labels = torch.arange(130).ge(65).byte().expand(1, 1, 130)
    result = halfdisc_chi2(labels.to(device), 2, (60,), 16)
    np.testing.assert_allclose(
        result[0, 0].cpu(), by_definition(labels[0].numpy(), 2, 60, 16), atol=2e-6
    )


def test_stays_in_bounds_whatever_the_labels(device):
    labels = torch.randint(256, (1, 4, 9), dtype=torch.uint8, device=device)
    assert halfdisc_chi2(labels, 3, (2,), check_labels=False).isfinite().all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bins": 3}, "below bins=3, got 3"),
        ({"bins": 257}, "bins"),
        ({"radii": ()}, "radii"),
        ({"radii": (61,)}, "radius"),
        ({"radii": (2.5,)}, "radius"),
        ({"orientations": 0}, "orientations"),
        ({"reduce": "sum"}, "reduce"),
    ],
)
def test_refuses_bad_arguments(options, message):
    with pytest.raises(ValueError, match=message):
        halfdisc_chi2(torch.full((1, 2, 2), 3, dtype=torch.uint8), **{"bins": 4, **options})
