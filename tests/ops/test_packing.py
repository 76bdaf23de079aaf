"""The narrow arithmetics, in each kernel that has them."""

import pytest
import torch

from edgekit.ops import BlockWeights, MetaWeights, attention, conv, meta_block, metablock, runtime

NARROW = ("bfloat16", "int8")
#: The error of one product, as a share of the result's size.
ERROR = {"bfloat16": 0.004, "int8": 0.03}


def error(result, exact):
    return float((result - exact).norm() / exact.norm())


def linear(x, weight, arithmetic):
    weight = weight[:, :, None, None]
    packed = conv.pack(weight, arithmetic)
    bias = torch.zeros(len(weight))
    return conv.conv(x[None, None], weight, bias, None, packed, 1, 0, False, arithmetic)[0, 0]


@pytest.mark.parametrize("arithmetic", NARROW)
@pytest.mark.parametrize(
    ("rows", "depth", "columns"), [(1, 8, 8), (5, 40, 24), (49, 192, 56), (97, 384, 80)]
)
def test_a_product_is_close(cpu, arithmetic, rows, depth, columns):
    x = torch.randn(rows, depth) * torch.logspace(-6, 6, rows)[:, None]
    weight = torch.randn(columns, depth) * torch.logspace(-3, 3, columns)[:, None]
    sizes = x.norm(dim=1)[:, None] * weight.norm(dim=1)
    found = error(linear(x, weight, arithmetic) / sizes, x @ weight.T / sizes)
    assert 0 < found < ERROR[arithmetic]


def test_bfloat16_multiplies_the_rounded_values_exactly(cpu):
    x = torch.randn(11, 40)
    weight = torch.randn(56, 40)
    exact = x.bfloat16().double() @ weight.bfloat16().double().T
    assert error(linear(x, weight, "bfloat16"), exact) < 1e-6


def test_int8_multiplies_small_integers_exactly(cpu):
    x = torch.randint(128, (11, 40)).float()
    x[:, 0] = 127
    weight = torch.randint(-40, 41, (56, 40)).float()
    weight[:, 3] = 127
    assert torch.equal(linear(x, weight, "int8"), x @ weight.T)


@pytest.mark.parametrize("sign", [1.0, -1.0])
def test_int8_does_not_overflow_on_the_largest_operands(cpu, sign):
    result = linear(torch.ones(4, 160), torch.full((16, 160), sign), "int8")
    assert error(result, torch.full((4, 16), 160 * sign)) < 0.01


def test_int8_gives_a_row_the_same_result_in_any_company_and_on_any_processor(cpu, monkeypatch):
    x = torch.randn(50, 192)
    weight = torch.randn(40, 192)
    together = linear(x, weight, "int8")
    assert torch.equal(linear(x[13:14], weight, "int8"), together[13:14])
    monkeypatch.setattr(runtime, "instruction_set", runtime.INSTRUCTION_SETS[-1])
    assert error(linear(x, weight, "int8"), together) < 1e-3


def test_int8_keeps_small_channels_beside_an_outlier(cpu):
    x = torch.randn(48, 384)
    x[:, 7] = 60
    weight = torch.randn(32, 384)
    weight[:, 7] = 0
    assert error(linear(x, weight, "int8"), x @ weight.T) < 0.08  # Unspread, it is 0.14.


@pytest.mark.parametrize("arithmetic", NARROW)
@pytest.mark.parametrize(
    ("shape", "outputs", "size", "stride", "with_coarse"),
    [
        ((1, 1, 1, 8), 8, 3, 1, False),
        ((2, 18, 98, 8), 8, 3, 1, True),
        ((1, 19, 15, 16), 24, 3, 2, False),
        ((2, 4, 98, 24), 48, 1, 1, True),
    ],
)
def test_a_convolution_is_close(cpu, arithmetic, shape, outputs, size, stride, with_coarse):
    x = torch.randn(shape) + 1
    weight = torch.randn(outputs, shape[3], size, size)
    coarse = torch.randn(shape[0], shape[1] // 2, shape[2] // 2, outputs) if with_coarse else None
    packed = conv.pack(weight, arithmetic)
    arguments = x, weight, torch.randn(outputs), coarse, packed, stride, size // 2, False
    found = error(conv.conv(*arguments, arithmetic), conv.plain(*arguments))
    assert 0 < found < ERROR[arithmetic]


def matrix(*shape):
    return torch.randn(shape) / torch.Size(shape[1:]).numel() ** 0.5


@pytest.mark.parametrize("arithmetic", NARROW)
@pytest.mark.parametrize("c", [8, 24, 96])
def test_meta_blocks_are_close(cpu, arithmetic, c):
    gain = torch.ones(c)
    star = torch.tensor([0.9, -0.45])
    mixer = matrix(2 * c, c), star, matrix(2 * c, 1, 7, 7), matrix(c, 2 * c)
    block = BlockWeights(gain, *mixer, gain, matrix(4 * c, c), star, matrix(c, 4 * c))
    weights = MetaWeights([block, block], arithmetic)
    x = torch.randn(2, 7, 9, c)
    found = error(meta_block(x, weights), metablock.plain(x, weights.tensors))
    assert 0 < found < 4 * ERROR[arithmetic]


@pytest.mark.parametrize("arithmetic", ["float32", *NARROW])
@pytest.mark.parametrize(
    ("shape", "head", "pool", "gelu", "outsiders"),
    [
        ((2, 5, 7, 64), 32, 2, False, 0),
        ((1, 1, 97, 64), 64, 1, True, 0),
        ((5, 4, 4, 48), 48, 1, True, 20),
    ],
)
def test_attention_is_close(cpu, arithmetic, shape, head, pool, gelu, outsiders):
    c = shape[3]
    sizes = (3 * c, c), (c, c), (80, c), (c, 80)
    layers = [t for size in sizes for t in (matrix(*size), torch.randn(size[0]))]
    rest = *torch.rand(2, c), torch.tensor([0.9, -0.45]), torch.randn(2 * c)
    block = attention.AttentionWeights(*layers, *rest)
    packed = attention.pack([block, block], arithmetic)
    arguments = torch.randn(shape), [*block, *block], packed, head, pool, gelu, outsiders
    found = error(attention.attention(*arguments, arithmetic), attention.plain(*arguments))
    assert found < 2 * ERROR.get(arithmetic, 1e-6)
