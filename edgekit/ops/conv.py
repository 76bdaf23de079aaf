"""Convolution, the sum with a coarser map, and ReLU, as one op."""

import torch.nn.functional as F
from torch import Tensor

import _edgekit
from edgekit.ops import runtime
from edgekit.ops.decoder import add_coarse
from edgekit.ops.memory import empty
from edgekit.ops.packing import chunks, narrowed
from edgekit.ops.runtime import Arithmetic

#: The kernels' tiles are this many output channels wide.
_WIDTH = 8
#: On a GPU, a layer with more weights than this goes to cuDNN, which reuses them better.
_MOST_WEIGHTS_ON_GPU = 2**17


def _matrix(weight: Tensor) -> Tensor:
    return weight.permute(2, 3, 1, 0).flatten(0, 2)


def pack(weight: Tensor, arithmetic: Arithmetic = "float32") -> Tensor | None:
    """An outputs×inputs×k×k weight as the kernel reads it, if a kernel takes such a weight.

    A 1×1 weight in a narrow arithmetic is for a stride of 1 and no padding.
    """
    if len(weight) > 1 and len(weight) % _WIDTH:
        return None
    if runtime.on_tensor_cores(weight) and weight.numel() <= _MOST_WEIGHTS_ON_GPU:
        return chunks(_matrix(weight))
    if not runtime.is_cpu_float32(weight):
        return None
    in_vectors = weight.shape[1] % _WIDTH == 0
    if len(weight) == 1:
        return _matrix(weight).flatten().clone() if in_vectors and arithmetic == "float32" else None
    if arithmetic != "float32" and not in_vectors:
        return None
    return narrowed(_matrix(weight), arithmetic, linear=weight.shape[3] == 1)


def plain(
    x: Tensor,
    weight: Tensor,
    bias: Tensor,
    coarse: Tensor | None,
    _: Tensor | None,
    stride: int,
    padding: int,
    relu: bool,
    arithmetic: Arithmetic = "float32",
) -> Tensor:
    x = F.conv2d(x.permute(0, 3, 1, 2), weight, None, stride, padding).permute(0, 2, 3, 1)
    return add_coarse(x, coarse, bias, relu)


def _shape(x: Tensor, weight: Tensor, stride: int, padding: int) -> tuple[int, int, int, int]:
    height, width = ((side + 2 * padding - weight.shape[2]) // stride + 1 for side in x.shape[1:3])
    return x.shape[0], height, width, weight.shape[0]


def _fits(
    x: Tensor,
    weight: Tensor,
    bias: Tensor,
    coarse: Tensor | None,
    packed: Tensor | None,
    stride: int,
    padding: int,
    relu: bool,
    arithmetic: Arithmetic = "float32",
) -> bool:
    if packed is None or (x.device, x.dtype) != (packed.device, packed.dtype):
        return False
    if x.shape[3] != weight.shape[1] or (coarse is not None and coarse.dtype != x.dtype):
        return False
    in_vectors = (t for t in (x, coarse) if t is not None and t.shape[3] % runtime.VECTOR == 0)
    if not runtime.on_cpu(x.device) and not all(map(runtime.fits_vectors, in_vectors)):
        return False
    batch, height, width, outputs = _shape(x, weight, stride, padding)
    if outputs == 1:
        return coarse is None
    return coarse is None or coarse.shape == (batch, height / 2, width / 2, outputs)


def _native(
    target: runtime.Target,
    x: Tensor,
    weight: Tensor,
    bias: Tensor,
    coarse: Tensor | None,
    packed: Tensor,
    stride: int,
    padding: int,
    relu: bool,
    arithmetic: Arithmetic = "float32",
) -> Tensor:
    batch, height, width, inputs = x.shape
    output = empty(_shape(x, weight, stride, padding), x, x.dtype)
    _, out_height, out_width, outputs = output.shape
    _edgekit.conv(
        target,
        input=x,
        weights=packed,
        bias=bias,
        coarse=coarse,
        output=output,
        batch=batch,
        height=height,
        width=width,
        inputs=inputs,
        out_height=out_height,
        out_width=out_width,
        outputs=outputs,
        kernel=weight.shape[2],
        stride=stride,
        padding=padding,
        relu=relu,
        precision=runtime.PRECISIONS[x.dtype],
        arithmetic=arithmetic,
    )
    return output


#: relu(conv2d(x) + resize(coarse)) on B×H×W×C tensors. `packed` is `pack(weight, arithmetic)`.
conv = runtime.define(
    "conv(Tensor x, Tensor weight, Tensor bias, Tensor? coarse, Tensor? packed, int stride, "
    "int padding, bool relu, str arithmetic='float32') -> Tensor",
    _native,
    plain,
    fake=lambda x, weight, *rest: x.new_empty(_shape(x, weight, *rest[3:5])),
    fits=_fits,
)
