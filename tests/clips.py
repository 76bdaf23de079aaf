"""Videos that tests make for themselves, and what a player would make of one."""

from fractions import Fraction
from typing import NamedTuple

import av
import numpy as np
from scenes import shapes

_RATE = 48000
_CODECS = {"avi": "mjpeg", "webm": "libvpx-vp9", "mpg": "mpeg2video"}


def frames(count, height=48, width=64):
    """A pan across a scene, two pixels a frame."""
    scene = shapes(height, width + 2 * count)
    return [np.ascontiguousarray(scene[:, 2 * n : 2 * n + width]) for n in range(count)]


def _write_tone(container, track, seconds):
    for start in range(0, int(seconds * _RATE), 960):
        wave = np.sin((start + np.arange(960)) * (2 * np.pi * 440 / _RATE)) * 12000
        frame = av.AudioFrame.from_ndarray(wave[None].astype(np.int16), "s16", "mono")
        frame.sample_rate = _RATE
        frame.time_base = Fraction(1, _RATE)
        frame.pts = start
        container.mux(track.encode(frame))
    container.mux(track.encode(None))


def write_clip(
    path,
    pictures,
    times=None,
    *,
    codec=None,
    sound=None,
    seconds=1,
    turn=None,
    pixel_shape=None,
    options=None,
):
    """25 frames a second, or at `times` in milliseconds. `sound` is a codec for a tone."""
    codec = codec or _CODECS.get(str(path).rpartition(".")[2], "libx264")
    tick = Fraction(1, 1000 if times else 25)
    with av.open(str(path), "w", container_options=options or {}) as container:
        stream = container.add_stream(codec, 25, {"g": "10"})
        context = stream.codec_context
        context.height, context.width = pictures[0].shape[:2]
        context.pix_fmt = {"mjpeg": "yuvj420p", "ffv1": "bgr0"}.get(codec, "yuv420p")
        context.thread_count = 1
        stream.time_base = context.time_base = tick
        if turn:
            stream.set_display_rotation(*turn)
        if pixel_shape:
            context.sample_aspect_ratio = pixel_shape
        track = container.add_stream(sound, _RATE, layout="mono") if sound else None
        for picture, time in zip(pictures, times or range(len(pictures)), strict=True):
            frame = av.VideoFrame.from_ndarray(picture, "rgb24")
            frame.time_base = tick
            frame.pts = time
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
        if track:
            _write_tone(container, track, seconds)


class Played(NamedTuple):
    codec: str
    pixel_shape: float
    pictures: np.ndarray
    times: list
    #: The sound's codec, when it starts and ends, and its pitch.
    sound: tuple | None


def _heard(path):
    with av.open(str(path)) as container:
        if not container.streams.audio:
            return None
        codec = container.streams.audio[0].codec_context.name
        parts = list(container.decode(audio=0))
    wave = np.concatenate([part.to_ndarray()[0] for part in parts])
    seconds = len(wave) / parts[0].sample_rate
    pitch = np.abs(np.fft.rfft(wave)).argmax() / seconds
    return codec, parts[0].time, parts[0].time + seconds, pitch


def play(path):
    with av.open(str(path)) as container:
        stream = container.streams.video[0]
        shown = list(container.decode(stream))
        codec = stream.codec_context.name
        pixel_shape = float(stream.sample_aspect_ratio or 1)
    pictures = np.stack([frame.to_ndarray(format="rgb24") for frame in shown])
    return Played(codec, pixel_shape, pictures, [frame.time for frame in shown], _heard(path))
