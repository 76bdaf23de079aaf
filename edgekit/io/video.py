"""Reading video: each frame upright and with its time, and an error if any are lost."""

from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import replace
from fractions import Fraction
from functools import cache, partial
from typing import Any, BinaryIO

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from edgekit.io.framing import stated_size
from edgekit.io.pages import Clip, Page, Source, Timing, Window, check_size, plain_page, upright
from edgekit.system.errors import InputError

#: EXIF's orientation, by the signs of the four numbers that turn and mirror in a display matrix.
_ORIENTATIONS = {
    (-1, 0, 0, 1): 2,
    (-1, 0, 0, -1): 3,
    (1, 0, 0, -1): 4,
    (0, 1, 1, 0): 5,
    (0, 1, -1, 0): 6,
    (0, -1, -1, 0): 7,
    (0, -1, 1, 0): 8,
}
_DEFAULT_RATE = Fraction(25)
#: More bytes than this between two of Matroska's blocks are more than their headers.
_LONGEST_HEADERS = 128
#: The seconds by which a stated length may be off, through rounding and the sound's padding.
_ROUGHLY = Fraction(1, 4)


def fraction(value: Any) -> Fraction:
    """One of FFmpeg's ratios, or 0 if it is unknown."""
    return Fraction(value.numerator, value.denominator) if value else Fraction(0)


@contextmanager
def open_container(file: BinaryIO, name: str) -> Iterator[InputContainer]:
    file.seek(0)
    try:
        # A playlist that poses as a video must not open other files or addresses.
        container = av.open(file, "r", container_options={"protocol_whitelist": "none"})
    except (av.FFmpegError, OSError):
        raise InputError(f"{name}: not a video, or cut short before its index") from None
    with container:
        yield container


def origin(container: InputContainer) -> Fraction:
    """The time at which playing starts. Broadcast streams count from anywhere."""
    counts_from_anywhere = container.format.name in ("mpeg", "mpegts")
    return (
        Fraction(container.start_time or 0, av.time_base) if counts_from_anywhere else Fraction(0)
    )


def _picture_stream(container: InputContainer, name: str) -> av.VideoStream:
    stream = container.streams.best("video")
    if not isinstance(stream, av.VideoStream) or stream.codec_context is None:
        raise InputError(f"{name}: holds no video that edgekit can decode")
    check_size(name, stream.codec_context.width, stream.codec_context.height)
    return stream


def _rate(stream: av.VideoStream) -> Fraction:
    return fraction(stream.guessed_rate) or fraction(stream.average_rate) or _DEFAULT_RATE


def _damaged(name: str, seconds: Fraction) -> InputError:
    return InputError(f"{name}: the video is cut short or damaged, at {float(seconds):.2f} s")


class _Demuxer:
    """The video's packets. FFmpeg stops or skips at damage without a word, so this looks for it."""

    def __init__(self, container: InputContainer, name: str, stated_size: int) -> None:
        self.container = container
        self.stated_size = stated_size
        self.name = name
        self.stream = _picture_stream(container, name)
        self.period = 1 / _rate(self.stream)
        self.is_matroska = "matroska" in container.format.name
        #: How far the pictures have come, and how far any stream has, in seconds.
        self.shown = Fraction(0)
        self.played = Fraction(0)
        #: Where the last packet ended in the file, and whether bytes were skipped before it.
        self.position: int | None = None
        self.skipped = False

    def damaged(self) -> InputError:
        return _damaged(self.name, max(self.shown - origin(self.container), Fraction(0)))

    def _follow(self, packet: av.Packet) -> None:
        """Note how far a packet of any stream reaches."""
        if self.is_matroska and packet.pos is not None:
            gap = 0 if self.position is None else packet.pos - self.position
            self.skipped |= gap > _LONGEST_HEADERS
            # The packets of one block share its position.
            extras = sum(data.data_size for data in packet.iter_sidedata())
            self.position = max(packet.pos, self.position or 0) + packet.size + extras
        stamp = packet.dts if packet.pts is None else packet.pts
        if stamp is None:
            return
        tick = fraction(packet.time_base)
        start = stamp * tick
        end = start + (packet.duration or 0) * tick
        if packet.stream_index == self.stream.index:
            # Bytes alone may be padding, and time alone a variable rate.
            if self.skipped and start > self.shown + self.period / 2:
                raise self.damaged()
            self.skipped = False
            end = end if packet.duration else start + self.period
            self.shown = max(self.shown, end)
        self.played = max(self.played, end)

    def _is_whole(self) -> bool:
        """Whether all that the file's header and index promise has come."""
        kind = self.container.format.name
        entries = self.stream.index_entries
        size = self.container.size or 0
        if self.stated_size > size:
            return False
        if kind == "avi":  # Its frames are timed by counting, so any that are lost shorten it.
            last = max((entry.timestamp for entry in entries), default=0)
            return self.shown > last * fraction(self.stream.time_base)
        ends_early = self.played + _ROUGHLY < Fraction(self.container.duration or 0, av.time_base)
        if self.is_matroska:  # A last frame may be held, but then only the index follows it.
            unread = size - (self.position or 0)
            return not (ends_early and unread > _LONGEST_HEADERS * (len(entries) + 2))
        if kind in ("flv", "mxf"):
            return not ends_early
        return all(entry.pos + entry.size <= size for entry in entries)

    def packets(self) -> Iterator[av.Packet]:
        started = False
        try:
            for packet in self.container.demux():
                if not packet.size:
                    continue
                is_picture = packet.stream_index == self.stream.index
                if is_picture and packet.is_corrupt:
                    raise self.damaged()
                self._follow(packet)
                # A recording may start between key frames, with pictures that cannot be decoded.
                started |= is_picture and packet.is_keyframe
                if is_picture and started:
                    yield packet
        except (av.FFmpegError, OSError) as error:
            raise self.damaged() from error
        if not (started and self._is_whole()):
            raise self.damaged()

    def frames(self) -> Iterator[av.VideoFrame]:
        decoder = self.stream.codec_context
        decoder.thread_type = "AUTO"
        decoder.options = {"err_detect": "crccheck+explode"}
        count = 0
        try:
            for packet in _then_none(self.packets()):
                for frame in self.stream.decode(packet):
                    if frame.is_corrupt:
                        raise self.damaged()
                    count += 1
                    yield frame
        except av.FFmpegError as error:
            raise self.damaged() from error
        if not count:
            raise self.damaged()


@contextmanager
def _demuxing(file: BinaryIO, name: str) -> Iterator[_Demuxer]:
    size = stated_size(file)
    with open_container(file, name) as container:
        yield _Demuxer(container, name, size)


def _then_none(packets: Iterator[av.Packet]) -> Iterator[av.Packet | None]:
    """None tells a decoder to give up the frames that it holds."""
    yield from packets
    yield None


def _orientation(frame: av.VideoFrame) -> int:
    data = frame.side_data.get("DISPLAYMATRIX")
    if data is None:
        return 1
    matrix = np.frombuffer(bytes(data), np.int32).reshape(3, 3)
    # The numbers have 16 bits of fraction.
    signs = np.sign((matrix[:2, :2] / 2**16).round()).astype(int)
    return _ORIENTATIONS.get(tuple(signs.ravel().tolist()), 1)


def _page(frame: av.VideoFrame, first: av.VideoFrame, converter: VideoReformatter) -> Page:
    """A frame at the first one's size and depth, since a stream may change them on the way."""
    components = first.format.components
    depth = max(component.bits for component in components)
    window: Window | None = Window(0, 255 if depth <= 8 else 65535)
    if first.format.name.startswith("gray"):
        # Grey video comes from instruments, whose values are kept as they are and get a window.
        form = first.format.name if depth <= 16 else "grayf32le"
        window = window if depth <= 8 else None
    elif any(component.is_alpha for component in components):
        form = "rgba" if depth <= 8 else "rgba64le"
    else:
        form = "rgb24" if depth <= 8 else "rgb48le"
    values = converter.reformat(frame, first.width, first.height, form).to_ndarray()
    return plain_page(upright(values, _orientation(first)), window=window)


def _pages(file: BinaryIO, name: str) -> Generator[Page, None, None]:
    with _demuxing(file, name) as demuxer:
        tick = fraction(demuxer.stream.time_base)
        zero = origin(demuxer.container)
        converter = VideoReformatter()
        first = None
        last: Timing | None = None
        for frame in demuxer.frames():
            first = first or frame
            stamp = frame.pts
            if demuxer.container.format.name == "avi":
                # AVI has only times of decoding, which run late by what the decoder holds back.
                stamp = None if frame.dts is None else frame.dts - (first.dts or 0)
            start = None if stamp is None else stamp * tick - zero
            if start is None or (last is not None and start <= last.start):
                start = Fraction(0) if last is None else last.start + last.duration
            last = Timing(start, (frame.duration or 0) * tick or demuxer.period)
            yield replace(_page(frame, first, converter), timing=last)


def _survey(file: BinaryIO, name: str) -> Clip:
    """Go through a video without decoding it, which finds most damage in a moment."""
    with _demuxing(file, name) as demuxer:
        stamps = [packet.pts for packet in demuxer.packets() if not packet.is_discard]
        tick = fraction(demuxer.stream.time_base)
        steps = np.diff(sorted(stamp for stamp in stamps if stamp is not None))
        is_even = bool(np.all(abs(steps - float(demuxer.period / tick)) < 1.001))
        pixel_shape = fraction(demuxer.stream.sample_aspect_ratio) or Fraction(1)
    with _demuxing(file, name) as demuxer:
        if _orientation(next(demuxer.frames())) in (5, 6, 7, 8):
            pixel_shape = 1 / pixel_shape
    return Clip(len(stamps), tick, 1 / demuxer.period, is_even, demuxer.period, pixel_shape)


def open_source(file: BinaryIO, name: str) -> Source:
    return Source(name, partial(_pages, file, name), None, clip=cache(partial(_survey, file, name)))
