import pytest
import torch

from edgekit.ops import winograd


@pytest.mark.parametrize(
    ("shape", "coarse_shape", "outputs"),
    [
        ((1, 2, 2, 8), (1, 1, 1, 8), 8),
        ((2, 9, 49, 16), (2, 4, 25, 24), 40),
        ((1, 4, 47, 8), None, 32),
        ((1, 13, 97, 16), None, 16),
    ],
)
@pytest.mark.parametrize("norm", ["bias", "instance"])
def test_matches_the_plain_form(cpu, shape, coarse_shape, outputs, norm):
    fine = torch.randn(shape)
    coarse = coarse_shape and torch.randn(coarse_shape)
    weight = torch.randn(outputs, shape[3] + (coarse_shape[3] if coarse_shape else 0), 3, 3) / 10
    arguments = fine, coarse, weight, norm, torch.randn(outputs) if norm == "bias" else None
    exact = winograd.plain(*(a.double() if torch.is_tensor(a) else a for a in arguments), None)
    result = winograd.winograd(*arguments, winograd.pack(weight))
    torch.testing.assert_close(result.double(), exact, atol=5e-5, rtol=0)
