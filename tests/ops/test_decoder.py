import pytest
import torch
import torch.nn.functional as F

from edgekit.ops import decoder

pytestmark = pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])


def assert_rounded_once(result, exact):
    torch.testing.assert_close(
        result.double(), exact, atol=1e-4, rtol=torch.finfo(result.dtype).eps
    )


def strided(shape, device, dtype):
    return torch.randn(*shape, 2).to(device, dtype)[..., 0]


@pytest.mark.parametrize(
    ("shape", "coarse_shape", "relu"),
    [
        ((1, 1, 1, 8), (1, 1, 1, 8), False),
        ((2, 3, 255, 8), None, True),
        ((2, 4, 86, 24), (2, 2, 43, 24), True),
    ],
)
def test_add_coarse_matches_the_plain_form(gpu, dtype, shape, coarse_shape, relu):
    tensors = [s and strided(s, gpu, dtype) for s in (shape, coarse_shape, shape[3:])]
    exact = decoder.plain_add_coarse(*(t if t is None else t.double() for t in tensors), relu)
    assert_rounded_once(decoder.add_coarse(*tensors, relu), exact)


def test_join_coarse_matches_the_plain_form(gpu, dtype):
    fine = strided((2, 5, 43, 16), gpu, dtype)
    coarse = strided((2, 2, 22, 32), gpu, dtype)
    exact = decoder.plain_join_coarse(fine.double(), coarse.double())
    assert_rounded_once(decoder.join_coarse(fine, coarse), exact)


@pytest.mark.parametrize(
    "shape", [(1, 1, 2, 8), (2, 9, 85, 24), (2, 1, 257, 8), (1, 3, 35, 1024), (1, 32, 65, 1016)]
)
def test_instance_norm_matches_torchs_far_from_zero(gpu, dtype, shape):
    x = (torch.randn(shape) + 50 * torch.randn(shape[0], 1, 1, shape[3])).to(gpu, dtype)
    exact = F.instance_norm(x.double().permute(0, 3, 1, 2).contiguous()).permute(0, 2, 3, 1).relu()
    result = decoder.instance_norm(x)
    assert_rounded_once(result, exact)
    assert torch.equal(result, decoder.instance_norm(x))
    torch.testing.assert_close(decoder.plain_instance_norm(x.double()), exact)


def test_odd_channels_and_addresses_take_the_plain_form(gpu, dtype, launches):
    values = torch.randn(49).to(gpu, dtype)
    for x in (values[1:].view(1, 2, 3, 8), values[:48].view(1, 2, 2, 12)):
        assert torch.equal(decoder.instance_norm(x), decoder.plain_instance_norm(x))
    assert not launches
    decoder.instance_norm(values[:48].view(1, 2, 3, 8))
