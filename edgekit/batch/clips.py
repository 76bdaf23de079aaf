"""Maps as a video or an animation that plays as its source does."""

from collections.abc import Iterator
from contextlib import ExitStack
from fractions import Fraction
from pathlib import Path
from statistics import mode

import av
import numpy as np

from edgekit.io.pages import Clip, Source, Timing
from edgekit.io.video import open_container
from edgekit.io.video_writer import Frame, write_video
from edgekit.io.writers import of_one_size
from edgekit.system.errors import InputError

#: The seconds for which each page of a stack is shown.
_PAGE_TIME = Fraction(1, 10)
_MILLISECOND = Fraction(1, 1000)


def _frames(
    pictures: Iterator[tuple[np.ndarray, Timing | None]], source: Source
) -> Iterator[Frame]:
    shape = None
    for number, (picture, timing) in enumerate(pictures):
        shape = shape or picture.shape
        timing = timing or Timing(number * _PAGE_TIME, _PAGE_TIME)
        yield Frame(of_one_size(picture, shape, source), timing)


def _clip_of_pages(source: Source) -> Clip:
    lengths = [page.timing.duration if page.timing else _PAGE_TIME for page in source.pages()]
    rate = 1 / mode(lengths)
    return Clip(len(lengths), _MILLISECOND, rate, len(set(lengths)) == 1, lengths[-1])


def write_clip(
    path: Path, pictures: Iterator[tuple[np.ndarray, Timing | None]], source: Source
) -> None:
    frames = _frames(pictures, source)
    with ExitStack() as stack:
        if source.clip:
            clip = source.clip()
            # The sound is read at its own pace, and so through its own handle.
            file = stack.enter_context(Path(source.name).open("rb"))
            sound_of = stack.enter_context(open_container(file, source.name))
        else:
            clip = _clip_of_pages(source)
            sound_of = None
        try:
            write_video(path, frames, clip, sound_of)
        except av.FFmpegError as error:
            if isinstance(error, OSError | MemoryError):
                raise
            raise InputError(
                f"{source.name}: its pictures or sound don't fit a {path.suffix} file: "
                f"{error.strerror}"
            ) from error
