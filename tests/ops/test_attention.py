import pytest
import torch

from edgekit.ops import attention


def random_block(c, hidden):
    sizes = (3 * c, c), (c, c), (hidden, c), (c, hidden)
    layers = [
        t for size in sizes for t in (2 * torch.randn(size) / size[1] ** 0.5, torch.randn(size[0]))
    ]
    return attention.AttentionWeights(*layers, *torch.rand(2, c), torch.tensor([0.3, -0.4]))


@pytest.mark.parametrize(
    ("shape", "head", "pool", "gelu", "depth"),
    [
        ((1, 1, 1, 16), 16, 1, False, 1),
        ((2, 5, 7, 64), 32, 2, False, 3),
        ((1, 1, 97, 64), 64, 1, True, 2),
        ((1, 4, 4, 32), 16, 1, True, 1),
    ],
)
def test_matches_the_plain_form(cpu, shape, head, pool, gelu, depth):
    blocks, x = [random_block(shape[3], 48) for _ in range(depth)], torch.randn(shape)
    tensors, rest = (
        [t for block in blocks for t in block],
        (attention.pack(blocks), head, pool, gelu),
    )
    assert attention._fits(x, tensors, *rest)
    exact = attention.plain(x.double(), [t.double() for t in tensors], *rest)
    allowed = 4 * (attention.plain(x, tensors, *rest) - exact).abs().max() + 1e-5
    assert (attention.attention(x, tensors, *rest) - exact).abs().max() <= allowed
