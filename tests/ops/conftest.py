import sys

import pytest
import torch
from torch.utils._python_dispatch import _disable_current_modes

from edgekit.ops import memory, runtime


@pytest.fixture
def native_dtype():
    """The type that the network's kernels compute in on a device. A GPU gets `half` if it can."""

    def choose(device, half=torch.float16):
        status = runtime.gpu_status(torch.empty(0, device=device).device)
        if status is None:
            return torch.float32
        return half if status.multiplies(half) else torch.float16

    return choose


@pytest.fixture(autouse=True)
def _poisoned_outputs(monkeypatch):
    """Outputs and workspaces start as NaN, or as a large number, at their exact size."""

    def poisoned(shape, like, dtype=torch.float32):
        poison = torch.nan if dtype.is_floating_point else torch.iinfo(dtype).max
        with _disable_current_modes():  # A `Ledger` must not count this.
            return like.new_full(tuple(shape), poison, dtype=dtype)

    empty = memory.empty
    for name, module in list(sys.modules.items()):
        if name.startswith("edgekit.ops.") and vars(module).get("empty") is empty:
            monkeypatch.setattr(module, "empty", poisoned)
