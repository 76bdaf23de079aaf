"""What learned pb-lite takes its half-disc gradients of."""

import torch
import torch.nn.functional as F
from torch import Tensor

import _edgekit
from edgekit.ops import exact, runtime
from edgekit.ops.memory import empty
from edgekit.ops.nearest import nearest
from edgekit.ops.pixels import to_float

#: Which of a level's derivatives a texton is made from: lightness along x, y, xx, xy and yy.
TEXTON_FEATURES = (0, 3, 6, 7, 8)
#: Most of a squashed value's range goes to the values within these.
_COLOUR_KNEE = 0.25
_FEATURE_KNEE = 0.03
#: The (y, x) of each 2×2 square's pixels, from the least dither to the most.
_DITHER_ORDER = ((0, 0), (1, 1), (0, 1), (1, 0))


def _padded_shape(pixels: Tensor, multiple: int) -> list[int]:
    return [*pixels.shape[:2], *(side + -side % multiple for side in pixels.shape[2:])]


def plain_opponent(pixels: Tensor, matrix: Tensor, multiple: int) -> Tensor:
    height, width = pixels.shape[2:]
    planes = exact.product(matrix / 4, to_float(pixels).to(matrix.dtype).flatten(2))
    padding = 0, -width % multiple + 1, 0, -height % multiple + 1
    planes = F.pad(planes.unflatten(2, (height, width)), padding, "replicate")
    rows = planes[:, :, :-1] + planes[:, :, 1:]
    return rows[..., :-1] + rows[..., 1:]


def _native_opponent(
    target: runtime.Target, pixels: Tensor, matrix: Tensor, multiple: int
) -> Tensor:
    batch, _, height, width = pixels.shape
    output = empty(_padded_shape(pixels, multiple), pixels)
    _edgekit.opponent(
        target,
        pixels=pixels,
        matrix=matrix,
        output=output,
        batch=batch,
        height=height,
        width=width,
        out_height=output.shape[2],
        out_width=output.shape[3],
        bytes=pixels.dtype == torch.uint8,
    )
    return output


def _fits_opponent(pixels: Tensor, matrix: Tensor, _: int) -> bool:
    is_rgb = pixels.dtype in (torch.uint8, torch.float32) and pixels.shape[1] == 3
    return is_rgb and runtime.has_kernel(pixels) and matrix.dtype == torch.float32


#: A 3×3 matrix times the mean of each 2×2 pixels of B×3×H×W images, with the last row and column
#: repeated up to a `multiple`.
opponent = runtime.define(
    "opponent(Tensor pixels, Tensor matrix, int multiple) -> Tensor",
    _native_opponent,
    plain_opponent,
    fake=lambda pixels, matrix, multiple: matrix.new_empty(_padded_shape(pixels, multiple)),
    fits=_fits_opponent,
)


def _squashed(values: Tensor, knee: float) -> Tensor:
    """Into (−1, 1)."""
    return values / values.abs().add_(knee)


def texton_features(finer: Tensor) -> Tensor:
    """features × points, from every second pixel of the B×D×H×W derivatives of the level below."""
    picked = torch.stack([finer[:, index, ::2, ::2] for index in TEXTON_FEATURES])
    return _squashed(picked.flatten(1), _FEATURE_KNEE)


def plain_cue_labels(planes: Tensor, finer: Tensor, dictionary: Tensor, bins: int) -> Tensor:
    colours = _squashed(planes[:, 1:], _COLOUR_KNEE).add_(1).div_(2)
    shades = torch.cat([planes[:, :1], colours], dim=1).mul_(bins - 1)
    for rank, (y, x) in enumerate(_DITHER_ORDER):
        shades[..., y::2, x::2].add_((rank + 0.5) / 4)
    textons = nearest(texton_features(finer), dictionary).view_as(planes[:, :1])
    return torch.cat([shades.clamp_(0, bins - 1).byte(), textons], dim=1)


def _labels_shape(planes: Tensor) -> tuple[int, ...]:
    return planes.shape[0], 4, *planes.shape[2:]


def _native_cue_labels(
    target: runtime.Target, planes: Tensor, finer: Tensor, dictionary: Tensor, bins: int
) -> Tensor:
    batch, _, height, width = planes.shape
    labels = empty(_labels_shape(planes), planes, torch.uint8)
    _edgekit.cue_labels(
        target,
        planes=planes,
        finer=finer,
        dictionary=dictionary,
        labels=labels,
        batch=batch,
        height=height,
        width=width,
        derivatives=finer.shape[1],
        features=TEXTON_FEATURES,
        textons=len(dictionary),
        bins=bins,
        colour_knee=_COLOUR_KNEE,
        feature_knee=_FEATURE_KNEE,
    )
    return labels


#: uint8, B×4×H×W: the bins of three opponent channels, and the nearest of the `dictionary`'s
#: textons. `finer` has the derivatives of the level below, at exactly twice the size.
cue_labels = runtime.define(
    "cue_labels(Tensor planes, Tensor finer, Tensor dictionary, int bins) -> Tensor",
    _native_cue_labels,
    plain_cue_labels,
    fake=lambda planes, *_: planes.new_empty(_labels_shape(planes), dtype=torch.uint8),
    fits=lambda planes, *_: runtime.has_kernel(planes) and planes.dtype == torch.float32,
)
