"""The arithmetic that NBED runs in."""

from collections.abc import Callable
from typing import Literal

import torch
from torch import Tensor

from edgekit.inference.probes import peak_value, rounding_error
from edgekit.network import store
from edgekit.network.model import NBED
from edgekit.ops import runtime
from edgekit.ops.exact import ExactConvolutions
from edgekit.system.errors import InputError
from edgekit.system.files import PathLike

Precision = Literal["auto", "float32", "bfloat16", "float16", "int8"]
_DTYPES: dict[str, torch.dtype] = {name: dtype for dtype, name in runtime.PRECISIONS.items()}
_DTYPES["int8"] = torch.int8
#: Float16 is chosen only if a network's values on the probe images could grow this many times.
_HEADROOM = 16
#: A narrow form is chosen only if it changes the probe scene's map by less than this share.
_MOST_ROUNDING_ERROR = 0.05
#: The first architectures with tensor cores for float16 and for bfloat16.
_VOLTA = 70
_AMPERE = 80


class Runner:
    """A fused model as a function of pixels."""

    def __init__(
        self, model: Callable[[Tensor], Tensor], dtype: torch.dtype = torch.float32
    ) -> None:
        self.model = model
        self.exact = dtype == torch.float32

    def __call__(self, pixels: Tensor) -> Tensor:
        if self.exact and not pixels.is_cpu:
            with ExactConvolutions():
                return self.model(pixels)[:, 0]
        return self.model(pixels)[:, 0]


def fits_float16(model: NBED) -> bool:
    return _HEADROOM * peak_value(model) < torch.finfo(torch.float16).max


def _architecture(device: torch.device) -> int:
    """A GPU's compute capability, such as 75 for Turing; 0 for any other device."""
    if device.type == "cuda":
        major, minor = torch.cuda.get_device_capability(device)
        return 10 * major + minor
    emulated = runtime.gpu_status(device)
    return emulated.architecture if emulated else 0


def narrow_dtypes(device: torch.device) -> list[torch.dtype]:
    """Those that are faster than float32 here and have its range, the fastest first."""
    if runtime.on_cpu(device):
        return [_DTYPES[name] for name in runtime.gainful_arithmetics()]
    return [torch.bfloat16] if _architecture(device) >= _AMPERE else []


def fastest_dtype(device: torch.device) -> torch.dtype:
    """Of those with float32's range."""
    return next(iter(narrow_dtypes(device)), torch.float32)


def _fastest_on_cpu(model: NBED, device: torch.device, weights: PathLike | None) -> torch.dtype:
    if weights is not None and store.is_shipped(weights):
        return fastest_dtype(device)
    for dtype in narrow_dtypes(device):
        if rounding_error(model, dtype) < _MOST_ROUNDING_ERROR:
            return dtype
    return torch.float32


def _fastest_on_gpu(model: NBED, device: torch.device) -> torch.dtype:
    # Float16 has three more bits than bfloat16, which matter to thinning, but a narrow range.
    if _architecture(device) >= _VOLTA and fits_float16(model):
        return torch.float16
    return fastest_dtype(device)


def choose_dtype(
    precision: str, model: NBED, device: torch.device, weights: PathLike | None = None
) -> torch.dtype:
    """The type for an ordinary float32 model, in eval mode on `device`, to be fused in.

    `weights` is where it came from. The shipped ones have been scored in int8, and need no trial.
    """
    if precision == "auto" and runtime.on_cpu(device):
        return _fastest_on_cpu(model, device, weights)
    if precision == "auto":
        return _fastest_on_gpu(model, device)
    if precision not in _DTYPES:
        raise InputError(f"expected a precision in {['auto', *_DTYPES]}, got {precision!r}")
    return _DTYPES[precision]
