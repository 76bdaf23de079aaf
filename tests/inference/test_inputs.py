"""The rules for images in and maps out, which every detector follows."""

import multiprocessing
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
import torch
from PIL import Image
from torch.utils.data import DataLoader

import edgekit

DETECTORS = {
    "nbed": partial(edgekit.nbed, precision="float32"),
    "pblite": edgekit.pblite,
    "classic": partial(edgekit.pblite, recipe="classic"),
    "canny": edgekit.canny,
    "sobel": edgekit.sobel,
}
each_detector = pytest.mark.parametrize("detector", DETECTORS.values(), ids=DETECTORS)


def nearly_equal(a, b):
    """Thin maps are discontinuous, so a few pixels may flip."""
    return np.mean(np.abs(np.asarray(a) - np.asarray(b)) > 1e-4) < 1e-3


@each_detector
def test_any_size_comes_back_at_that_size(detector):
    rng = np.random.default_rng(0)
    for shape in [(1, 1), (1, 40), (40, 1), (2, 3), (16, 17), *rng.integers(1, 90, (4, 2))]:
        edges = detector(rng.integers(256, size=(*shape, 3), dtype=np.uint8))
        assert (edges.shape, edges.dtype) == (tuple(shape), np.float32)
        assert 0 <= edges.min() <= edges.max() <= 1


@each_detector
@pytest.mark.parametrize("column", [40, 41, 47])
def test_a_step_peaks_beside_it(detector, column):
    step = np.full((75, 99), 60, np.uint8)
    step[:, column + 1 :] = 190
    for edges in (detector(step), detector(step.T).T, detector(255 - step)):
        assert set(edges[10:-10].argmax(1)) <= {column, column + 1}
        assert edges[10:-10].max(1).min() > 0.3


@each_detector
@pytest.mark.parametrize("colour", [(0, 0, 0), (255, 255, 255), (128, 128, 128), (200, 30, 90)])
def test_a_flat_image_has_no_edges(detector, colour):
    assert detector(np.full((70, 93, 3), colour, np.uint8)).max() < 0.03


@each_detector
def test_every_form_of_an_image_gives_one_map(detector, photo, tmp_path):
    expected, tensor = detector(photo), torch.from_numpy(photo).permute(2, 0, 1)
    path = tmp_path / "фото 写真.PNG"
    Image.fromarray(photo).save(path)
    frozen = photo[::-1].copy()[::-1]
    frozen.flags.writeable = False
    opaque = np.dstack([photo, np.full(photo.shape[:2], 255, np.uint8)])
    for form in (path, str(path), Image.fromarray(photo), frozen, opaque):
        np.testing.assert_array_equal(detector(form), expected)
    np.testing.assert_array_equal(detector(photo[..., ::-1], channels="bgr"), expected)
    assert nearly_equal(detector(tensor), expected)
    assert nearly_equal(detector(torch.stack([tensor.flip(1), tensor]))[1], expected)
    assert [e.shape for e in detector([photo[:9], tensor[:, :5]])] == [(9, 192), (5, 192)]
    assert np.abs(detector(photo / 255) - expected).mean() < 2e-3


def test_batches_may_have_their_channels_last(photo):
    batch = np.stack([photo[:50, :60], photo[50:100, :60]])
    expected = np.stack(edgekit.nbed(list(batch)))
    np.testing.assert_allclose(edgekit.nbed(batch), expected, atol=1e-4)
    edges = edgekit.nbed(torch.from_numpy(batch) / 255)
    assert edges.shape == (2, 50, 60)
    np.testing.assert_allclose(edges, expected, atol=1e-4)


@each_detector
def test_calls_repeat_and_leave_all_as_it_was(detector, photo):
    image = torch.from_numpy(photo).permute(2, 0, 1).div(255).requires_grad_()
    before = image.clone(), torch.get_rng_state(), torch.get_num_threads()
    expected = detector(image)
    with ThreadPoolExecutor(3) as pool:
        assert all(torch.equal(edges, expected) for edges in pool.map(detector, [image] * 6))
    with torch.autocast("cpu"), torch.inference_mode():
        assert torch.equal(detector(image), expected)
    assert torch.equal(image, before[0])
    assert torch.equal(torch.get_rng_state(), before[1])
    assert (torch.get_num_threads(), torch.is_grad_enabled()) == (before[2], True)


def test_results_outlive_later_calls(photo):
    image = np.tile(photo, (2, 2, 1))
    first = edgekit.pblite(image)
    kept = first.copy()
    edgekit.pblite(image[::-1])
    np.testing.assert_array_equal(first, kept)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_forked_workers_give_the_same_maps(photo):
    expected = edgekit.nbed(photo, device="cpu")
    loader = DataLoader(
        [photo], num_workers=1, collate_fn=edgekit.nbed, multiprocessing_context="fork", timeout=60
    )
    np.testing.assert_allclose(next(iter(loader))[0], expected, atol=1e-4)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        np.testing.assert_allclose(
            pool.apply_async(edgekit.nbed, [photo]).get(60), expected, atol=1e-4
        )


@pytest.mark.parametrize(
    ("image", "error", "message"),
    [
        (np.full((4, 4), 200.0), ValueError, r"\[0, 1\], got 200"),
        (torch.full((3, 4, 4), -2.1), ValueError, "normalisation"),
        (np.full((4, 4), np.nan), ValueError, "NaN"),
        (torch.full((3, 4, 4), torch.inf), ValueError, "infinity"),
        (np.zeros((0, 4, 3), np.uint8), ValueError, "non-empty"),
        (np.zeros((3, 8, 8), np.uint8), ValueError, r"\(3, 8, 8\)"),
        (torch.zeros(8, 8, 8), ValueError, "C×H×W"),
        (np.zeros((4, 4), np.complex64), TypeError, "complex64"),
        (torch.zeros(3, 4, 4, dtype=torch.complex64), TypeError, "complex64"),
        (None, TypeError, "NoneType"),
        ("absent.jpg", FileNotFoundError, "absent.jpg"),
    ],
)
def test_bad_input_gets_a_clear_error(image, error, message):
    with pytest.raises(error, match=message):
        edgekit.nbed(image)


@pytest.mark.parametrize(
    "option",
    [
        {"device": "gpu"},
        {"channels": "hsv"},
        {"precision": "int4"},
        {"scales": ()},
        {"scales": 2},
        {"weights": "finest"},
        {"value_range": (5, 5)},
        {"bands": (0, 1)},
        {"bands": (1,)},
    ],
)
def test_bad_options_are_named(option):
    with pytest.raises((ValueError, FileNotFoundError), match=next(iter(option))):
        edgekit.nbed(np.zeros((4, 4)), **option)


def test_importing_edgekit_and_its_command_leaves_torch_alone():
    code = "import sys, edgekit.cli; assert not {'torch', 'numpy'} & set(sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
