"""NBED as an ONNX file."""

import logging
import os
import re
import warnings
from collections.abc import Sequence
from copy import deepcopy
from importlib.util import find_spec
from numbers import Integral
from pathlib import Path

import torch

from edgekit.io.pages import check_size
from edgekit.network import store
from edgekit.network.detail import DEFAULT_DETAIL
from edgekit.network.model import NBED
from edgekit.system.errors import InputError, InputTypeError
from edgekit.system.files import PathLike, atomic, protect
from edgekit.system.threads import fork_safe

#: The first with a GELU of its own. OpenCV 4 crashes on the one that torch spells out.
_OPSET = 20
_FREE_AXES = {0: "batch", 2: "height", 3: "width"}
#: The shape that is traced for free axes. Torch would take equal sides, or a batch of 1, as fixed.
_TRACED_SHAPE = (2, 3, 83, 133)
_EXPORTER = "edgekit.export"
_UNKNOWN_LICENCE = "Not stated; the terms of the weights and of their training data apply"


def _shape(size: Sequence[int] | None) -> tuple[int, ...]:
    if size is None:
        return _TRACED_SHAPE
    is_pair = isinstance(size, Sequence) and len(size) == 2
    if not (is_pair and all(isinstance(side, Integral) and side > 0 for side in size)):
        raise InputError(f"expected size as a width and a height, in pixels, got {size!r}")
    width, height = map(int, size)
    check_size("size", width, height)
    return (1, 3, height, width)


def _model(weights: PathLike | NBED, normalization: str | None, detail: float) -> NBED:
    if isinstance(weights, NBED):
        if normalization is not None or detail != DEFAULT_DETAIL:
            raise InputError("a loaded model has its detail and normalization; give them to load")
        # The caller's may be training, or on a GPU in 16 bits.
        return deepcopy(weights).to("cpu", torch.float32).eval()
    return store.load(weights, normalization, detail)


def _licence(weights: PathLike | NBED) -> str:
    """What the card of shipped weights says, without its links."""
    if weights not in store.SHIPPED_NAMES:
        return _UNKNOWN_LICENCE
    card = store.locate(str(weights)).with_suffix(".md").read_text("utf-8")
    (licence,) = re.findall(r"^\| Licence \| (.+) \|$", card, re.MULTILINE) or [_UNKNOWN_LICENCE]
    return re.sub(r"\[(.+?)\]\(.+?\)", r"\1", licence)


def _metadata(weights: PathLike | NBED, detail: float) -> dict[str, str]:
    fields = {
        "input_layout": "NCHW",
        "input_channels": "RGB",
        "input_range": "0 to 1, float32; the model normalises it",
        "output": "N×1×H×W, float32: the probability of a boundary at each pixel",
        "licence": _licence(weights),
        "exporter": _EXPORTER,
    }
    if not isinstance(weights, NBED):
        fields |= {"weights": Path(weights).name, "detail": f"{detail:g}"}
    return fields


def is_export(path: Path) -> bool:
    """Whether a file has the metadata that `export` writes, which comes last in it."""
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - 2**14, 0))
        return _EXPORTER.encode() in file.read()


@fork_safe()
def export(
    weights: PathLike | NBED,
    path: PathLike,
    *,
    size: tuple[int, int] | None = None,
    detail: float = DEFAULT_DETAIL,
    normalization: str | None = None,
) -> None:
    """Write a model that maps `images`, B×3×H×W RGB in [0, 1], to `edges`, B×1×H×W.

    Args:
        weights: As for `nbed`, or a model from `load`.
        path: The file to write.
        size: A fixed width and height, for one image at a time. `best` and OpenCV 4 need them.
            By default the batch, the height and the width are free.
        detail: As for `nbed`.
        normalization: As for `nbed`.
    """
    if not find_spec("onnxscript"):
        raise ModuleNotFoundError(
            'export needs the ONNX packages: pip install ".[onnx]" in the checkout'
        )
    from edgekit.network.onnx_graph import attention, finish

    if not isinstance(weights, NBED | str | os.PathLike):
        raise InputTypeError(
            f"expected weights or a model from load(), unfused, got {type(weights).__name__}"
        )
    shape = _shape(size)
    if not isinstance(weights, NBED):
        protect([store.locate(weights)], [Path(path)])
    model = _model(weights, normalization, detail)
    if model.config.hiera and size is None:
        raise InputError("these weights attend in windows, so their export needs a fixed size")
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        program = torch.onnx.export(
            model,
            (torch.zeros(shape),),
            input_names=["images"],
            output_names=["edges"],
            opset_version=_OPSET,
            dynamic_shapes=None if size else (_FREE_AXES,),
            custom_translation_table={
                torch.ops.aten.scaled_dot_product_attention.default: attention
            },
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    finish(program.model)
    program.model.metadata_props.update(_metadata(weights, detail))
    with atomic(path) as scratch:
        program.save(scratch, external_data=False)
