import pytest
import torch

from edgekit.ops import nearest


@pytest.mark.parametrize(
    ("dimensions", "count", "clusters"), [(1, 1, 1), (4, 63, 64), (5, 257, 32), (16, 2049, 256)]
)
def test_picks_the_nearest_centre(device, dimensions, count, clusters):
    points = torch.randn(count, dimensions).to(device).T
    centres = torch.randn(clusters, dimensions).to(device)
    expected = torch.cdist(points.T.double(), centres.double()).argmin(1)
    assert torch.equal(nearest.nearest(points, centres).long(), expected)
    assert torch.equal(nearest.plain(points, centres).long(), expected)
