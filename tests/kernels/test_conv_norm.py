import pytest
import torch

from edgekit.ops import conv_norm


@pytest.mark.parametrize(
    ("shape", "coarse_shape", "outputs"),
    [
        ((1, 2, 2, 8), (1, 1, 1, 8), 8),
        ((2, 9, 49, 16), (2, 4, 25, 24), 40),
        ((1, 4, 47, 8), None, 32),
    ],
)
def test_matches_the_plain_form(cpu, shape, coarse_shape, outputs):
    fine, coarse = torch.randn(shape), coarse_shape and torch.randn(coarse_shape)
    weight = torch.randn(outputs, shape[3] + (coarse_shape[3] if coarse_shape else 0), 3, 3)
    packed = conv_norm.pack(weight)
    assert conv_norm._fits(fine, coarse, weight, packed)
    exact = conv_norm.plain(fine.double(), coarse_shape and coarse.double(), weight.double(), None)
    torch.testing.assert_close(
        conv_norm.conv_norm(fine, coarse, weight, packed).double(), exact, atol=5e-5, rtol=0
    )
