from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
from scenes import shapes

import edgekit
from edgekit.network.onnx_export import is_export

onnx = pytest.importorskip("onnx")
onnxruntime = pytest.importorskip("onnxruntime")
onnx_graph = pytest.importorskip("edgekit.network.onnx_graph")


def images(height, width, count=1):
    scene = shapes(height, width).transpose(2, 0, 1) / np.float32(255)
    return np.stack([np.roll(scene, 5 * n, axis=2) for n in range(count)])


def expected(batch):
    with torch.no_grad():
        return edgekit.load("fast")(torch.from_numpy(batch)).numpy()


def test_a_free_shape_gives_the_modules_maps_from_slices_of_attention(tmp_path, monkeypatch):
    monkeypatch.setattr(onnx_graph, "_SCORES", 1500)
    path = tmp_path / "free.onnx"
    edgekit.export("fast", path)
    session = onnxruntime.InferenceSession(path)
    for batch in (images(1, 1), images(9, 70), images(97, 150, count=3)):
        (edges,) = session.run(["edges"], {"images": batch})
        np.testing.assert_allclose(edges, expected(batch), atol=1e-4)

    # Scores outside the loop would be those of all the queries at once.
    operators = {node.op_type for node in onnx.load(path).graph.node}
    assert "Scan" in operators
    assert "Softmax" not in operators

    metadata = session.get_modelmeta().custom_metadata_map
    assert (metadata["input_layout"], metadata["input_channels"]) == ("NCHW", "RGB")
    assert metadata["input_range"].startswith("0 to 1")
    assert metadata["licence"]
    assert str(Path(edgekit.__file__).parent).encode() not in path.read_bytes()


def test_a_fixed_size_runs_in_opencv(tmp_path, monkeypatch):
    monkeypatch.setattr(onnx_graph, "_UNROLLED_SCORES", 3000)
    path = tmp_path / "fixed.onnx"
    training = edgekit.load("fast").train()
    edgekit.export(training, path, size=(150, 97))
    assert training.training
    assert is_export(path)

    network = cv2.dnn.readNetFromONNX(str(path))
    network.setInput(images(97, 150))
    np.testing.assert_allclose(network.forward(), expected(images(97, 150)), atol=1e-4)
    # OpenCV 5 would run these too, but OpenCV 4 refuses them.
    operators = [node.op_type for node in onnx.load(path).graph.node]
    assert not {"Shape", "Scan"} & set(operators)
    assert operators.count("Softmax") == 3


def test_what_cannot_be_exported_is_refused(tmp_path):
    with pytest.raises(TypeError, match="FusedNBED"):
        edgekit.export(edgekit.load(fused=True), tmp_path / "model.onnx")
    with pytest.raises(ValueError, match="give them to load"):
        edgekit.export(edgekit.load(), tmp_path / "model.onnx", detail=1)
    assert not list(tmp_path.iterdir())
