"""A video's map plays as the video does."""

import resource
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest
import tifffile
from clips import frames, play, write_clip
from PIL import Image

import edgekit
from edgekit.io.images import to_uint8

UNEVEN = [0, 40, 80, 120, 160, 400, 410, 900, 1500]


@pytest.fixture
def detect(run):
    def command(line):
        code, _, err = run(f"detect {line} --detector sobel")
        assert (code, err) == (0, "")

    return command


@pytest.mark.parametrize(
    ("suffix", "codec", "sound"),
    [
        ("mp4", "h264", "aac"),
        ("mov", "h264", "aac"),
        ("mkv", "ffv1", "aac"),
        ("webm", "vp9", "opus"),
        ("avi", "mjpeg", "pcm_s16le"),
    ],
)
@pytest.mark.parametrize("times", [None, UNEVEN], ids=["even", "uneven"])
def test_times_pixel_shape_and_sound_are_kept(detect, suffix, codec, sound, times):
    write_clip("clip.mp4", frames(9), times, sound="aac", seconds=2, pixel_shape=Fraction(4, 3))
    detect(f"clip.mp4 -o edges.{suffix}")
    played = play(f"edges.{suffix}")
    assert (played.codec, played.pixel_shape) == (codec, pytest.approx(4 / 3, 0.01))
    np.testing.assert_allclose(played.times, play("clip.mp4").times, atol=0.001)
    assert played.sound[0] == sound
    assert played.sound[1:3] == pytest.approx((0, 2), abs=0.03)
    assert played.sound[3] == pytest.approx(440, abs=2)
    error = played.pictures[..., 1] / 255 - edgekit.sobel("clip.mp4")
    assert np.abs(error).mean() < 0.025
    assert abs(error.mean()) < 0.006


@pytest.mark.parametrize(
    ("name", "sound"),
    [
        ("a.mkv", "flac"),
        ("a.webm", "libopus"),
        ("a.avi", "pcm_s16le"),
        ("a.mts", "ac3"),
        ("a.mpg", "mp2"),
        ("a.flv", "aac"),
    ],
)
def test_any_clip_gives_an_mp4_for_browsers(detect, name, sound):
    write_clip(name, frames(12), sound=sound)
    detect(f"{name} -o out")
    played = play("out/a.mp4")
    assert (played.codec, played.sound[0]) == ("h264", "aac")
    np.testing.assert_allclose(np.diff(played.times), [0.04] * 11, atol=0.001)
    source = play(name)
    assert played.times[0] < 0.15
    lag = played.times[0] - played.sound[1]
    assert lag == pytest.approx(source.times[0] - source.sound[1], abs=0.03)
    data = Path("out/a.mp4").read_bytes()
    assert data.index(b"moov") < data.index(b"mdat")
    with av.open("out/a.mp4") as container:
        stream = container.streams.video[0]
        assert stream.codec_context.pix_fmt == "yuv420p"
        assert float(stream.average_rate) == pytest.approx(25, 0.01)


@pytest.mark.parametrize("suffix", ["mkv", "tif", "npy", "png"])
def test_lossless_outputs_keep_every_value_at_an_odd_size(detect, suffix):
    write_clip("clip.mkv", frames(4, 33, 47), codec="ffv1")
    detect(f"clip.mkv -o edges.{suffix}")
    expected = edgekit.sobel(np.stack(frames(4, 33, 47)))
    if suffix == "npy":
        np.testing.assert_array_equal(np.load("edges.npy"), expected)
    elif suffix == "tif":
        np.testing.assert_array_equal(tifffile.imread("edges.tif"), to_uint8(expected))
    else:
        np.testing.assert_array_equal(play(f"edges.{suffix}").pictures[..., 0], to_uint8(expected))


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "avi"])
def test_an_overlay_keeps_its_colours(detect, suffix):
    picture = np.full((33, 47, 3), (30, 200, 90), np.uint8)
    write_clip("clip.mkv", [picture] * 2, codec="ffv1")
    detect(f"clip.mkv -o over.{suffix} --overlay")
    shown = play(f"over.{suffix}").pictures
    assert shown.shape[1:3] == ((34, 48) if suffix == "mp4" else (33, 47))
    assert np.abs(shown - picture[0, 0].astype(int)).max() <= 3


@pytest.mark.parametrize("quarters", [0, 1, 2, 3])
@pytest.mark.parametrize("mirrored", [False, True])
def test_a_turned_clip_comes_out_as_it_is_shown(detect, quarters, mirrored):
    write_clip("plain.mp4", frames(2))
    write_clip("turned.mp4", frames(2), turn=(90 * quarters, mirrored), pixel_shape=Fraction(2))
    detect("turned.mp4 -o edges.mkv")
    shown = np.rot90(play("plain.mp4").pictures, quarters, axes=(1, 2))
    expected = edgekit.sobel(shown[:, :, ::-1] if mirrored else shown)
    played = play("edges.mkv")
    np.testing.assert_allclose(played.pictures[..., 0] / 255, expected, atol=0.003)
    assert played.pixel_shape == (0.5 if quarters % 2 else 2)


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
def test_a_trimmed_clip_plays_its_frames_from_the_start(detect, suffix):
    write_clip("whole.mp4", frames(30), sound="aac", seconds=1.2)
    with av.open("whole.mp4") as whole, av.open("trimmed.mp4", "w") as trimmed:
        copies = [trimmed.add_stream_from_template(stream) for stream in whole.streams]
        for packet in whole.demux():
            if packet.size:
                packet.pts -= int(Fraction(7, 25) / packet.time_base)
                packet.dts -= int(Fraction(7, 25) / packet.time_base)
                packet.stream = copies[packet.stream_index]
                trimmed.mux(packet)
    detect(f"trimmed.mp4 -o edges.{suffix}")
    played = play(f"edges.{suffix}")
    np.testing.assert_allclose(played.times, np.arange(23) / 25, atol=0.001)
    assert played.sound[1:3] == pytest.approx((0, 0.92), abs=0.03)


def test_an_animation_keeps_each_frame_and_its_length(detect):
    first, *rest = map(Image.fromarray, frames(3))
    first.save("moving.gif", save_all=True, append_images=rest, duration=[50, 200, 120])
    detect("moving.gif -o out")
    with Image.open("out/moving.png") as animation:
        for number, (edges, length) in enumerate(
            zip(edgekit.sobel("moving.gif"), [50, 200, 120], strict=True)
        ):
            animation.seek(number)
            np.testing.assert_array_equal(animation, to_uint8(edges))
            assert animation.info["duration"] == length
    detect("moving.gif -o edges.mp4")
    assert play("edges.mp4").times == pytest.approx([0, 0.05, 0.25])


def test_a_damaged_video_is_named_and_leaves_nothing(run):
    write_clip("clip.avi", frames(40))
    Path("cut.avi").write_bytes(Path("clip.avi").read_bytes()[:-3000])
    Path("text.mp4").write_text("no video")
    code, _, err = run("detect cut.avi text.mp4 -o out --detector sobel")
    assert (code, list(Path("out").glob("*"))) == (1, [])
    assert "cut.avi: the video is cut short" in err
    assert "text.mp4: not a video" in err


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "avi", "webm", "tif", "npy", "png"])
def test_a_disk_that_fills_at_any_point_leaves_no_file(run, detect, suffix):
    write_clip("clip.mp4", frames(6))
    detect(f"clip.mp4 -o whole.{suffix}")
    size = Path(f"whole.{suffix}").stat().st_size
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    for room in (100, size // 2, size - 20):
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
        try:
            code, _, err = run(f"detect clip.mp4 -o out/edges.{suffix} --detector sobel")
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert (code, list(Path("out").glob("*"))) == (1, []), room
        assert f"writing out/edges.{suffix}" in err


def test_the_sample_clips(run, shared):
    faults = shared / "data/faults"
    names = " ".join(str(path) for path in faults.glob("*.mp4"))
    code, out, err = run(f"detect {names} -o out --detector sobel")
    assert (code, out) == (1, "out: 2 written, 1 failed\n")
    assert "cut-short.mp4: the video is cut short or damaged" in err
    assert len(play("out/trimmed.mp4").times) == 40
    played = play("out/variable-rate.mp4")
    source = play(faults / "variable-rate.mp4")
    assert (played.times, played.sound) == (source.times, source.sound)
