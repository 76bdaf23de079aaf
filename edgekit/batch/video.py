"""A video in, a video out, at the same frame rate and count."""

import os
from collections.abc import Callable, Generator
from contextlib import ExitStack, closing
from itertools import repeat
from pathlib import Path

import cv2
import numpy as np

from edgekit.batch.render import Style
from edgekit.io.images import to_uint8
from edgekit.system.errors import InputError
from edgekit.system.files import atomic
from edgekit.system.pipeline import ahead

_CODECS = {".avi": "MJPG", ".mkv": "FFV1", ".webm": "VP90"}
#: Some containers only estimate their length.
_COMPLETE = 0.9

# Problems are reported once, by name, and not by the libraries as well.
os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)


def _open(path: Path, stack: ExitStack) -> cv2.VideoCapture:
    path.open("rb").close()  # The system says better than OpenCV why a file cannot be read.
    # An absolute path, which FFmpeg cannot take for a protocol.
    capture = cv2.VideoCapture(os.path.abspath(path), cv2.CAP_FFMPEG)
    stack.callback(capture.release)
    return capture


def _frames(capture: cv2.VideoCapture) -> Generator[np.ndarray, None, None]:
    with closing(ahead(lambda _: capture.read()[1], repeat(None), 1, depth=3)) as reads:
        while (frame := next(reads).result()) is not None:
            yield cv2.cvtColor(frame, cv2.COLOR_BGR2RGB)


def _packets(path: Path) -> int:
    with ExitStack() as stack:
        capture = _open(path, stack)
        capture.set(cv2.CAP_PROP_FORMAT, -1)  # No decoding.
        return sum(1 for _ in iter(capture.grab, False))


def convert(
    source: Path,
    target: Path,
    detector: Callable[[np.ndarray], np.ndarray],
    style: Style,
    advance: Callable[[float], None],
) -> None:
    """Decode, detect and encode at the same time. `advance` gets each frame's share of it all."""
    if style.format != "png":
        raise InputError(f"{source}: a video cannot be written as {style.format}")
    with atomic(target) as scratch:
        with ExitStack() as stack:
            capture, writer = _open(source, stack), cv2.VideoWriter()
            stack.callback(writer.release)
            rate, declared = capture.get(cv2.CAP_PROP_FPS), capture.get(cv2.CAP_PROP_FRAME_COUNT)

            def write(frame_and_edges: tuple[np.ndarray, np.ndarray]) -> None:
                picture = to_uint8(style.render(*frame_and_edges))
                picture = (
                    cv2.cvtColor(picture, cv2.COLOR_GRAY2BGR) if picture.ndim == 2 else picture
                )
                # The encoders take even sizes, and would crop an odd one.
                bottom, right = (side % 2 for side in picture.shape[:2])
                picture = cv2.copyMakeBorder(picture, 0, bottom, 0, right, cv2.BORDER_REPLICATE)
                codec = cv2.VideoWriter.fourcc(*_CODECS.get(target.suffix.lower(), "mp4v"))
                settings = (
                    os.path.abspath(scratch),
                    cv2.CAP_FFMPEG,
                    codec,
                    rate,
                    picture.shape[1::-1],
                )
                if not (writer.isOpened() or writer.open(*settings)):
                    raise OSError(f"{target}: cannot write a video there")
                writer.write(picture)

            frames = stack.enter_context(closing(_frames(capture)))
            count = 0
            for written in stack.enter_context(
                closing(ahead(write, ((f, detector(f)) for f in frames), 1))
            ):
                written.result()
                count += 1
                advance(1 / max(declared, 1))
        if count == 0:
            raise InputError(f"{source}: not a video, or in a format that OpenCV cannot read")
        if count < _COMPLETE * declared - 1:
            raise InputError(
                f"{source}: the video is cut short, at frame {count} of {declared:.0f}"
            )
        if _packets(scratch) != count:  # OpenCV does not report a failed write.
            raise OSError(f"{target}: the video was not written in full; is the disk full?")
