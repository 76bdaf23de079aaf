"""Where the ONNX graph departs from the one that torch would write.

Attention takes a slice of the queries at a time. A runtime would otherwise hold the score of every
query with every key, in memory that grows with the square of the pixels. Its tensors are
batch × heads × tokens × channels.
"""

# onnxscript reads annotations as ONNX's types, which mypy cannot follow.
# mypy: disable-error-code="type-arg, misc, arg-type, type-var"

import math
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from onnx_ir.passes.common import ClearMetadataAndDocStringPass, RemoveUnusedNodesPass
from onnxscript import FLOAT, graph, ir, script
from onnxscript import opset18 as op

#: About this many scores are held at once.
_SCORES = 2**22
#: A fixed shape has each slice written out, so its slices are larger, and so fewer.
_UNROLLED_SCORES = 2**25


@script()
def _scanned(slices: FLOAT[...], keys: FLOAT[...], values: FLOAT[...]) -> FLOAT[...]:
    @graph()
    def attend(queries: FLOAT[...]) -> FLOAT[...]:
        return op.MatMul(op.Softmax(op.MatMul(queries, keys), axis=-1), values)

    return op.Scan(slices, body=attend, num_scan_inputs=1)


def _ints(*values: int) -> Any:
    return op.Constant(value_ints=list(values))


def _divided_up(total: Any, divisor: Any) -> Any:
    return op.Div(op.Add(total, op.Sub(divisor, _ints(1))), divisor)


def _looped(queries: Any, keys: Any, values: Any) -> Any:
    """For any shape. The queries are padded to a whole number of equal slices."""
    outer = op.Shape(queries, end=2)
    tokens = op.Shape(queries, start=2, end=3)
    channels = op.Shape(queries, start=3)
    scores_per_token = op.Mul(op.ReduceProd(outer), op.Shape(keys, start=3))
    count = _divided_up(tokens, _divided_up(_ints(_SCORES), scores_per_token))
    length = _divided_up(tokens, count)
    padded_tokens = op.Mul(count, length)

    # Pad takes what goes before each axis, and then what goes after.
    padding = op.Mul(op.Sub(padded_tokens, tokens), _ints(0, 0, 0, 0, 0, 0, 1, 0))
    slices = op.Reshape(op.Pad(queries, padding), op.Concat(outer, count, length, channels, axis=0))
    results = _scanned(op.Transpose(slices, perm=[2, 0, 1, 3, 4]), keys, values)
    results = op.Transpose(results, perm=[1, 2, 0, 3, 4])
    joined = op.Reshape(results, op.Concat(outer, padded_tokens, channels, axis=0))
    return op.Slice(joined, _ints(0), tokens, _ints(2))


def _unrolled(queries: Any, keys: Any, values: Any, key_count: int, shape: list[int]) -> Any:
    """For a fixed shape. OpenCV 4 has no loops."""
    batch, heads, tokens, _ = shape
    length = math.ceil(_UNROLLED_SCORES / (batch * heads * key_count))
    results = []
    for start in range(0, tokens, length):
        part = op.Slice(queries, _ints(start), _ints(min(start + length, tokens)), _ints(2))
        results.append(op.MatMul(op.Softmax(op.MatMul(part, keys), axis=3), values))
    return op.Concat(*results, axis=2)


def attention(
    query: Any,
    key: Any,
    value: Any,
    attn_mask: Any = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Any:
    """Stands for torch's `scaled_dot_product_attention`, whose parameters it has."""
    if attn_mask is not None or dropout_p or is_causal or enable_gqa:
        raise NotImplementedError("only plain attention can be exported")
    factor = scale or query.shape[-1] ** -0.5
    queries = op.Mul(query, op.Constant(value_float=factor))
    keys = op.Transpose(key, perm=[0, 1, 3, 2])
    if query.shape.is_static() and key.shape.is_static():
        return _unrolled(queries, keys, value, key.shape[2], list(query.shape))
    return _looped(queries, keys, value)


def _positions(node: ir.Node) -> np.ndarray | None:
    """The result of a node that resizes or tiles a backbone's positions to a fixed size."""
    is_cubic = node.op_type == "Resize" and node.attributes["mode"].value == "cubic"
    if not (is_cubic or node.op_type == "Tile"):
        return None
    grid, *_, extent = (value.const_value if value else None for value in node.inputs)
    if grid is None or extent is None:
        return None
    if not is_cubic:
        return np.tile(grid.numpy(), extent.numpy())
    size = extent.numpy()[2:].tolist()
    return F.interpolate(torch.tensor(grid.numpy()), size, mode="bicubic").numpy()


def _store_positions(graph: ir.Graph) -> None:
    """OpenCV 4 has no cubic resize, and some of its versions tile wrongly."""
    for node in list(graph):
        if (positions := _positions(node)) is not None:
            stored = ir.Value(name=node.outputs[0].name, const_value=ir.tensor(positions))
            ir.convenience.replace_all_uses_with(node.outputs[0], stored)
            graph.remove(node, safe=True)
            graph.register_initializer(stored)


def _state_kernel_shapes(graph: ir.Graph) -> None:
    """Torch leaves them to be inferred, which older OpenCV does not do."""
    for node in graph:
        if node.op_type in ("Conv", "ConvTranspose"):
            weight: Any = node.inputs[1]
            node.attributes["kernel_shape"] = ir.AttrInt64s("kernel_shape", list(weight.shape[2:]))


def finish(model: ir.Model) -> None:
    _state_kernel_shapes(model.graph)
    _store_positions(model.graph)
    RemoveUnusedNodesPass()(model)
    # Torch notes a stack trace on each node, with the paths of the machine that exported it.
    ClearMetadataAndDocStringPass()(model)
