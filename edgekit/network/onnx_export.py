"""NBED as an ONNX file."""

import logging
import warnings
from importlib.util import find_spec
from pathlib import Path

import torch

from edgekit.network import store
from edgekit.network.model import NBED
from edgekit.system.files import PathLike, atomic, protect
from edgekit.system.threads import fork_safe


@fork_safe()
def export(weights: PathLike | NBED, path: PathLike, *, normalization: str | None = None) -> None:
    """Write a model that maps `images`, B×3×H×W in [0, 1], to `edges`, B×1×H×W, at any B, H and W.

    Args:
        weights: `fast`, `accurate`, a weight file, an official checkpoint, or a loaded model.
        path: The file to write.
        normalization: As for `nbed`.
    """
    if not find_spec("onnxscript"):
        raise ModuleNotFoundError(
            'export needs the ONNX packages: pip install ".[onnx]" in the checkout'
        )
    if isinstance(weights, NBED):
        model = weights
    else:
        protect([store.locate(weights)], [Path(path)])
        model = store.load(weights, normalization)
    free = {0: "batch", 2: "height", 3: "width"}
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        program = torch.onnx.export(
            model,
            (next(model.parameters()).new_zeros(2, 3, 83, 133),),
            input_names=["images"],
            output_names=["edges"],
            dynamic_shapes=(free,),
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    with atomic(path) as scratch:
        program.save(scratch, external_data=False)
