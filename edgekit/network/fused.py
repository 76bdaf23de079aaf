"""NBED's inference form, on edgekit's kernels."""

from collections.abc import Callable
from copy import copy, deepcopy
from dataclasses import replace
from typing import Any, NoReturn, Self

import torch
from torch import Tensor, nn

from edgekit.network.detail import at_detail
from edgekit.network.fusion import fused_layers
from edgekit.network.heads import PlainHead
from edgekit.network.model import NBED
from edgekit.network.numbers import numbers_of
from edgekit.ops import pixelwise


def _refusal(action: str) -> RuntimeError:
    return RuntimeError(
        f"a fused network cannot be {action}: its weights are packed for one device and "
        "precision. Use edgekit.load() without fused=True, or load it again with another device"
    )


def _with_own_children(module: Any) -> Any:
    """A copy that shares the module's layers, any of which can be replaced."""
    twin = object.__new__(type(module))
    twin.__dict__.update(module.__dict__, _modules=copy(module._modules))
    return twin


class FusedNBED(nn.Module):
    """Computes what an `NBED` in eval mode does, with its norms folded and its weights packed.

    It runs on the device that the model was on, and does not train, move or save. On a CPU,
    `dtype` is that of the matrix products, and may be int8; all between them stays float32.
    """

    def __init__(self, model: NBED, dtype: torch.dtype = torch.float32) -> None:
        super().__init__()
        self.config = model.config
        self.dtype = dtype
        self.device = next(model.parameters()).device
        self.training = False
        network = deepcopy(model).eval().requires_grad_(False)
        network.to(memory_format=torch.channels_last)
        # In a tuple, which torch does not take for a layer.
        self._ordinary_head = (deepcopy(network.head),)
        numbers = numbers_of(dtype, self.device)
        self._numbers = numbers
        fused_layers(network, numbers)
        network.prepare = lambda *arguments: pixelwise.prepare(*arguments, numbers.dtype)
        self._network = network

    def forward(self, images: Tensor) -> Tensor:
        edges = pixelwise.sharpen(self._network.logits(images), self.config.sharpness)
        return edges.to(images.dtype) if images.is_floating_point() else edges

    def frozen_features(self, images: Tensor) -> list[Tensor]:
        return self._network.frozen_features(images)

    def at_detail(self, detail: float) -> Self:
        """The one-plane form of a network with several planes. It shares all but the head."""
        (head,) = self._ordinary_head
        assert isinstance(head, PlainHead)
        twin = _with_own_children(self)
        twin.config = replace(self.config, planes=1)
        twin._network = _with_own_children(self._network)
        twin._network.head = fused_layers(at_detail(head, detail), self._numbers)
        return twin

    def train(self, mode: bool = True) -> Self:
        if mode:
            raise _refusal("trained")
        return self

    def requires_grad_(self, requires_grad: bool = True) -> Self:
        return self.train(requires_grad)

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Self:
        """Torch's moves and casts all come here. One that would change nothing is let pass."""
        moved = fn(torch.empty(0, device=self.device))
        if moved.device != self.device or moved.dtype != torch.float32:
            raise _refusal("moved or cast")
        return self

    def state_dict(self, *_: Any, **__: Any) -> NoReturn:
        raise _refusal("saved")

    def _load_from_state_dict(self, *_: Any, **__: Any) -> NoReturn:
        raise _refusal("given other weights")

    def __getstate__(self) -> NoReturn:
        raise _refusal("saved or copied")
