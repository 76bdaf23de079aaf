import sys

import pytest
import torch

from edgekit.ops import memory


@pytest.fixture(autouse=True)
def _poisoned_outputs(monkeypatch):
    """Outputs and workspaces start as NaN, or as a large number, at their exact size."""

    def poisoned(shape, like, dtype=torch.float32):
        poison = torch.nan if dtype.is_floating_point else torch.iinfo(dtype).max
        return like.new_full(tuple(shape), poison, dtype=dtype)

    empty = memory.empty
    for name, module in list(sys.modules.items()):
        if name.startswith("edgekit.ops.") and vars(module).get("empty") is empty:
            monkeypatch.setattr(module, "empty", poisoned)
