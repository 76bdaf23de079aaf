"""How an op picks between its CPU kernel, its CUDA kernel and its plain torch form."""

import os
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

import _edgekit
import torch
from torch import Tensor

from edgekit.system.errors import InputError, InputTypeError

#: ("cuda", device, stream), or (instruction set, threads, 0).
Target = tuple[str, int, int]
Op = Callable[..., Tensor]
#: In the order of the extension's `Precision`.
PRECISIONS = (torch.float32, torch.bfloat16, torch.float16)

instruction_set: str = os.environ.get("EDGEKIT_ISA") or _edgekit.instruction_sets()[0]


class DeviceStatus(NamedTuple):
    #: Why the CUDA kernels cannot run on a GPU; empty if they can.
    problem: str
    tensor_cores: bool
    shared_bytes: int


@cache
def device_status(index: int) -> DeviceStatus:
    with torch.cuda.device(index):
        return DeviceStatus(*_edgekit.device_status(index))


def gpu_status(device: torch.device) -> DeviceStatus | None:
    """The status of a GPU that runs the CUDA kernels; None for any other device."""
    if device.type == "cuda" and not (status := device_status(device.index)).problem:
        return status
    return None


def _launch(native: Op, args: tuple[Any, ...]) -> Tensor:
    device = args[0].device
    if device.type == "cpu":
        return native((instruction_set, torch.get_num_threads(), 0), *args)
    with torch.cuda.device(device):
        return native(("cuda", device.index, torch.cuda.current_stream().cuda_stream), *args)


def _requires_grad(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return any(_requires_grad(part) for part in value)
    return isinstance(value, Tensor) and value.requires_grad


def has_kernel(first: Tensor, *_: Any) -> bool:
    return first.is_cpu or gpu_status(first.device) is not None


def define(
    schema: str, native: Op, plain: Op, fake: Op, fits: Callable[..., bool] = has_kernel
) -> Op:
    """Make an op that `torch.compile` traces through, from its forms.

    Args:
        schema: The op's name and signature. Its first argument is the input.
        native: Launches the kernel. It takes a `Target` before the op's arguments.
        plain: Computes the same in torch: for autograd, for export, and where `fits` says no.
        fake: Makes an empty, contiguous result.
        fits: Whether there is a kernel for these arguments.
    """

    def run(*args: Any) -> Tensor:
        if args[0].numel() == 0:
            return fake(*args)
        return _launch(native, args) if fits(*args) else plain(*args).contiguous()

    name, _, signature = schema.partition("(")
    torch.library.define(f"edgekit::{name}", f"({signature}")
    torch.library.impl(f"edgekit::{name}", "default", run)
    torch.library.register_fake(f"edgekit::{name}", fake)
    registered = getattr(torch.ops.edgekit, name).default

    def op(*args: Any) -> Tensor:
        differentiating = torch.is_grad_enabled() and _requires_grad(args)
        if differentiating or torch.compiler.is_exporting() or torch.jit.is_tracing():
            return plain(*args)
        # The dispatcher costs as much as a small kernel, so eager calls go around it.
        return registered(*args) if torch.compiler.is_compiling() else run(*args)

    return op


def expect(tensor: Any, name: str, layout: str, dtypes: tuple[torch.dtype, ...]) -> None:
    """Check that an argument is a tensor with one of these types and a `layout` such as B×H×W."""
    if not isinstance(tensor, Tensor) or tensor.dtype not in dtypes:
        got = tensor.dtype if isinstance(tensor, Tensor) else type(tensor).__name__
        wanted = " or ".join([str(dtype) for dtype in dtypes])
        raise InputTypeError(f"expected {name} as a tensor of {wanted}, got {got}")
    if tensor.ndim != len(layout.split("×")):
        raise InputError(f"expected {name} of shape {layout}, got {tuple(tensor.shape)}")


def grouped(tensors: Sequence[Tensor], kind: Any) -> list[Any]:
    """Named tuples of this kind again, from the flat list that an op's schema can carry."""
    size = len(kind._fields)
    return [kind(*tensors[i : i + size]) for i in range(0, len(tensors), size)]
