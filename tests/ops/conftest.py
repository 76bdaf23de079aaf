import pytest
import torch

from edgekit.ops import (
    attention,
    combine,
    conv,
    decoder,
    halfdisc,
    metablock,
    pixelwise,
    suppression,
    winograd,
)


@pytest.fixture(autouse=True)
def _poisoned_outputs(monkeypatch):
    """Outputs and workspaces start as NaN, at their exact size."""

    def poisoned(shape, like, dtype=torch.float32):
        return like.new_full(tuple(shape), torch.nan, dtype=dtype)

    for module in (
        attention,
        combine,
        conv,
        decoder,
        winograd,
        halfdisc,
        metablock,
        pixelwise,
        suppression,
    ):
        monkeypatch.setattr(module, "empty", poisoned)
