"""The arithmetic that NBED runs in."""

import threading
from typing import Literal

import torch
from torch import Tensor

from edgekit.network.model import NBED
from edgekit.ops import runtime
from edgekit.system.errors import InputError

Precision = Literal["auto", "float32", "bfloat16", "float16"]
_DTYPES = {"float32": torch.float32, "bfloat16": torch.bfloat16, "float16": torch.float16}
_flags = threading.Lock()


class Runner:
    """A fused model as a function of pixels."""

    def __init__(self, model: NBED, dtype: torch.dtype = torch.float32) -> None:
        self.model, self.exact = model, dtype == torch.float32

    def __call__(self, pixels: Tensor) -> Tensor:
        if not (pixels.is_cuda and self.exact):
            return self.model(pixels)[:, 0]
        # By default cuDNN rounds float32 operands to 10 bits.
        with _flags:
            settings = torch.backends.cudnn.conv  # type: ignore[attr-defined]
            before, settings.fp32_precision = settings.fp32_precision, "ieee"
            try:
                return self.model(pixels)[:, 0]
            finally:
                settings.fp32_precision = before


def choose_dtype(precision: str, model: NBED, device: torch.device) -> torch.dtype:
    if precision in _DTYPES:
        return _DTYPES[precision]
    if precision != "auto":
        raise InputError(f"expected a precision in {['auto', *_DTYPES]}, got {precision!r}")
    if device.type == "cuda":
        narrow = torch.cuda.get_device_capability(device)[0] >= 8
    else:  # On a CPU only a backbone has enough large products to gain.
        narrow = device.type == "cpu" and bool(model.config.backbone) and runtime.CPU_HAS_BFLOAT16
    return torch.bfloat16 if narrow else torch.float32
