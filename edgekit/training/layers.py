"""Running a network's layers on edgekit's own kernels while it trains on a CPU."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from edgekit.network.blocks import StarReLU
from edgekit.ops import gradients, runtime
from edgekit.ops.packing import PANEL

Forward = Callable[[Any, Tensor], Tensor]


def _conv(layer: Any, x: Tensor) -> Tensor:
    x = x.permute(0, 2, 3, 1)
    x = gradients.conv(x, layer.weight, layer.bias, layer.stride[0], layer.padding[0])
    return x.permute(0, 3, 1, 2)


def _depthwise(layer: Any, x: Tensor) -> Tensor:
    return gradients.depthwise(x.permute(0, 2, 3, 1), layer.weight).permute(0, 3, 1, 2)


def _linear(layer: Any, x: Tensor) -> Tensor:
    return gradients.conv(x, layer.weight[:, :, None, None], layer.bias, 1, 0)


def _star_relu(layer: Any, x: Tensor) -> Tensor:
    if x.shape[-1] % PANEL:
        return StarReLU.forward(layer, x)
    return gradients.star_relu(x, layer.scale, layer.bias)


def _native_forward(layer: nn.Module) -> Forward | None:
    if isinstance(layer, StarReLU):
        return _star_relu
    if not isinstance(layer, nn.Linear | nn.Conv2d) or not layer.weight.requires_grad:
        return None
    if isinstance(layer, nn.Linear):
        return _linear
    if layer.groups > 1:
        return None if layer.groups % PANEL else _depthwise
    return _conv if layer.dilation == (1, 1) else None


@contextmanager
def native_layers(model: nn.Module, images: Tensor) -> Iterator[None]:
    """For one forward pass on these images. It changes nothing on a GPU, or in bfloat16."""
    applies = runtime.is_cpu_float32(images) and not torch.is_autocast_enabled("cpu")
    layers = model.modules() if applies else ()
    forwards = {layer: forward for layer in layers if (forward := _native_forward(layer))}
    for layer, forward in forwards.items():
        vars(layer)["forward"] = partial(forward, layer)
    try:
        yield
    finally:
        for layer in forwards:
            del vars(layer)["forward"]
