"""Sheets of titled panels, for the demo and for the stages of pb-lite."""

import math
from pathlib import Path

import cv2
import matplotlib
import numpy as np
from matplotlib.figure import Figure

from edgekit.classical.classic import Stages
from edgekit.system.errors import InputError
from edgekit.system.files import atomic

_PANEL_INCHES = 4.2
_DPI = 125
_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".tif", ".tiff", ".pdf", ".svg", ".eps")


def demo_photo() -> Path:
    """The photo that matplotlib ships: Grace Hopper, by the U.S. Navy, in the public domain."""
    return Path(matplotlib.get_data_path(), "sample_data", "grace_hopper.jpg")


def _mosaic(tiles: list[np.ndarray], columns: int) -> np.ndarray:
    """Square tiles, each centred in a cell of the largest one's size."""
    side = max(len(tile) for tile in tiles) + 2
    cells = np.array([np.pad(tile, (side - len(tile)) // 2) for tile in tiles], np.float32)
    grid = cells.reshape(-1, columns, side, side).transpose(0, 2, 1, 3)
    return grid.reshape(-1, columns * side)


def stage_panels(stages: Stages) -> dict[str, np.ndarray]:
    filters = [f / abs(f).max() for scale in stages.filter_bank for f in scale]
    halves = [half for discs in stages.masks for side in (0, 1) for half in discs[:, side]]
    palette = np.random.default_rng(0).random((256, 3))
    return {
        "filter bank": _mosaic(filters, 8) / 2 + 0.5,
        "half-disc masks": _mosaic(halves, len(stages.masks[0])),
        "texton map": palette[stages.textons],
        **{f"{name} gradient": g / max(g.max(), 1e-6) for name, g in stages.gradients.items()},
        "Canny": stages.canny,
        "pb-lite": stages.result,
    }


def save_sheet(panels: dict[str, np.ndarray], path: Path, columns: int) -> None:
    """Lay out RGB pictures as they are, and maps in [0, 1] as dark on white."""
    if path.suffix.lower() not in _SUFFIXES:
        raise InputError(f"{path}: expected a name that ends in {' or '.join(_SUFFIXES)}")
    height, width = next(iter(panels.values())).shape[:2]
    rows = math.ceil(len(panels) / columns)
    aspect = min(max(height / width, 0.3), 2)
    size = columns * _PANEL_INCHES, rows * (_PANEL_INCHES * aspect + 0.3)
    figure = Figure(figsize=size, layout="constrained")
    for number, (title, panel) in enumerate(panels.items(), 1):
        # Matplotlib would hold several float copies of a large panel.
        if (shrink := 2 * _PANEL_INCHES * _DPI / max(panel.shape)) < 1:
            smaller = [math.ceil(side * shrink) for side in panel.shape[1::-1]]
            panel = cv2.resize(np.ascontiguousarray(panel), smaller, interpolation=cv2.INTER_AREA)
        axes = figure.add_subplot(rows, columns, number, title=title, xticks=[], yticks=[])
        axes.imshow(panel, cmap="gray_r", vmin=0, vmax=1)
    with atomic(path) as scratch:
        figure.savefig(scratch, dpi=_DPI)
