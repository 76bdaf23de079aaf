from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

import edgekit
from edgekit.inference.precision import Runner
from edgekit.inference.taping import Taped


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
    taped = Taped(counted(network, calls))
    with torch.inference_mode():
        maps = [taped(image) for image in images[:5]]
    calls.clear()
    maps += [taped(image) for image in images[5:]]
    assert calls == []
    assert all(map(torch.equal, maps, map(network, images)))


def test_a_detector_that_computes_in_torch_is_not_replayed(network):
    taped = Taped(lambda pixels: network(1 - pixels))
    for image in torch.rand(8, 1, 3, 20, 20):
        assert torch.equal(taped(image), network(1 - image))


def test_threads_get_their_own_maps(network):
    images = torch.rand(40, 1, 3, 20, 20)
    with ThreadPoolExecutor(4) as pool:
        maps = list(pool.map(Taped(network), images))
    assert all(map(torch.equal, maps, map(network, images)))
