from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

import edgekit
from edgekit.inference.precision import Runner
from edgekit.inference.taping import Taped
from edgekit.ops import runtime
from edgekit.ops.tapes import Tape


@pytest.fixture(scope="module")
def network():
    return Runner(edgekit.load(fused=True, precision="int8"))


def counted(detector, calls):
    return lambda pixels: calls.append(pixels.shape) or detector(pixels)


@pytest.mark.parametrize("dtype", [torch.uint8, torch.float32])
def test_a_shape_that_comes_again_skips_python_and_gives_the_same_bits(network, dtype):
    images = torch.rand(9, 2, 3, 21, 34)
    images = (255 * images).byte() if dtype == torch.uint8 else images
    calls = []
    taped = Taped(counted(network, calls), 300)
    with torch.inference_mode():
        maps = [taped(image) for image in images[:5]]
    calls.clear()
    maps += [taped(image) for image in images[5:]]
    assert calls == []
    assert all(map(torch.equal, maps, map(network, images)))


def test_a_detector_that_computes_in_torch_is_not_replayed(network):
    taped = Taped(lambda pixels: network(1 - pixels), 300)
    for image in torch.rand(8, 1, 3, 20, 20):
        assert torch.equal(taped(image), network(1 - image))


def test_threads_get_their_own_maps(network):
    images = torch.rand(40, 1, 3, 20, 20)
    with ThreadPoolExecutor(4) as pool:
        maps = list(pool.map(Taped(network, 300), images))
    assert all(map(torch.equal, maps, map(network, images)))


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
@pytest.mark.parametrize("name", ["nbed", "pblite"])
def test_the_default_detectors_are_played_from_tapes(name, device, monkeypatch):
    detector = getattr(edgekit, name)
    images = torch.rand(7, 3, 37, 50, device=device)
    with runtime.observed(lambda launch: None):
        expected = [detector(image) for image in images]
    for image in images[:4]:
        detector(image)
    played = []
    play = Tape.play
    monkeypatch.setattr(Tape, "play", lambda *args: played.append(True) or play(*args))
    assert all(map(torch.equal, map(detector, images), expected))
    assert len(played) == len(images)


def test_tapes_are_forgotten_once_they_hold_too_much(network):
    calls = []
    taped = Taped(counted(network, calls), bytes_per_pixel=150_000)
    for width in (20, 21, 22):
        for _ in range(4):
            taped(torch.rand(1, 3, 20, width))
    calls.clear()
    for width in (22, 21, 20):
        taped(torch.rand(1, 3, 20, width))
    assert calls == [(1, 3, 20, 20)]
