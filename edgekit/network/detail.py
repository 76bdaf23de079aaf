"""Levels of detail. A head has a plane for each of 0, 0.5 and 1, and any other is a blend of two.

The blend is of logits, which the head's weights give linearly, so it is made once, in the weights.
"""

from copy import deepcopy
from numbers import Real

import torch
from torch import Tensor, nn

from edgekit.network.heads import PlainHead
from edgekit.system.errors import InputError

DETAILS = (0.0, 0.5, 1.0)
DEFAULT_DETAIL = 0.5


def check_detail(detail: float, planes: int = len(DETAILS), name: object = "") -> None:
    if not isinstance(detail, Real) or not 0 <= detail <= 1:
        raise InputError(f"expected a detail from 0 to 1, got {detail!r}")
    if planes == 1 and detail != DEFAULT_DETAIL:
        raise InputError(f"{name} has one level of detail, so it cannot give detail={detail}")


def _mixed(head: PlainHead, shares: Tensor) -> PlainHead:
    """A new head whose planes are these sums of the old one's: new planes × old planes."""
    mixed = deepcopy(head)
    layer = mixed.final.conv
    layer.out_channels = len(shares)
    for name, old in head.final.conv.named_parameters():
        values = torch.tensordot(shares.to(old), old.detach(), dims=1)
        setattr(layer, name, nn.Parameter(values, old.requires_grad))
    return mixed


def at_detail(head: PlainHead, detail: float) -> PlainHead:
    """The one-plane head for this detail."""
    shares = [max(1 - 2 * abs(detail - level), 0.0) for level in DETAILS]
    return _mixed(head, torch.tensor([shares]))


def with_every_detail(head: PlainHead) -> PlainHead:
    """A head whose planes all start as this one's only plane."""
    return _mixed(head, torch.ones(len(DETAILS), 1))
