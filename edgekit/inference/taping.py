"""Sparing small images the cost of Python, by playing a detector's kernels from a tape."""

import threading
from collections import OrderedDict
from collections.abc import Hashable
from dataclasses import dataclass

import torch
from torch import Tensor

from edgekit.ops import runtime
from edgekit.ops.pixels import BatchDetector
from edgekit.ops.tapes import Tape

#: What one tape may hold. On images that would need more, Python's share is small.
_MOST_BYTES = {"cpu": 80 * 10**6, "cuda": 180 * 10**6}
#: A shape is recorded when it comes this many times, which costs two more calls.
_RECORD_AT = 4
#: The most shapes that are remembered, and how many of the largest size they may add up to.
_REMEMBERED_SHAPES = 8
_REMEMBERED_LARGEST = 2


@dataclass
class _Shape:
    bytes: int
    sightings: int = 0
    tape: Tape | None = None


class Taped:
    """For a detector that does all its arithmetic in edgekit's kernels.

    `bytes_per_pixel` is about what all of its layers' results take together.
    """

    def __init__(self, detector: BatchDetector, bytes_per_pixel: int) -> None:
        self.detector = detector
        self._bytes_per_pixel = bytes_per_pixel
        self._shapes: OrderedDict[Hashable, _Shape] = OrderedDict()
        self._lock = threading.Lock()

    def __call__(self, pixels: Tensor) -> Tensor:
        small = self._bytes_for(pixels) <= _MOST_BYTES.get(pixels.device.type, 0)
        if small and runtime.can_replay(pixels) and self._lock.acquire(blocking=False):
            try:
                if tape := self._tape_for(pixels):
                    return tape.play(pixels)
            finally:
                self._lock.release()
        return self.detector(pixels)

    def _bytes_for(self, pixels: Tensor) -> int:
        return pixels.numel() // 3 * self._bytes_per_pixel

    def _tape_for(self, pixels: Tensor) -> Tape | None:
        # A tape's buffers serve one stream, on which its replays cannot overlap.
        stream = torch.cuda.current_stream(pixels.device).cuda_stream if pixels.is_cuda else None
        key = pixels.shape, pixels.stride(), pixels.dtype, runtime.instruction_set, stream
        if key not in self._shapes:
            self._shapes[key] = _Shape(self._bytes_for(pixels))
            self._forget_oldest(_REMEMBERED_LARGEST * _MOST_BYTES[pixels.device.type])
        self._shapes.move_to_end(key)
        shape = self._shapes[key]
        shape.sightings += 1
        if shape.sightings == _RECORD_AT:
            shape.tape = self._recorded(pixels)
        return shape.tape

    def _forget_oldest(self, most_bytes: int) -> None:
        shapes = self._shapes.values()
        while len(shapes) > _REMEMBERED_SHAPES or sum(s.bytes for s in shapes) > most_bytes:
            self._shapes.popitem(last=False)

    def _recorded(self, pixels: Tensor) -> Tape | None:
        """None if a layer ran outside the kernels: the tape then still shows the noise."""
        with torch.inference_mode(False), torch.no_grad():
            noise = torch.empty_like(pixels).random_(2, generator=torch.Generator(pixels.device))
            tape = Tape(self.detector, noise * 255 if pixels.dtype == torch.uint8 else noise)
            return tape if torch.equal(tape.play(pixels), self.detector(pixels)) else None
