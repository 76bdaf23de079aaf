import pytest
import torch

from edgekit.ops import planes

pytestmark = pytest.mark.parametrize("size", [(1, 1), (5, 127), (8, 129)])


def test_shrink_matches_the_plain_form(device, size):
    x = torch.randn(2, 2 * size[0], 2 * size[1], 3).to(device).permute(0, 3, 1, 2)
    torch.testing.assert_close(planes.shrink(x), planes.plain_shrink(x.double()).float())


@pytest.mark.parametrize("padding", [0, 3])
def test_strongest_matches_the_plain_form(device, size, padding):
    logits = (4 * torch.randn(2, 8, size[0] + padding, size[1] + padding) - 6).to(device)
    exact = planes.plain_strongest(logits.double(), *size)
    torch.testing.assert_close(planes.strongest(logits, *size), exact.float())
