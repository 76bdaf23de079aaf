"""The shape of a thread block in the meta blocks' CUDA kernels."""

from typing import NamedTuple

from torch import Tensor

import _edgekit
from edgekit.ops import runtime
from edgekit.ops.packing import PANEL

SMALL, LARGE = _edgekit.SMALL_TILE, _edgekit.LARGE_TILE
#: A multiprocessor has the registers for this many.
MOST_WARPS = _edgekit.MOST_TILE_WARPS
#: A tile with fewer panels than this takes a warp for each panel of its wide layer instead.
_ENOUGH_WARPS = {SMALL: 5, LARGE: 4}


class Tile(NamedTuple):
    pixels: int
    warps: int


def tile_fits(status: runtime.DeviceStatus, channels: int, wide: int) -> bool:
    needed = _edgekit.tile_shared_bytes(pixels=SMALL, channels=channels, wide=wide)
    return needed <= status.shared_bytes


def tile_for(x: Tensor) -> Tile:
    """Large tiles halve the reads of weights, but small ones spread a small input more widely.

    Warps take the panels of a product in turn, so their number suits the channels'.
    """
    status = runtime.gpu_status(x.device)
    if status is None:
        return Tile(SMALL, 1)
    channels = x.shape[-1]
    panels = channels // PANEL
    enough_tiles = x.numel() // channels >= 2 * LARGE * status.multiprocessors
    needed = _edgekit.tile_shared_bytes(pixels=LARGE, channels=channels, wide=2 * channels)
    pixels = LARGE if enough_tiles and needed <= status.shared_bytes else SMALL
    warps = panels if panels >= _ENOUGH_WARPS[pixels] else 2 * panels
    return Tile(pixels, min(warps, MOST_WARPS))
