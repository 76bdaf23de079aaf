"""How many pixels a thread block of the meta blocks' CUDA kernels takes."""

from torch import Tensor

import _edgekit
from edgekit.ops import runtime

SMALL, LARGE = _edgekit.SMALL_TILE, _edgekit.LARGE_TILE


def tile_fits(status: runtime.DeviceStatus, channels: int, hidden: int) -> bool:
    needed = _edgekit.tile_shared_bytes(pixels=SMALL, channels=channels, hidden=hidden)
    return needed <= status.shared_bytes


def tile_pixels(x: Tensor, hidden: int) -> int:
    """Large tiles halve the reads of weights, but must leave each multiprocessor two blocks."""
    status = runtime.gpu_status(x.device)
    if status is None:
        return SMALL
    channels = x.shape[-1]
    enough_tiles = x.numel() // channels >= 2 * LARGE * status.multiprocessors
    needed = _edgekit.tile_shared_bytes(pixels=LARGE, channels=channels, hidden=hidden)
    return LARGE if enough_tiles and 2 * needed <= status.shared_bytes else SMALL
