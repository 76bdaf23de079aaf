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
        ((1, 4, 21, 8), 1, 3, 2, 1, False),
        ((2, 2, 11, 24), 1, 1, 1, 0, False),
    ],
)
@pytest.mark.parametrize(("relu", "half"), [(False, torch.bfloat16), (True, torch.float16)])
def test_matches_the_plain_form(
    device, native_dtype, shape, outputs, size, stride, padding, with_coarse, relu, half
):
    dtype = native_dtype(device, half)
    coarse_shape = shape[0], shape[1] // 2, shape[2] // 2, outputs
    x = torch.randn(shape).to(device, dtype)
    weight = torch.randn(outputs, shape[3], size, size).to(x)
    bias = torch.randn(outputs).to(x)
    coarse = torch.randn(coarse_shape).to(x) if with_coarse else None
    tensors = x, weight, bias, coarse
    rest = conv.pack(weight), stride, padding, relu
    exact = conv.plain(*(None if t is None else t.double() for t in tensors), *rest)
    result = conv.conv(*tensors, *rest).double()
    torch.testing.assert_close(result, exact, atol=3e-5, rtol=torch.finfo(dtype).eps)
