"""Sparing small images the cost of Python, by playing a network's kernels from a tape."""

import threading
from collections import OrderedDict
from collections.abc import Hashable
from dataclasses import dataclass

import torch
from torch import Tensor

from edgekit.ops import runtime
from edgekit.ops.pixels import BatchDetector
from edgekit.ops.tapes import Tape

#: A tape keeps about 300 bytes for each pixel. On larger images Python's share is small.
_MOST_PIXELS = 2**18
#: A shape is recorded when it comes this many times, which costs two more calls.
_RECORD_AT = 4
_REMEMBERED_SHAPES = 2


@dataclass
class _Shape:
    sightings: int = 0
    tape: Tape | None = None


class Taped:
    """For a detector that does all its arithmetic in edgekit's kernels."""

    def __init__(self, detector: BatchDetector) -> None:
        self.detector = detector
        self._shapes: OrderedDict[Hashable, _Shape] = OrderedDict()
        self._lock = threading.Lock()

    def __call__(self, pixels: Tensor) -> Tensor:
        small = pixels.numel() <= 3 * _MOST_PIXELS
        if small and runtime.can_replay(pixels.device) and self._lock.acquire(blocking=False):
            try:
                if tape := self._tape_for(pixels):
                    return tape.play(pixels)
            finally:
                self._lock.release()
        return self.detector(pixels)

    def _tape_for(self, pixels: Tensor) -> Tape | None:
        key = pixels.shape, pixels.stride(), pixels.dtype, runtime.instruction_set
        shape = self._shapes.setdefault(key, _Shape())
        self._shapes.move_to_end(key)
        if len(self._shapes) > _REMEMBERED_SHAPES:
            self._shapes.popitem(last=False)
        shape.sightings += 1
        if shape.sightings == _RECORD_AT:
            shape.tape = self._recorded(pixels)
        return shape.tape

    def _recorded(self, pixels: Tensor) -> Tape | None:
        """None if a layer ran outside the kernels: the tape then still shows the noise."""
        with torch.inference_mode(False), torch.no_grad():
            noise = torch.empty_like(pixels).random_(2, generator=torch.Generator())
            tape = Tape(self.detector, noise * 255 if pixels.dtype == torch.uint8 else noise)
            return tape if torch.equal(tape.play(pixels), self.detector(pixels)) else None
