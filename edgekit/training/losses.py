"""Losses on logits. Targets are the people's mean; those below 0 are ignored."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from edgekit.classical.learned import LearnedPb
from edgekit.network.model import NBED
from edgekit.training.layers import native_layers
from edgekit.training.recipes import Recipe

#: How much more an edge pixel counts than background in the graded loss.
EDGE_WEIGHT = 6.0
#: The paper's η: the share of people above which a pixel is an edge.
AGREEMENT = 0.3
#: How much the details 0, 0.5 and 1 count. The others must not cost the default its accuracy.
_DETAIL_WEIGHTS = (0.25, 1.0, 0.4)


class _Graded(torch.autograd.Function):
    """The loss and its gradient from one sigmoid. Autograd would take five times the passes."""

    @staticmethod
    def forward(ctx: Any, logits: Tensor, target: Tensor) -> Tensor:
        edge = target.clamp(min=0).mul_(EDGE_WEIGHT)
        weight = (edge - target).add_(1).mul_(target >= 0)
        probability = logits.sigmoid()
        # softplus(x) = relu(x) − log(sigmoid(|x|))
        softplus = logits.relu().sub_((probability - 0.5).abs_().add_(0.5).log_())
        ctx.save_for_backward(probability.mul_(weight).sub_(edge))
        return softplus.mul_(weight).addcmul_(edge, logits, value=-1).mean()

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        (slope,) = ctx.saved_tensors
        return slope * (gradient / slope.numel()), None


def graded(logits: Tensor, target: Tensor) -> Tensor:
    """Cross-entropy with a mild weight on edges, which draws thin lines of graded strength."""
    return _Graded.apply(logits, target)


def graded_target(probability: Tensor) -> Tensor:
    """The target for which `graded` is least at this probability."""
    return probability / (EDGE_WEIGHT - (EDGE_WEIGHT - 1) * probability)


def balanced(logits: Tensor, target: Tensor, balance: float) -> Tensor:
    """The paper's loss: each class is weighted by the other's share; disputed pixels drop out.

    It sums over an image's pixels, which sets how much Adam's weight decay counts against it.
    """
    edge = target > AGREEMENT
    ground = target == 0
    share = edge.sum() / (edge.sum() + ground.sum()).clamp(min=1)
    weight = torch.where(edge, 1 - share, balance * share * ground)
    loss = F.binary_cross_entropy_with_logits(logits, edge.float(), weight, reduction="sum")
    return loss / len(logits)


class Objective(nn.Module):
    """The model and its loss as one module, for DistributedDataParallel."""

    def __init__(self, model: NBED | LearnedPb, recipe: Recipe) -> None:
        super().__init__()
        self.model = model
        self.recipe = recipe
        for module in model.modules():
            if isinstance(module, nn.Dropout2d):
                module.p = recipe.dropout

    def forward(self, images: Tensor, targets: Tensor, *frozen: Tensor) -> Tensor:
        if isinstance(self.model, NBED):
            with native_layers(self.model, images):
                logits = self.model.logits(images, frozen).float().contiguous()
        else:
            logits = self.model.logits(images)
        if self.recipe.loss == "balanced":
            return balanced(logits, targets, self.recipe.balance)
        if self.recipe.details:
            planes = zip(_DETAIL_WEIGHTS, logits.unbind(1), targets.unbind(1), strict=True)
            return torch.stack([weight * graded(*pair) for weight, *pair in planes]).sum()
        return graded(logits, targets)
