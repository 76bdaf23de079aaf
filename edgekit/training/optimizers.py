"""Optimisers and learning-rate schedules."""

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
    def _orthogonal(matrix: Tensor) -> Tensor:
        tall = matrix.shape[0] > matrix.shape[1]
        x = (matrix.mT if tall else matrix) / (matrix.norm() + 1e-12)
        for _ in range(5):  # Newton-Schulz, with Keller Jordan's coefficients.
            gram = x @ x.mT
            x = torch.addmm(
                x, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445
            )
        return x.mT if tall else x

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for weight in group["params"]:
                momentum = self.state[weight].setdefault("momentum", torch.zeros_like(weight))
                momentum.lerp_(weight.grad, 0.05)
                update = self._orthogonal(weight.grad.lerp(momentum, 0.95).flatten(1))
                weight.mul_(1 - group["lr"] * group["weight_decay"])
                size = 0.2 * max(update.shape) ** 0.5
                weight.sub_(update.reshape(weight.shape), alpha=group["lr"] * size)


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
