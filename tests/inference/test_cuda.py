"""Whole detectors on a GPU. `tests/ops` has each kernel's own cases."""

import numpy as np
import pytest
import torch

import edgekit
from edgekit.inference import graphs

pytestmark = pytest.mark.cuda


@pytest.fixture
def images(photo):
    return torch.from_numpy(photo).permute(2, 0, 1)[None].cuda() / 255


@pytest.mark.parametrize(
    ("name", "options", "allowed"),
    [
        ("nbed", {"precision": "float32"}, 1e-5),
        ("nbed", {"precision": "bfloat16"}, 3e-3),
        ("nbed", {"precision": "float16"}, 1e-3),
        ("pblite", {}, 2e-3),
        ("pblite", {"recipe": "classic"}, 3e-3),
        ("canny", {}, 1e-3),
        ("sobel", {}, 1e-3),
    ],
)
def test_maps_equal_the_cpus(images, name, options, allowed):
    detector = getattr(edgekit, name)
    exact = {**options, "precision": "float32"} if name == "nbed" else options
    edges = detector(images, **options)
    assert (edges.device, edges.dtype) == (images.device, torch.float32)
    assert (edges.cpu() - detector(images.cpu(), **exact)).abs().mean() < allowed


@pytest.mark.parametrize("name", ["nbed", "pblite"])
def test_replayed_graphs_follow_their_input_on_a_side_stream(images, name, monkeypatch):
    monkeypatch.setattr(graphs, "_allowed", True)
    detector = getattr(edgekit, name)
    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        results = [detector(x) for x in [images, images.flip(3)] * graphs.CAPTURE_AT]
    stream.synchronize()
    for first, later in zip(results[:2], results[-2:], strict=True):
        np.testing.assert_allclose(later.cpu(), first.cpu(), atol=1e-5)


@pytest.mark.parametrize("name", ["nbed", "pblite", "sobel"])
def test_a_user_can_capture_a_public_call(images, name):
    detector = getattr(edgekit, name)
    expected = detector(images)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        captured = detector(images)
    graph.replay()
    assert torch.equal(captured, expected)


@pytest.mark.parametrize("name", ["nbed", "pblite", "sobel"])
@pytest.mark.parametrize("shape", [(200, 3, 321, 481), (1, 3, 6000, 8000)])
def test_memory_stays_under_two_gigabytes(name, shape):
    pixels = torch.randint(256, shape, dtype=torch.uint8, device="cuda")
    before = torch.cuda.memory_allocated()
    torch.cuda.reset_peak_memory_stats()
    edges = getattr(edgekit, name)(pixels)
    assert torch.cuda.max_memory_allocated() - before - edges.nbytes < 2e9


def test_the_kernels_work_in_a_graph_and_under_the_compiler(images):
    model = edgekit.load(fused=True, device="cuda", precision="auto")

    def chain():
        edges = edgekit.ops.edge_nms(model(images)[:, 0])
        return edgekit.ops.halfdisc_chi2((edges * 7).byte(), 8)

    with torch.no_grad():
        expected = chain()
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            captured = chain()
        graph.replay()
        assert torch.equal(captured, expected)
        assert (torch.compile(chain, fullgraph=True)() - expected).abs().mean() < 1e-2
