"""How an op picks between its CPU kernel, its CUDA kernel and its plain torch form."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any, Literal, NamedTuple

import torch
from torch import Tensor

import _edgekit
from edgekit.system.devices import capturing
from edgekit.system.errors import InputError, InputTypeError
from edgekit.system.threads import fork_safe

Op = Callable[..., Tensor]
PrecisionName = Literal["float32", "bfloat16", "float16"]
#: The extension's name for each type that a kernel computes in.
PRECISIONS: dict[torch.dtype, PrecisionName] = {
    torch.float32: "float32",
    torch.bfloat16: "bfloat16",
    torch.float16: "float16",
}
#: What a CPU kernel takes its products in. Its inputs and results are float32 in each.
Arithmetic = Literal["float32", "bfloat16", "int8"]
HALF_TYPES = (torch.bfloat16, torch.float16)
#: The oldest GPUs on which the tensor-core kernels take each type: Turing and Ampere.
_FIRST_ARCHITECTURES = {torch.float16: 75, torch.bfloat16: 80}
#: The 16-bit values that a CUDA thread moves at once.
VECTOR = 8

#: The compilers and the targets that the extension was built with.
BUILD = _edgekit.BUILD
#: Why the build has no CUDA kernels; empty if it has them.
WHY_NO_CUDA = _edgekit.WHY_NO_CUDA
#: The instruction sets that both the build and this processor have, the best first.
INSTRUCTION_SETS = _edgekit.instruction_sets().split()
LAYER_NORM_EPSILON = _edgekit.LAYER_NORM_EPSILON
INSTANCE_NORM_EPSILON = _edgekit.INSTANCE_NORM_EPSILON

#: In the build of `tests/host`, these "instruction sets" play a GPU on CPU tensors. Each has the
#: emulator's number for it.
EMULATED_GPUS = {"ampere": 0, "turing": 1} if _edgekit.EMULATED else {}

instruction_set: str = os.environ.get("EDGEKIT_ISA") or INSTRUCTION_SETS[0]


class Target(NamedTuple):
    """Where a kernel runs."""

    #: "cuda", or an instruction set.
    form: str
    threads: int = 1
    device: int = 0
    stream: int = 0


class DeviceStatus(NamedTuple):
    #: Why the CUDA kernels cannot run on a GPU; empty if they can.
    problem: str
    #: What the code that runs there was compiled for, such as 75 for Turing.
    architecture: int
    multiprocessors: int
    shared_bytes: int

    def multiplies(self, dtype: torch.dtype) -> bool:
        """Whether the tensor-core kernels take this type."""
        return dtype in _FIRST_ARCHITECTURES and self.architecture >= _FIRST_ARCHITECTURES[dtype]


@cache
def device_status(index: int) -> DeviceStatus:
    with torch.cuda.device(-1 if _edgekit.EMULATED else index):
        return DeviceStatus(
            problem=_edgekit.cuda_problem(device=index),
            architecture=_edgekit.cuda_architecture(device=index),
            multiprocessors=_edgekit.cuda_multiprocessors(device=index),
            shared_bytes=_edgekit.cuda_shared_bytes(device=index),
        )


def on_cpu(device: torch.device) -> bool:
    """Whether the CPU kernels serve this device."""
    return device.type == "cpu" and instruction_set not in EMULATED_GPUS


def gainful_arithmetics() -> list[Arithmetic]:
    """The narrow forms that are faster than float32 on this processor, the fastest first."""
    if instruction_set == "avx512" and _edgekit.avx512_has(arithmetic="bfloat16"):
        return ["int8", "bfloat16"]
    return ["int8"] if instruction_set in ("avx512", "avx2", "dotprod") else []


def gpu_status(device: torch.device) -> DeviceStatus | None:
    """The status of a GPU that runs the CUDA kernels; None for any other device."""
    if device.type == "cpu" and instruction_set in EMULATED_GPUS:
        return device_status(EMULATED_GPUS[instruction_set])
    if device.type == "cuda" and not (status := device_status(device.index)).problem:
        return status
    return None


def on_gpu(x: Tensor) -> bool:
    """Whether the CUDA kernels serve this tensor's device."""
    return gpu_status(x.device) is not None


def on_tensor_cores(x: Tensor) -> bool:
    """Whether the CUDA kernels can multiply matrices of this device and type."""
    status = gpu_status(x.device)
    return status is not None and status.multiplies(x.dtype)


def is_cpu_float32(x: Tensor) -> bool:
    return on_cpu(x.device) and x.dtype == torch.float32


def fits_vectors(x: Tensor) -> bool:
    """Whether the CUDA kernels can move this tensor's last axis in 16-bit vectors."""
    aligned = x.shape[-1] % VECTOR == 0 and x.data_ptr() % (2 * VECTOR) == 0
    return on_gpu(x) and x.dtype in HALF_TYPES and aligned


def launch(native: Op, args: tuple[Any, ...]) -> Tensor:
    """Call `native` with the target of its first argument's device, on the current stream."""
    device = args[0].device
    if on_cpu(device):
        return native(Target(instruction_set, threads=torch.get_num_threads()), *args)
    if device.type == "cpu":
        return native(Target("cuda", device=EMULATED_GPUS[instruction_set]), *args)
    with torch.cuda.device(device):
        stream = torch.cuda.current_stream().cuda_stream
        return native(Target("cuda", device=device.index, stream=stream), *args)


class Launch(NamedTuple):
    """One run of an op's kernel."""

    name: str
    op: Op
    plain: Op
    args: tuple[Any, ...]
    result: Tensor

    @property
    def stem(self) -> str:
        """The name of the kernel's folder in `csrc`, and of its files in `ops` and the tests."""
        return self.plain.__module__.rpartition(".")[2]


#: The name of every op that has been defined.
OP_NAMES: list[str] = []
_observer: ContextVar[Callable[[Launch], None] | None] = ContextVar("observer", default=None)


@contextmanager
def observed(observer: Callable[[Launch], None] | None) -> Iterator[None]:
    """Show `observer` each kernel that this thread runs."""
    token = _observer.set(observer)
    try:
        yield
    finally:
        _observer.reset(token)


def can_replay(x: Tensor) -> bool:
    """Whether kernels may run from a tape, which no observer, compiler or graph must depend on."""
    if torch.compiler.is_compiling() or torch.jit.is_tracing() or _observer.get():
        return False
    return has_kernel(x) and not capturing(x.device)


def _requires_grad(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return any(_requires_grad(part) for part in value)
    return isinstance(value, Tensor) and value.requires_grad


def has_kernel(first: Tensor, *_: Any) -> bool:
    return first.is_cpu or on_gpu(first)


def define(
    schema: str, native: Op, plain: Op, fake: Op, fits: Callable[..., bool] = has_kernel
) -> Op:
    """Make an op that `torch.compile` traces through, from its forms.

    Args:
        schema: The op's name and signature. Its first argument is the input.
        native: Launches the kernel. It takes a `Target` before the op's arguments, and hands the
            extension tensors, which the extension makes contiguous and holds for the call.
        plain: Computes the same in torch: for autograd, for export, and where `fits` says no.
        fake: Makes an empty, contiguous result.
        fits: Whether there is a kernel for these arguments.
    """
    name, _, signature = schema.partition("(")
    OP_NAMES.append(name)

    @fork_safe()
    def run(*args: Any) -> Tensor:
        if args[0].numel() == 0:
            return fake(*args)
        if not fits(*args):
            return plain(*args).contiguous()
        result = launch(native, args)
        if observer := _observer.get():
            observer(Launch(name, run, plain, args, result))
        return result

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
