import pytest
import torch

from edgekit.ops import conv


@pytest.mark.parametrize(
    ("shape", "outputs", "size", "stride", "padding", "with_coarse"),
    [
        ((1, 1, 1, 3), 8, 3, 1, 1, False),
        ((2, 6, 98, 8), 8, 3, 1, 1, True),
        ((1, 2, 2, 5), 56, 1, 1, 0, True),
        ((1, 9, 15, 16), 24, 3, 2, 1, False),
        ((1, 17, 3, 3), 32, 7, 4, 2, False),
        ((1, 16, 48, 3), 48, 7, 4, 2, False),
        ((2, 5, 8, 8), 1, 3, 1, 1, False),
        ((1, 3, 120, 16), 1, 3, 1, 1, False),
    ],
)
@pytest.mark.parametrize("relu", [False, True])
def test_matches_the_plain_form(cpu, shape, outputs, size, stride, padding, with_coarse, relu):
    x, weight, bias = (
        torch.randn(shape),
        torch.randn(outputs, shape[3], size, size),
        torch.randn(outputs),
    )
    coarse = torch.randn(shape[0], shape[1] // 2, shape[2] // 2, outputs) if with_coarse else None
    tensors, rest = (x, weight, bias, coarse), (conv.pack(weight), stride, padding, relu)
    assert conv._fits(*tensors, *rest)
    exact = conv.plain(*(None if t is None else t.double() for t in tensors), *rest)
    torch.testing.assert_close(conv.conv(*tensors, *rest).double(), exact, atol=3e-5, rtol=0)
