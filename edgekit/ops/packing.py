"""The layouts in which the kernels read a depth × columns matrix of weights."""

import torch
import torch.nn.functional as F
from torch import Tensor

import _edgekit
from edgekit.ops import runtime
from edgekit.ops.runtime import Arithmetic

PANEL = 16


def panels(matrix: Tensor) -> Tensor:
    """[column / 16][depth][column % 16], flat, with zeros after the last column."""
    padded = F.pad(matrix, (0, -matrix.shape[1] % PANEL))
    return padded.unflatten(1, (-1, PANEL)).transpose(0, 1).flatten()


def narrowed(matrix: Tensor, arithmetic: Arithmetic, linear: bool = True) -> Tensor:
    """The panels of `csrc/common/matrix.h`, as 32-bit words. A convolution's are not `linear`."""
    if arithmetic == "float32":
        return panels(matrix)
    depth, columns = matrix.shape
    size = _edgekit.matrix_size(arithmetic=arithmetic, depth=depth, columns=columns)
    output = matrix.new_empty(size)
    _edgekit.narrow_matrix(
        runtime.Target(runtime.instruction_set),
        panels=panels(matrix).clone(),
        output=output,
        depth=depth,
        columns=columns,
        arithmetic=arithmetic,
        linear=linear,
    )
    return output


def peak_products(arithmetic: Arithmetic, rounds: int) -> int:
    """Keep every thread multiplying at its peak rate for a while, and count the multiply-adds."""
    target = runtime.Target(runtime.instruction_set, threads=torch.get_num_threads())
    _edgekit.peak_products(target, rounds=rounds, arithmetic=arithmetic)
    in_a_word = 4 // getattr(torch, arithmetic).itemsize
    return target.threads * rounds * _edgekit.PEAK_WORDS * in_a_word


def fragments(matrix: Tensor) -> Tensor:
    """The B operands of `mma.m16n8k16`: [column / 16][depth / 16][lane][8], flat.

    For each of two tiles of 8 columns, lane 4g + t holds column g at depths 2t, 2t + 1, 2t + 8 and
    2t + 9.
    """
    depth, columns = matrix.shape
    split = matrix.reshape(depth // 16, 2, 4, 2, columns // 16, 2, 8)
    return split.permute(4, 0, 6, 2, 5, 1, 3).flatten()


def chunks(matrix: Tensor) -> Tensor:
    """[column / 8][depth / 32][column % 8][depth % 32], flat, with zeros to fill each chunk."""
    depth, columns = matrix.shape
    padded = F.pad(matrix, (0, -columns % 8, 0, -depth % 32))
    split = padded.reshape(len(padded) // 32, 32, -1, 8)
    return split.permute(2, 0, 3, 1).flatten()
