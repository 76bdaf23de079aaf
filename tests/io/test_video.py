"""A whole clip is read whole, and any other is named as damaged."""

import av
import numpy as np
import pytest
from clips import frames, write_clip

from edgekit.io.images import open_file
from edgekit.io.pictures import pictures_of

KINDS = {
    "a.mp4": {"options": {"movflags": "+faststart"}},
    "late-index.mov": {},
    "fragments.mp4": {"options": {"movflags": "frag_keyframe+empty_moov"}},
    "a.mkv": {"options": {"cluster_time_limit": "200"}},
    "lossless.mkv": {"codec": "ffv1", "options": {"cluster_time_limit": "200"}},
    "a.webm": {},
    "a.avi": {},
    "b-frames.avi": {"codec": "libx264"},
    "a.flv": {},
}


def read(file):
    with open_file(file) as source:
        return list(pictures_of(source))


@pytest.mark.parametrize("name", KINDS)
@pytest.mark.parametrize("times", [None, [*range(0, 800, 40), 1500, 1540, 4000, 9000]])
def test_whole_clips_are_read_whole_even_if_the_sound_runs_longer(tmp_path, name, times):
    sound = {"webm": "libopus", "avi": "pcm_s16le"}.get(name.split(".")[1], "aac")
    write_clip(tmp_path / name, frames(24), times, sound=sound, seconds=1.5, **KINDS[name])
    pictures = read((tmp_path / name).read_bytes())
    shown = np.stack([picture.pixels for picture in pictures])
    assert np.abs(shown / 255 - np.stack(frames(24)) / 255).mean() < 0.04
    starts = np.array([float(picture.timing.start) for picture in pictures])
    assert (np.diff(starts) > 0).all()
    if name != "b-frames.avi" or not times:  # AVI cannot say when such frames are shown.
        expected = np.array(times) / 1000 if times else np.arange(24) / 25
        np.testing.assert_allclose(starts - starts[0], expected, atol=0.001)


@pytest.mark.parametrize("name", KINDS)
def test_a_clip_that_is_cut_anywhere_loses_nothing_in_silence(tmp_path, name):
    path = tmp_path / name
    write_clip(path, frames(24), **KINDS[name])
    data = path.read_bytes()
    with av.open(path) as container:
        packets = [packet for packet in container.demux() if packet.size]
    cuts = [packet.pos + offset for packet in packets[5::6] for offset in (0, packet.size // 2)]
    # FLV states only a rough duration, which the loss of its last few frames hardly changes.
    for cut in cuts[:4] if name == "a.flv" else cuts:
        path.write_bytes(data[:cut])
        with pytest.raises(ValueError, match=f"{name}.*cut short"):
            read(path)


@pytest.mark.parametrize("name", KINDS)
def test_a_hole_in_a_clip_is_found(tmp_path, name):
    path = tmp_path / name
    write_clip(path, frames(40), **KINDS[name])
    data = bytearray(path.read_bytes())
    with av.open(path) as container:
        packets = [packet for packet in container.demux() if packet.size]
    start = packets[12].pos + packets[12].size
    stop = packets[16].pos
    data[start:stop] = bytes(stop - start)
    path.write_bytes(data)
    with pytest.raises(ValueError, match=f"{name}.*damaged"):
        read(path)


@pytest.mark.parametrize("layout", ["gray16le", "gray12le"])
def test_deep_grey_video_gets_one_window(tmp_path, layout):
    scene = frames(1)[0][..., 1].astype(np.uint16)
    with av.open(tmp_path / "deep.mkv", "w") as container:
        stream = container.add_stream("ffv1", 25, width=64, height=48, pix_fmt=layout)
        for values in (scene + 3000, scene + 3100):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(values, layout)))
        container.mux(stream.encode(None))
    first, second = (picture.pixels for picture in read(tmp_path / "deep.mkv"))
    assert (first.min(), second.max()) == (0, 1)
    assert np.median(second - first) == pytest.approx(100 / (np.ptp(scene) + 100), 0.05)


def test_a_playlist_is_not_followed(tmp_path, monkeypatch):
    write_clip(tmp_path / "other.mkv", frames(2))
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile other.mkv\n")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ValueError, match=r"list\.mp4"):
        read("list.mp4")
