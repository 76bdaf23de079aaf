import numpy as np
import pytest
from scipy.spatial import KDTree

from edgekit.ops.contours import Polylines, fit_curves, plan_tour, refine, trace


def polylines(*lines):
    starts = np.cumsum([0, *map(len, lines)], dtype=np.int32)
    return Polylines(np.concatenate(lines).astype(np.float32, order="C"), starts)


@pytest.mark.parametrize("min_length", [0, 10, 40])
@pytest.mark.parametrize("share", [0, 0.1, 0.4, 1])
@pytest.mark.parametrize("shape", [(1, 1), (1, 30), (30, 2), (40, 50)])
def test_any_mask_gives_chains_of_neighbours(shape, share, min_length):
    random = np.random.default_rng(0)
    edges = random.random(shape, np.float32)
    lines, pixels = trace(random.random(shape) < share, edges, min_length)
    links = []
    for first, last in lines.ends:
        steps = np.diff(lines.points[first : last + 1], axis=0)
        assert (np.abs(steps).max(axis=1) == 1).all()
        assert np.hypot(*steps.T).sum() > min_length - 1e-3
        links += [frozenset(pixels[i : i + 2]) for i in range(first, last)]
    assert len(set(links)) == len(links)

    refine(lines, edges, random.integers(256, size=(*shape, 3), dtype=np.uint8))
    assert ((lines.points >= -0.5) & (lines.points <= np.array(shape[::-1]) - 0.5)).all()
    assert all(np.isfinite(curves).all() for curves in fit_curves(lines, 0.5))
    assert sorted(number for number, _ in plan_tour(lines)) == list(range(lines.size))


def test_curves_are_few_close_and_smooth():
    angle = np.linspace(0, 6 * np.pi, 1500)
    spiral = (30 + 5 * angle + 3 * np.sin(5 * angle)) * np.array([np.cos(angle), np.sin(angle)])
    (curves,) = fit_curves(polylines(spiral.T), 0.5)
    assert len(curves) < 60

    t = np.linspace(0, 1, 1000)[:, None]
    weights = np.hstack([(1 - t) ** 3, 3 * (1 - t) ** 2 * t, 3 * (1 - t) * t**2, t**3])
    drawn = (weights @ curves).reshape(-1, 2)
    assert KDTree(drawn).query(spiral.T)[0].max() < 0.51
    assert KDTree(spiral.T).query(drawn)[0].max() < 1.1
    np.testing.assert_array_equal(curves[1:, 0], curves[:-1, 3])
    arriving = (curves[:-1, 3] - curves[:-1, 2]) @ [1, 1j]
    leaving = (curves[1:, 1] - curves[1:, 0]) @ [1, 1j]
    assert np.abs(np.angle(arriving / leaving)).max() < 1e-3


@pytest.mark.parametrize("size", [(100, 300), (300, 100)])
def test_the_pen_goes_to_the_nearest_end(size):
    ends = (np.random.default_rng(0).random((200, 2, 2)) * size).astype(np.float32)
    pen = np.zeros(2)
    left = set(range(200))
    for number, is_reversed in plan_tour(polylines(*ends)):
        start, stop = ends[number, ::-1] if is_reversed else ends[number]
        nearest = np.linalg.norm(ends[list(left)] - pen, axis=2).min()
        assert np.linalg.norm(start - pen) == pytest.approx(nearest)
        left.remove(number)
        pen = stop
    assert not left
