"""Each network beside its own export under OpenVINO and ONNX Runtime, in float and in their int8.

Exports have a fixed size, which is those runtimes' fastest. Their int8 is calibrated on train
photos, and every ODS is on val photos.
"""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import nncf
import numpy as np
import onnxruntime
import openvino
import torch
from onnxruntime import quantization
from peers import paper_weights
from sizes import Photo, landscapes
from timing import Row, race

import edgekit

#: From a photo's 1×3×H×W floats to its map.
Network = Callable[[np.ndarray], np.ndarray]
CALIBRATION_PHOTOS = 8


def planes_of(photo: Photo) -> np.ndarray:
    return np.ascontiguousarray(photo.pixels.transpose(2, 0, 1)[None] / np.float32(255))


def under_openvino(model: openvino.Model) -> Network:
    hints = {"INFERENCE_NUM_THREADS": torch.get_num_threads(), "PERFORMANCE_HINT": "LATENCY"}
    compiled = openvino.compile_model(model, "CPU", hints)
    return lambda planes: compiled(planes)[0][0, 0]


def under_onnx_runtime(path: Path) -> Network:
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = torch.get_num_threads()
    # Its idle threads would otherwise spin through the next contender's turn.
    settings.add_session_config_entry("session.force_spinning_stop", "1")
    session = onnxruntime.InferenceSession(path, settings, ["CPUExecutionProvider"])
    return lambda planes: session.run(None, {"x": planes})[0][0, 0]


class Samples(quantization.CalibrationDataReader):
    def __init__(self, samples: list[np.ndarray]) -> None:
        self.feeds = iter([{"x": planes} for planes in samples])

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self.feeds, None)


def peers_of(weights: str | Path, samples: list[np.ndarray], folder: Path) -> dict[str, Network]:
    model = edgekit.load(weights)
    exact = folder / "exact.onnx"
    rounded = folder / "rounded.onnx"
    torch.onnx.export(model, (torch.tensor(samples[0]),), exact, input_names=["x"], verbose=False)
    quantization.quantize_static(
        exact,
        rounded,
        Samples(samples),
        op_types_to_quantize=["Conv", "MatMul", "Gemm"],
        per_channel=True,
        reduce_range=True,
        activation_type=quantization.QuantType.QUInt8,
    )
    read = partial(openvino.Core().read_model, exact)
    calibrated = nncf.quantize(read(), nncf.Dataset(samples), model_type=nncf.ModelType.TRANSFORMER)
    return {
        "OpenVINO": under_openvino(read()),
        "OpenVINO, int8": under_openvino(calibrated),
        "ONNX Runtime": under_onnx_runtime(exact),
        "ONNX Runtime, int8": under_onnx_runtime(rounded),
        "torch, eager": lambda planes: model(torch.tensor(planes))[0, 0].numpy(),
    }


def under_edgekit(weights: str | Path, precision: str, planes: np.ndarray) -> np.ndarray:
    image = torch.from_numpy(planes[0])
    return edgekit.nbed(image, weights=weights, precision=precision, device="cpu").numpy()


def rows(name: str, root: Path, count: int, folder: Path) -> Iterator[Row]:
    weights = paper_weights(folder) if name == "paper" else name
    samples = [planes_of(photo) for photo in landscapes(root, "train", CALIBRATION_PHOTOS)]
    networks: dict[str, Network] = {
        "edgekit": partial(under_edgekit, weights, "int8" if name == "paper" else "auto"),
        "edgekit, float32": partial(under_edgekit, weights, "float32"),
        **peers_of(weights, samples, folder),
    }
    for network in networks.values():
        network(samples[0])
    times = race({label: partial(run, samples[0]) for label, run in networks.items()}, seconds=1.5)
    photos = landscapes(root, "val", count)
    for label, network in networks.items():
        row: Row = {"": label, "ms": times[label], "× edgekit's": times[label] / times["edgekit"]}
        if name != "paper" and photos:  # The paper's network has random weights here.
            maps = [network(planes_of(photo)).clip(0, 1) for photo in photos]
            score = edgekit.evaluate(maps, [photo.truth for photo in photos], nms=True)
            row["ODS"] = f"{score.ods:.4f}"
        yield row
