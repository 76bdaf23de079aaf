"""Buffers for the kernels' results.

Torch hands large CPU buffers back to the system, and faulting their pages in again costs a narrow
layer as much as its arithmetic. These return to a bounded pool when their last tensor is gone.
"""

import math
import weakref
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from edgekit.ops import runtime

#: The sizes of the buffers that are pooled, and of the whole pool, in bytes.
_SMALLEST = 2**17
_LARGEST = 2**27
_POOL_BYTES = 2**29
_ALIGNMENT = 64
# No lock: each step is atomic, and a buffer may come back during any of them.
_free: defaultdict[int, list[np.ndarray]] = defaultdict(list)


def _release(buffer: np.ndarray) -> None:
    if sum(size * len(held) for size, held in _free.copy().items()) + buffer.size > _POOL_BYTES:
        _free.clear()
    _free[buffer.size].append(buffer)


def empty(shape: Sequence[int], like: Tensor, dtype: torch.dtype = torch.float32) -> Tensor:
    """An uninitialised, contiguous tensor on the device of `like`."""
    needed = math.prod(shape) * dtype.itemsize
    if not (runtime.on_cpu(like.device) and _SMALLEST <= needed <= _LARGEST):
        return like.new_empty(tuple(shape), dtype=dtype)
    size = 1 << (needed - 1).bit_length()
    try:
        buffer = _free[size].pop()
    except IndexError:
        block = np.empty(size + _ALIGNMENT, np.uint8)
        buffer = block[-block.ctypes.data % _ALIGNMENT :][:size]
    lease = buffer[:needed]
    weakref.finalize(lease, _release, buffer).atexit = False
    return torch.frombuffer(lease, dtype=dtype).view(tuple(shape))
