import pytest
import torch

from edgekit.ops import attention


def random_block(c, hidden):
    sizes = (3 * c, c), (c, c), (hidden, c), (c, hidden)
    layers = [
        t for size in sizes for t in (2 * torch.randn(size) / size[1] ** 0.5, torch.randn(size[0]))
    ]
    return attention.AttentionWeights(
        *layers, *torch.rand(2, c), torch.tensor([0.3, -0.4]), torch.randn(2 * c)
    )


def check(shape, head, pool, gelu, depth, device="cpu", dtype=torch.float32):
    blocks = [random_block(shape[3], 48) for _ in range(depth)]
    blocks = [attention.AttentionWeights(*(t.to(device, dtype) for t in b)) for b in blocks]
    tensors = [t for block in blocks for t in block]
    rest = attention.pack(blocks), head, pool, gelu
    x = torch.randn(shape).to(device, dtype)
    exact = attention.plain(x.double(), [t.double() for t in tensors], *rest)
    allowed = 4 * (attention.plain(x, tensors, *rest) - exact).abs().max() + 1e-5
    assert (attention.attention(x, tensors, *rest) - exact).abs().max() <= allowed


@pytest.mark.parametrize(
    ("shape", "head", "pool", "depth", "half"),
    [
        ((1, 1, 1, 32), 32, 1, 1, torch.float16),
        ((1, 5, 13, 32), 32, 1, 1, torch.float16),
        ((1, 17, 15, 32), 32, 2, 1, torch.float16),
        ((2, 5, 7, 64), 32, 2, 3, torch.float16),
        ((1, 3, 11, 32), 32, 1, 2, torch.bfloat16),
    ],
)
def test_matches_the_plain_form(device, native_dtype, shape, head, pool, depth, half):
    check(shape, head, pool, False, depth, device, native_dtype(device, half))


@pytest.mark.parametrize(("shape", "head"), [((1, 1, 97, 64), 64), ((1, 4, 4, 32), 16)])
def test_gelu_matches_the_plain_form(cpu, shape, head):
    check(shape, head, 1, True, 2)
