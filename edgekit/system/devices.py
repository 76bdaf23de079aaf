"""Choosing where to run."""

import torch
from torch.utils.data import get_worker_info

from edgekit.system import launcher
from edgekit.system.errors import InputError

DeviceLike = str | torch.device | None


def _best() -> torch.device:
    # A forked child cannot use the CUDA context that its parent made.
    if get_worker_info() or torch.cuda._is_in_bad_fork():
        return torch.device("cpu")
    if torch.cuda.is_available():
        rank = launcher.place().local_rank
        return torch.device("cuda" if rank is None else f"cuda:{rank % torch.cuda.device_count()}")
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")


def choose_device(device: DeviceLike) -> torch.device:
    """The device asked for, or the best one present, with its index filled in."""
    try:
        chosen = _best() if device is None else torch.device(device)
        return torch.empty(0, device=chosen).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise InputError(f"cannot use device {device!r}: {str(error).splitlines()[0]}") from None


def capturing(device: torch.device) -> bool:
    """Whether work on this device is going into a CUDA graph, which a wait for it would break."""
    if device.type != "cuda":
        return False
    with torch.cuda.device(device):
        return torch.cuda.is_current_stream_capturing()
