"""Optimisers and learning-rate schedules."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from edgekit.training.recipes import Recipe


class Muon(Optimizer):
    """Momentum whose update is orthogonalised, and scaled to the size of Adam's.

    `torch.optim.Muon` takes no convolution kernels, and iterates in bfloat16, which is slow on
    processors without instructions for it.
    """

    def __init__(self, parameters: Iterable[Tensor], lr: float, weight_decay: float) -> None:
        super().__init__(parameters, {"lr": lr, "weight_decay": weight_decay})

    @staticmethod
    def _orthogonal(matrices: Tensor) -> Tensor:
        tall = matrices.shape[1] > matrices.shape[2]
        x = matrices.mT if tall else matrices
        x = x / (torch.linalg.matrix_norm(x, keepdim=True) + 1e-12)
        for _ in range(5):  # Newton-Schulz, with Keller Jordan's coefficients.
            gram = x.bmm(x.mT)
            polynomial = torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
            x = torch.baddbmm(x, polynomial, x, beta=3.4445)
        return x.mT if tall else x

    def _update(self, weights: list[Tensor], rate: float, decay: float) -> None:
        """Weights of one shape go together, which spares a GPU most of its launches."""
        gradients: list[Any] = [weight.grad for weight in weights]
        for weight in weights:
            if not self.state[weight]:
                self.state[weight]["momentum"] = torch.zeros_like(weight)
        momenta = [self.state[weight]["momentum"] for weight in weights]
        torch._foreach_lerp_(momenta, gradients, 0.05)
        ahead = torch.stack(gradients).lerp_(torch.stack(momenta), 0.95)
        updates = self._orthogonal(ahead.flatten(2))
        size = 0.2 * max(updates.shape[1:]) ** 0.5
        torch._foreach_mul_(weights, 1 - rate * decay)
        steps = updates.reshape(ahead.shape).contiguous().unbind()
        torch._foreach_sub_(weights, steps, alpha=rate * size)

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            by_shape = defaultdict(list)
            for weight in group["params"]:
                by_shape[weight.shape].append(weight)
            for weights in by_shape.values():
                self._update(weights, group["lr"], group["weight_decay"])


def make_optimizers(model: nn.Module, recipe: Recipe) -> list[Optimizer]:
    trained = {name: p for name, p in model.named_parameters() if p.requires_grad}
    if recipe.optimizer == "muon":
        # Muon is for maps between hidden features: not depthwise filters, the input or the output.
        hidden = {name for name, p in trained.items() if p.ndim > 1 and min(p.shape[:2]) > 3}
        matrices = [p for name, p in trained.items() if name in hidden]
        others = [p for name, p in trained.items() if name not in hidden]
        return [
            Muon(matrices, recipe.rate, recipe.weight_decay),
            torch.optim.AdamW(others, recipe.rate, (0.9, 0.99), weight_decay=0, fused=True),
        ]
    # The paper's groups: pretrained layers get a tenth of the rate, biases twice it and no decay.
    groups: dict[tuple[bool, bool], list[Tensor]] = {}
    for name, parameter in trained.items():
        pretrained = bool(recipe.pretrained) and name.startswith("encoders.semantic.")
        groups.setdefault((pretrained, name.endswith(".bias")), []).append(parameter)
    settings = [
        {
            "params": parameters,
            "lr": recipe.rate * (0.1 if pretrained else 1) * (2 if bias else 1),
            "weight_decay": 0 if bias else recipe.weight_decay,
        }
        for (pretrained, bias), parameters in groups.items()
    ]
    return [torch.optim.Adam(settings)]


def rate_factor(schedule: str, progress: float) -> float:
    """The share of the full rate to use when `progress` of the budget is spent."""
    if schedule == "steps":  # After the third and the fourth of six epochs.
        return 0.1 ** ((progress >= 3 / 6) + (progress >= 4 / 6))
    return min(0.05 + progress / 0.02, 1.0, (1 - progress) / 0.7)
