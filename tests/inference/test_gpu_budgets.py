"""What the default calls ask of a GPU, at full size, in builds with and without the kernels.

Torch's `meta` device stands in for the GPU. Its tensors have shapes and no values, so nothing is
computed, and a wait for a value raises.
"""

from contextlib import nullcontext
from functools import partial

import pytest
import torch
from ledger import Ledger, tensors_in

import _edgekit
import edgekit
from edgekit.inference import inputs, models, precision, probes, tiling
from edgekit.ops import exact, runtime

H100 = runtime.DeviceStatus("", architecture=90, multiprocessors=132, shared_bytes=227 * 1024)
DETECTORS = {
    "nbed": partial(edgekit.nbed, precision="float16", thin=True),
    "pblite": edgekit.pblite,
}


@pytest.fixture(autouse=True)
def _meta_device(monkeypatch):
    monkeypatch.setattr(torch, "autocast", lambda *_, **__: nullcontext())
    models._load_version.cache_clear()
    yield
    models._load_version.cache_clear()


@pytest.fixture
def kernel_bytes(monkeypatch):
    """Gives `meta` the CUDA kernels. Each only notes the bytes of its arguments."""
    moved = []

    def kernel(target, **arguments):
        moved.append(sum(tensor.nbytes for tensor in tensors_in(arguments)))

    for name, function in vars(_edgekit).items():
        if callable(function) and "_Target" in (function.__doc__ or ""):
            monkeypatch.setattr(_edgekit, name, kernel)
    monkeypatch.setattr(
        runtime, "gpu_status", lambda device: H100 if device.type == "meta" else None
    )
    monkeypatch.setattr(
        runtime, "launch", lambda native, args: native(runtime.Target("cuda"), *args)
    )
    return moved


@pytest.fixture(params=["kernels", "plain"])
def either_build(request):
    if request.param == "kernels":
        request.getfixturevalue("kernel_bytes")


def images(count, height, width, dtype=torch.uint8):
    return torch.empty(count, 3, height, width, dtype=dtype, device="meta")


def second_call(detector, pixels):
    detector(pixels)
    with Ledger() as ledger:
        detector(pixels)
    return ledger


def test_pblite_moves_under_150_megabytes(kernel_bytes):
    edgekit.pblite(images(1, 321, 481))
    kernel_bytes.clear()
    with Ledger() as ledger:
        edgekit.pblite(images(1, 321, 481))
    assert 50e6 < ledger.bytes + sum(kernel_bytes) < 150e6


@pytest.mark.parametrize("name", DETECTORS)
def test_a_call_can_be_captured_since_it_neither_waits_nor_copies(either_build, name, monkeypatch):
    monkeypatch.setattr(inputs, "capturing", lambda device: True)
    ledger = second_call(DETECTORS[name], images(1, 40, 56, torch.float32))
    assert ledger.host_copies == []


def test_floats_wait_once_however_many_parts_they_run_in(kernel_bytes, monkeypatch):
    waits = []
    monkeypatch.setattr(torch.Tensor, "tolist", lambda _: waits.append("range") or [0.0, 1.0])
    edgekit.pblite(images(10, 1000, 1000, torch.float16))
    assert waits == ["range"]


def extra_bytes(detector, pixels):
    return probes.peak_bytes(detector, pixels) - 4 * pixels[:, 0].numel()


@pytest.mark.parametrize("name", [*DETECTORS, "sobel"])
@pytest.mark.parametrize("shape", [(400, 321, 481), (1, 6000, 8000), (1, 1, 60_000)])
def test_memory_stays_under_two_gigabytes(kernel_bytes, name, shape, monkeypatch):
    monkeypatch.setattr(inputs, "capturing", lambda device: True)
    detector = partial(DETECTORS.get(name, edgekit.sobel), channels="bgr")
    assert extra_bytes(detector, images(*shape, torch.float16)) < 2e9


def test_the_plain_forms_stay_under_two_gigabytes_too():
    assert extra_bytes(edgekit.pblite, images(14, 321, 481)) < 2e9


def test_an_image_too_large_for_the_gpu_goes_to_the_cpu(monkeypatch):
    monkeypatch.setattr(torch.Tensor, "cpu", lambda x: torch.empty(x.shape, dtype=x.dtype))
    seen = []

    def hungry(pixels):
        seen.append(pixels.device.type)
        if pixels.is_meta:
            pixels.new_empty(pixels[:, 0].numel(), 10_000)
        return pixels[:, 0].float()

    assert tiling.untiled(hungry, images(2, 600, 600)).is_meta
    assert seen == ["meta", "cpu", "cpu"]


@pytest.mark.parametrize(
    ("architecture", "gain", "expected"),
    [
        (90, 1, torch.float16),
        (75, 1, torch.float16),
        (90, 1e4, torch.bfloat16),
        (75, 1e4, torch.float32),
        (61, 1, torch.float32),
    ],
)
def test_auto_is_float16_unless_it_could_overflow(architecture, gain, expected, monkeypatch):
    monkeypatch.setattr(precision, "_architecture", lambda device: architecture)
    model = edgekit.load().requires_grad_(False)
    model.encoders["location"].conv1.conv.weight *= gain
    assert precision.choose_dtype("auto", model, torch.device("meta")) == expected


@pytest.mark.parametrize(
    "detector", [partial(edgekit.nbed, precision="float32"), edgekit.pblite, edgekit.sobel]
)
def test_float32_refuses_tf32_without_touching_a_flag(detector, monkeypatch):
    allowed = []
    convolution = torch._convolution

    def watched(*args, **options):
        allowed.append((options["allow_tf32"], torch.backends.cudnn.allow_tf32))
        return convolution(*args, **options)

    monkeypatch.setattr(exact, "_may_round", lambda x: x.is_meta)
    monkeypatch.setattr(torch, "_convolution", watched)
    detector(images(1, 20, 24))
    assert set(allowed) == {(False, True)}
