"""Writing pictures as a video or an animated PNG, each at its own time."""

import math
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from fractions import Fraction
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from av.container import InputContainer, OutputContainer
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter

from edgekit.io.pages import Clip, Timing
from edgekit.io.sound import Sound, SoundRule


class _Codec(NamedTuple):
    name: str
    #: The encoder's layout of pixels. None keeps the pictures as they are, which loses nothing.
    layout: str | None = None
    options: Mapping[str, str] = {}
    needs_even_sides: bool = False


class _Container(NamedTuple):
    format: str
    codec: _Codec
    sound: SoundRule | None
    options: Mapping[str, str] = {}


class Frame(NamedTuple):
    #: Grey in 8 or 16 bits, or RGB in 8.
    picture: np.ndarray
    timing: Timing


# Without B-frames, packets are in the order of showing, and every frame's length is exact.
_H264 = _Codec("libx264", "yuv420p", {"crf": "18", "preset": "veryfast", "bf": "0"}, True)
_VP9 = _Codec("libvpx-vp9", "yuv420p", {"crf": "24", "b": "0", "deadline": "realtime"})
_MOTION_JPEG = _Codec("mjpeg", "yuvj420p", {"qmin": "2", "qmax": "2"})
_FFV1 = _Codec("ffv1", options={"level": "3"})
#: With its index first, a file plays while it downloads.
_INDEX_FIRST = {"movflags": "+faststart", "movie_timescale": "90000"}
#: Sound that starts early must not push the pictures back.
_UNSHIFTED = {"avoid_negative_ts": "disabled"}
_MP4 = _Container("mp4", _H264, SoundRule(("aac", "mp3"), "aac"), _INDEX_FIRST)
_MATROSKA_SOUND = ("aac", "mp3", "opus", "vorbis", "flac", "alac", "ac3", "eac3", "pcm_s16le")
_CONTAINERS = {
    ".mp4": _MP4,
    ".m4v": _MP4,
    ".mov": _Container("mov", _H264, SoundRule(("aac", "mp3", "pcm_s16le"), "aac")),
    ".mkv": _Container("matroska", _FFV1, SoundRule(_MATROSKA_SOUND, "flac"), _UNSHIFTED),
    ".webm": _Container("webm", _VP9, SoundRule(("opus", "vorbis"), "libopus"), _UNSHIFTED),
    ".avi": _Container("avi", _MOTION_JPEG, SoundRule(("pcm_s16le",), "pcm_s16le", False)),
    ".png": _Container("apng", _Codec("apng"), None, {"plays": "0"}),
}
#: AVI has a slot for every tick, and leaves some empty where the rate varies.
_UNEVEN_AVI_TICK = Fraction(1, 600)
_BT709 = 1


def _layout_of(picture: np.ndarray) -> str:
    return "rgb24" if picture.ndim == 3 else "gray" if picture.itemsize == 1 else "gray16le"


def _lossless_layout(codec: _Codec, picture: np.ndarray) -> str:
    """The layout in which an encoder takes this picture's values."""
    spellings = {("ffv1", "rgb24"): "bgr0", ("apng", "gray16le"): "gray16be"}
    layout = _layout_of(picture)
    return spellings.get((codec.name, layout), layout)


class _Encoder:
    """The stream of pictures in an open file."""

    def __init__(
        self, target: OutputContainer, container: _Container, clip: Clip, first: np.ndarray
    ) -> None:
        codec = container.codec
        self._target = target
        self._tick = clip.tick
        if container.format == "avi":
            self._tick = 1 / clip.rate if clip.is_even else _UNEVEN_AVI_TICK
        self._padding = [(0, side % 2 * codec.needs_even_sides) for side in first.shape[:2]]
        self._layout = codec.layout or _lossless_layout(codec, first)
        self._converter = VideoReformatter()
        #: The lengths of the frames that the encoder still holds, by their times.
        self._lengths: dict[int, int] = {}
        self._last_time: int | None = None

        stream = target.add_stream(codec.name, clip.rate, dict(codec.options))
        assert isinstance(stream, av.VideoStream)
        self._stream = stream
        context = stream.codec_context
        context.height, context.width = self._padded(first).shape[:2]
        context.pix_fmt = self._layout
        context.thread_type = "AUTO"
        stream.time_base = context.time_base = self._tick
        if clip.pixel_shape != 1:
            context.sample_aspect_ratio = clip.pixel_shape
        if self._layout == "yuv420p":
            # Players guess the colours of a video that doesn't state them from its size.
            context.colorspace = context.color_primaries = context.color_trc = _BT709
            context.color_range = ColorRange.MPEG

    def _padded(self, picture: np.ndarray) -> np.ndarray:
        return np.pad(picture, self._padding + [(0, 0)] * (picture.ndim - 2), "edge")

    def _converted(self, picture: np.ndarray) -> av.VideoFrame:
        frame = av.VideoFrame.from_ndarray(self._padded(picture), _layout_of(picture))
        is_video_range = self._layout == "yuv420p"
        return self._converter.reformat(
            frame,
            format=self._layout,
            dst_colorspace=Colorspace.ITU709 if is_video_range else None,
            src_color_range=ColorRange.JPEG,
            dst_color_range=ColorRange.MPEG if is_video_range else ColorRange.JPEG,
        )

    def _mux(self, packets: list[av.Packet]) -> None:
        for packet in packets:
            packet.duration = self._lengths.pop(packet.pts or 0, packet.duration)
            self._target.mux(packet)

    def write(self, frame: Frame) -> None:
        time = round(frame.timing.start / self._tick)
        if self._last_time is not None:  # Two frames may round to one tick.
            time = max(time, self._last_time + 1)
        self._last_time = time
        self._lengths[time] = max(round(frame.timing.duration / self._tick), 1)
        converted = self._converted(frame.picture)
        converted.pts = time
        converted.time_base = self._tick
        self._mux(self._stream.encode(converted))

    def finish(self) -> None:
        self._mux(self._stream.encode(None))


@contextmanager
def _created(path: Path, container: _Container, clip: Clip) -> Iterator[OutputContainer]:
    options = dict(container.options)
    if container.format == "apng":
        options["final_delay"] = str(float(clip.last_duration))
    # An absolute path, which FFmpeg cannot take for a protocol.
    target = av.open(os.path.abspath(path), "w", container.format, container_options=options)
    try:
        yield target
    except BaseException:
        with suppress(av.FFmpegError):  # The first error is the one that says what went wrong.
            target.close()
        raise
    target.close()


def write_video(
    path: Path, frames: Iterator[Frame], clip: Clip, sound_of: InputContainer | None = None
) -> None:
    """The kind of file goes by the suffix. `sound_of` is the video whose sound it gets."""
    container = _CONTAINERS[path.suffix.lower()]
    first = next(frames)
    with _created(path, container, clip) as target:
        encoder = _Encoder(target, container, clip, first.picture)
        sound = Sound(sound_of, target, container.sound) if sound_of and container.sound else None
        for frame in chain([first], frames):
            encoder.write(frame)
            if sound:
                sound.write_until(frame.timing.start)
        encoder.finish()
        if sound:
            sound.write_until(math.inf)
