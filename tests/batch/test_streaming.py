"""`stream`, and the steadying of its frames."""

import threading
import tracemalloc
from itertools import count, islice

import numpy as np
import pytest
import torch
from clips import frames, write_clip
from PIL import Image
from scenes import shapes

import edgekit


def noisy(pictures, deviation):
    noise = np.random.default_rng(0).normal(0, deviation, np.shape(pictures))
    return (pictures + noise).round().clip(0, 255).astype(np.uint8)


def flicker(maps):
    """The share of edge pixels that are not edges in the frame before or after."""
    edges = np.stack(list(maps))[8:] > 0.2
    return (edges[1:] ^ edges[:-1]).sum() / (edges[1:] | edges[:-1]).sum()


def test_every_form_of_source_gives_each_frames_map(tmp_path):
    pictures = frames(3)
    path = tmp_path / "clip.mkv"
    write_clip(path, pictures, codec="ffv1")
    expected = edgekit.nbed(pictures)
    array = np.stack(pictures)
    for source in (path, path.read_bytes(), array, pictures, map(Image.fromarray, pictures)):
        np.testing.assert_allclose(list(edgekit.stream(source)), expected, atol=1e-4)
    np.testing.assert_allclose(
        list(edgekit.stream(array[..., ::-1], channels="bgr")), expected, atol=1e-4
    )
    for tensor in (torch.from_numpy(array) / 255, torch.from_numpy(array).permute(0, 3, 1, 2)):
        np.testing.assert_allclose(torch.stack(list(edgekit.stream(tensor))), expected, atol=1e-4)


@pytest.mark.parametrize("steady", [False, True])
def test_an_endless_source_is_taken_a_frame_at_a_time_in_constant_memory(steady):
    scene = shapes(90, 120)
    numbers = count()
    maps = edgekit.stream((np.roll(scene, n) for n in numbers), detector="sobel", steady=steady)
    next(maps)
    tracemalloc.start()
    assert sum(1 for _ in islice(maps, 60)) == 60
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 20 * scene.nbytes
    assert next(numbers) == 61


def test_a_file_is_decoded_on_a_thread_that_ends_with_the_stream(tmp_path):
    write_clip(tmp_path / "clip.mp4", frames(20))
    before = set(threading.enumerate())
    maps = edgekit.stream(tmp_path / "clip.mp4", detector="sobel")
    next(maps)
    assert set(threading.enumerate()) > before
    maps.close()
    assert set(threading.enumerate()) == before


@pytest.mark.parametrize("deviation", [2, 8])
@pytest.mark.parametrize("options", [{}, {"thin": True}])
def test_steady_more_than_halves_flicker(photo, deviation, options):
    clip = noisy([photo[40:136, 40:136]] * 16, deviation)
    raw = flicker(edgekit.stream(clip, **options))
    assert flicker(edgekit.stream(clip, steady=True, **options)) < raw / 2


def test_steady_does_not_round_to_int8_unless_asked(photo):
    def steadied(**options):
        return next(edgekit.stream([photo], steady=True, device="cpu", **options))

    np.testing.assert_array_equal(steadied(), steadied(precision="float32"))
    assert not np.array_equal(steadied(), steadied(precision="int8"))


@pytest.mark.parametrize(("contrast", "speed"), [(100, 1), (100, 6), (20, 3)])
def test_steady_leaves_no_trail(contrast, speed):
    clip = np.full((14, 48, 96, 3), 90)
    lefts = [10 + speed * max(n - 6, 0) for n in range(len(clip))]
    for picture, left in zip(clip, lefts, strict=True):
        picture[12:36, left : left + 24] += contrast
    for edges, left in zip(edgekit.stream(noisy(clip, 3), steady=True), lefts, strict=True):
        rows = edges[18:30].mean(axis=0)
        assert rows[left - 1 : left + 1].max() > 0.2
        assert max(rows[: left - 2].max(), rows[left + 3 : left + 21].max()) < 0.05


def test_steady_starts_afresh_at_a_cut(photo):
    clip = noisy([photo[:96, :96]] * 6 + [photo[96:, 96:]], 3)
    *_, last = edgekit.stream(clip, steady=True)
    assert np.abs(last - edgekit.nbed(clip[-1])).max() < 0.05


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (shapes(), {}, "T×H×W"),
        (7, {}, "got int"),
        ([7], {}, "each frame"),
        ([], {"detector": "hed"}, "hed"),
    ],
)
def test_bad_input_gets_a_clear_error(source, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        list(edgekit.stream(source, **options))
