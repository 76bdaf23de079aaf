"""What a precision means on each kind of device."""

from typing import NamedTuple

import torch

from edgekit.ops import runtime
from edgekit.ops.runtime import Arithmetic
from edgekit.system.errors import InputError

#: No CPU kernel multiplies float16, so there it means float32.
_ON_CPU: dict[torch.dtype, Arithmetic] = {torch.bfloat16: "bfloat16", torch.int8: "int8"}


class Numbers(NamedTuple):
    #: Of the weights and of the maps between layers.
    dtype: torch.dtype
    #: Of the CPU kernels' products.
    arithmetic: Arithmetic = "float32"


def numbers_of(precision: torch.dtype, device: torch.device) -> Numbers:
    if runtime.on_cpu(device):
        return Numbers(torch.float32, _ON_CPU.get(precision, "float32"))
    if precision == torch.int8:
        raise InputError(f"int8 is for CPUs; on {device}, use precision 'auto' or 'float16'")
    return Numbers(precision)
