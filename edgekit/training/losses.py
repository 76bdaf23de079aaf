"""Losses on logits. Targets are the people's mean; those below 0 are ignored."""

import torch
import torch.nn.functional as F
from torch import Tensor

#: How much more an edge pixel counts than background in the graded loss.
EDGE_WEIGHT = 6.0
#: The paper's η: the share of people above which a pixel is an edge.
AGREEMENT = 0.3


def graded(logits: Tensor, target: Tensor) -> Tensor:
    """Cross-entropy with a mild weight on edges, which draws thin lines of graded strength."""
    loss = EDGE_WEIGHT * target * F.softplus(-logits) + (1 - target) * F.softplus(logits)
    return (loss * (target >= 0)).mean()


def graded_target(probability: Tensor) -> Tensor:
    """The target for which `graded` is least at this probability."""
    return probability / (EDGE_WEIGHT - (EDGE_WEIGHT - 1) * probability)


def balanced(logits: Tensor, target: Tensor, balance: float) -> Tensor:
    """The paper's loss: each class is weighted by the other's share; disputed pixels drop out.

    It sums over an image's pixels, which sets how much Adam's weight decay counts against it.
    """
    edge, ground = target > AGREEMENT, target == 0
    share = edge.sum() / (edge.sum() + ground.sum()).clamp(min=1)
    weight = torch.where(edge, 1 - share, balance * share * ground)
    loss = F.binary_cross_entropy_with_logits(logits, edge.float(), weight, reduction="sum")
    return loss / len(logits)
