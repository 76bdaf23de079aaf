import numpy as np
import pytest
import torch

import edgekit
from edgekit.inference import tiling


def test_tiles_cover_any_image_with_weights_that_sum_to_one(monkeypatch):
    monkeypatch.setattr(tiling, "WHOLE", 0)
    rng = np.random.default_rng(0)
    for height, width in [(1, 1025), (1953, 3), *rng.integers(1, 2500, (5, 2))]:
        pixels = torch.rand(1, 1, height, width)
        torch.testing.assert_close(
            tiling.tiled(lambda tile: tile[:, 0].clone(), pixels), pixels[:, 0]
        )


def test_thinning_by_tiles_gives_the_same_lines(monkeypatch):
    edges = torch.nn.functional.interpolate(
        torch.rand(1, 1, 200, 200), (1100, 1050), mode="bicubic"
    )
    whole = tiling.thinned(edges[0])
    monkeypatch.setattr(tiling, "_OUTER_PART", 0)
    assert (tiling.thinned(edges[0]) != whole).float().mean() < 1e-4


@pytest.mark.parametrize("shape", [(1, 400_000), (400_000, 1)])
def test_a_thin_strip_runs_a_short_piece_at_a_time(shape):
    lengths = []

    def detector(pixels):
        lengths.append(pixels[:, 0].numel())
        return pixels[:, 0].clone()

    tiling.tiled(detector, torch.zeros(1, 3, *shape))
    assert max(lengths) <= tiling.TILE + tiling.GRID
    assert sum(lengths) < 1.15 * 400_000


@pytest.mark.parametrize("name", ["nbed", "pblite"])
def test_a_join_cannot_be_told_from_the_rest(name, photo, monkeypatch):
    image, detector = (
        np.pad(photo, ((0, 0), (0, 1100), (0, 0)), "symmetric"),
        getattr(edgekit, name),
    )
    whole = detector(image)
    monkeypatch.setattr(tiling, "WHOLE", 0)
    joined = detector(image)
    start = tiling._spans(image.shape[1])[1].start
    join = slice(start, start + tiling.OVERLAP)
    assert whole[:, join].max() > 0.5
    assert np.abs(joined - whole)[:, join].mean(0).max() < 0.012
