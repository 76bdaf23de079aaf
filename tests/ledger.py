"""Counting what a call asks of a GPU."""

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

#: These only allocate or relabel memory.
FREE = {"empty", "new_empty", "empty_like", "empty_strided", "_unsafe_view"}


def tensors_in(*values):
    return [leaf for leaf in tree_leaves(values) if isinstance(leaf, torch.Tensor)]


class Ledger(TorchDispatchMode):
    """Torch's own launches, the bytes that they read and write, and the copies from the host."""

    def __init__(self):
        super().__init__()
        self.launches = []
        self.bytes = 0
        self.host_copies = []

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        result = op(*args, **(kwargs or {}))
        name = op.overloadpacket.__name__
        tensors = tensors_in(args, kwargs, result)
        # `lift_fresh` marks the result of `torch.tensor`.
        if name == "lift_fresh" or len({t.device for t in tensors if t.ndim}) > 1:
            self.host_copies.append(name)
        elif not op.is_view and name not in FREE:
            self.launches.append(name)
            self.bytes += sum(tensor.nbytes for tensor in tensors)
        return result
