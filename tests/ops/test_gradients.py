import pytest
import torch
import torch.nn.functional as F

from edgekit.ops import gradients, runtime


@pytest.fixture(autouse=True, params=runtime.INSTRUCTION_SETS)
def _each_instruction_set(request, monkeypatch):
    monkeypatch.setattr(runtime, "instruction_set", request.param)


def check(native, plain, *tensors):
    own = [tensor.requires_grad_() for tensor in tensors]
    exact = [tensor.detach().double().requires_grad_() for tensor in tensors]
    results = native(*own), plain(*exact)
    seed = torch.randn(results[0].shape)
    ours = results[0], *torch.autograd.grad(results[0], own, seed)
    theirs = results[1], *torch.autograd.grad(results[1], exact, seed.double())
    for one, other in zip(ours, theirs, strict=True):
        torch.testing.assert_close(one.double(), other, atol=3e-4, rtol=1e-5)


def torch_conv(x, *arguments):
    return F.conv2d(x.permute(0, 3, 1, 2), *arguments).permute(0, 2, 3, 1)


@pytest.mark.parametrize(
    ("shape", "outputs", "size", "stride", "padding"),
    [
        ((1, 1, 1, 8), 8, 3, 1, 1),
        ((2, 9, 50, 8), 3, 3, 1, 1),
        ((2, 9, 15, 16), 24, 3, 2, 1),
        ((1, 16, 20, 3), 32, 7, 4, 2),
        ((3, 2, 200, 24), 56, 1, 1, 0),
    ],
)
def test_conv(shape, outputs, size, stride, padding):
    check(
        lambda *tensors: gradients.conv(*tensors, stride, padding),
        lambda *tensors: torch_conv(*tensors, stride, padding),
        torch.randn(shape),
        torch.randn(outputs, shape[3], size, size),
        torch.randn(outputs),
    )


@pytest.mark.parametrize("shape", [(1, 1, 1, 16), (2, 9, 13, 48)])
def test_depthwise(shape):
    check(
        gradients.depthwise,
        lambda x, weight: torch_conv(x, weight, None, 1, 3, 1, len(weight)),
        torch.randn(shape),
        torch.randn(shape[3], 1, 7, 7),
    )


@pytest.mark.parametrize("shape", [(1, 1, 1, 16), (2, 9, 13, 48)])
def test_star_relu(shape):
    check(
        gradients.star_relu,
        lambda x, scale, bias: scale * x.relu() ** 2 + bias,
        torch.randn(shape),
        torch.randn(1),
        torch.randn(1),
    )
