"""Carrying a video's sound over to another file."""

from collections.abc import Collection, Iterator
from fractions import Fraction
from typing import NamedTuple

import av
from av.container import InputContainer, OutputContainer

from edgekit.io.video import fraction, origin

_RATE = 48000


class SoundRule(NamedTuple):
    """How a kind of file holds sound."""

    #: The codecs that players expect in it, which are copied as they are. A name's start suffices.
    copied: Collection[str]
    #: The encoder for the rest.
    encoder: str
    #: Whether it can hold packets that come before the start and are not played.
    has_lead_in: bool = True


class Sound:
    """Writes every sound track of `source` to `target`, in step with the pictures."""

    def __init__(self, source: InputContainer, target: OutputContainer, rule: SoundRule) -> None:
        self._source = source
        self._target = target
        self._rule = rule
        self._zero = origin(source)
        self._copies: dict[int, av.AudioStream] = {}
        self._encoders: dict[int, av.AudioStream] = {}
        # Phones add tracks of spatial sound for which there is no decoder, beside a usual one.
        self._tracks = [track for track in source.streams.audio if track.codec_context is not None]
        for track in self._tracks:
            if track.codec_context.codec.canonical_name.startswith(tuple(rule.copied)):
                copy = self._copies[track.index] = target.add_stream_from_template(track)
            else:
                layout = "mono" if track.codec_context.layout.nb_channels == 1 else "stereo"
                copy = target.add_stream(rule.encoder, _RATE, layout=layout)  # type: ignore[assignment]
                self._encoders[track.index] = copy
            if track.language:
                copy.metadata["language"] = track.language
        self._packets = self._converted()

    def _shift(self, item: av.Packet | av.AudioFrame) -> int:
        return round(self._zero / fraction(item.time_base))

    def _copied(self, packet: av.Packet) -> Iterator[av.Packet]:
        if packet.pts is None or not packet.size:
            return
        packet.pts = packet.dts = packet.pts - self._shift(packet)
        packet.stream = self._copies[packet.stream_index]
        yield packet

    def _encoded(self, packet: av.Packet) -> Iterator[av.Packet]:
        encoder = self._encoders[packet.stream_index]
        for frame in packet.decode():
            if frame.pts is not None:
                frame.pts -= self._shift(frame)
            yield from encoder.encode(frame)

    def _converted(self) -> Iterator[av.Packet]:
        for packet in self._source.demux(*self._tracks) if self._tracks else []:
            is_copied = packet.stream_index in self._copies
            yield from self._copied(packet) if is_copied else self._encoded(packet)
        for encoder in self._encoders.values():
            yield from encoder.encode(None)

    def write_until(self, seconds: Fraction | float) -> None:
        for packet in self._packets:
            start = (packet.pts or 0) * fraction(packet.time_base)
            # Elsewhere a packet before the start would push all the pictures back.
            if start >= 0 or self._rule.has_lead_in:
                self._target.mux(packet)
            if start >= seconds:
                return
