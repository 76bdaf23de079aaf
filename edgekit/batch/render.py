"""Turning a map into the picture or the array that is written."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from edgekit.io.images import to_uint8
from edgekit.system.errors import InputError
from edgekit.system.files import atomic

_INK = (255, 32, 32)


@dataclass(frozen=True)
class Style:
    format: str = "png"
    invert: bool = False
    threshold: float | None = None
    overlay: bool = False

    def __post_init__(self) -> None:
        if self.format not in ("png", "png16", "npy"):
            raise InputError(f"expected format png, png16 or npy, got {self.format!r}")
        if self.threshold is not None and not 0 <= self.threshold <= 1:
            raise InputError(f"expected a threshold in [0, 1], got {self.threshold}")
        if self.overlay and (self.invert or self.format != "png"):
            raise InputError("an overlay is an 8-bit picture, and cannot be inverted")

    @property
    def suffix(self) -> str:
        return ".npy" if self.format == "npy" else ".png"

    def render(self, photo: np.ndarray, edges: np.ndarray) -> np.ndarray:
        """A float32 map, or with `overlay` a uint8 picture in OpenCV's channel order."""
        if self.threshold is not None:
            edges = (edges >= self.threshold).astype(np.float32)
        if not self.overlay:
            return 1 - edges if self.invert else edges
        picture = np.ascontiguousarray(to_uint8(photo))
        ink = np.full_like(picture, _INK)
        return cv2.cvtColor(cv2.blendLinear(picture, ink, 1 - edges, edges), cv2.COLOR_RGB2BGR)

    def write(self, path: Path, photo: np.ndarray, edges: np.ndarray) -> None:
        picture = self.render(photo, edges)
        with atomic(path) as scratch:
            if self.format == "npy":
                with scratch.open("wb") as file:
                    np.save(file, picture)
                return
            deep = self.format == "png16"
            picture = (picture * 65535 + 0.5).astype(np.uint16) if deep else to_uint8(picture)
            # OpenCV's encoder is several times as fast as Pillow's.
            scratch.write_bytes(cv2.imencode(".png", picture)[1].data)
