"""Learned pb-lite's function of the cues at one pixel and orientation."""

import torch
import torch.nn.functional as F
from torch import Tensor

import _edgekit
from edgekit.ops import runtime
from edgekit.ops.memory import empty


def plain(
    derivatives: Tensor,
    steering: Tensor,
    cues: Tensor | None,
    coarse: Tensor | None,
    weights: list[Tensor],
) -> Tensor:
    batch, _, height, width = derivatives.shape
    orientations = steering.shape[1]
    steered = (steering.flatten(0, 1) @ derivatives.flatten(2)).abs().sqrt()
    parts = [steered.view(batch, -1, orientations * height * width)]
    if cues is not None:
        parts.append(cues.flatten(2))
    if coarse is not None:
        resized = F.interpolate(coarse.flatten(1, 2), (height, width), mode="bilinear")
        parts.append(resized.reshape(batch, coarse.shape[1], -1))
    x = torch.cat(parts, dim=1)
    first, first_bias, second, second_bias = weights
    own, shared = (w.expand(batch, -1, -1) for w in first.chunk(2, dim=1))
    context = torch.baddbmm(first_bias[:, None], shared, x.unflatten(2, (orientations, -1)).mean(2))
    hidden = (own.bmm(x).unflatten(2, (orientations, -1)) + context[:, :, None]).relu_().flatten(2)
    found = torch.baddbmm(second_bias[:, None], second.expand(batch, -1, -1), hidden)
    return found.view(batch, -1, orientations, height, width)


def _shape(derivatives: Tensor, steering: Tensor, weights: list[Tensor]) -> tuple[int, ...]:
    return derivatives.shape[0], weights[2].shape[0], steering.shape[1], *derivatives.shape[2:]


def _fits(
    derivatives: Tensor,
    steering: Tensor,
    cues: Tensor | None,
    coarse: Tensor | None,
    weights: list[Tensor],
) -> bool:
    hidden, twice_the_inputs = weights[0].shape
    return (
        runtime.has_kernel(derivatives)
        and derivatives.dtype == torch.float32
        and derivatives.shape[1] <= _edgekit.COMBINE_BASIS
        and len(weights[2]) <= _edgekit.COMBINE_OUTPUTS
        and steering.shape[1] <= _edgekit.COMBINE_ORIENTATIONS
        and hidden <= _edgekit.COMBINE_HIDDEN
        and twice_the_inputs <= 2 * _edgekit.COMBINE_INPUTS
    )


def _native(
    target: runtime.Target,
    derivatives: Tensor,
    steering: Tensor,
    cues: Tensor | None,
    coarse: Tensor | None,
    weights: list[Tensor],
) -> Tensor:
    output = empty(_shape(derivatives, steering, weights), derivatives)
    batch, outputs, orientations, height, width = output.shape
    first, first_bias, second, second_bias = weights
    _edgekit.combine(
        target,
        derivatives=derivatives,
        steering=steering,
        cues=cues,
        coarse=coarse,
        first=first,
        first_bias=first_bias,
        second=second,
        second_bias=second_bias,
        output=output,
        batch=batch,
        height=height,
        width=width,
        orientations=orientations,
        basis=derivatives.shape[1],
        filters=len(steering),
        cue_count=0 if cues is None else cues.shape[1],
        handed=0 if coarse is None else coarse.shape[1],
        hidden=len(first),
        outputs=outputs,
    )
    return output


#: Two layers on steered `derivatives`, `cues`, and `coarse` at exactly half the size, with each
#: one's mean over the orientations. `csrc/combine/params.h` has the shapes.
combine = runtime.define(
    "combine(Tensor derivatives, Tensor steering, Tensor? cues, Tensor? coarse, "
    "Tensor[] weights) -> Tensor",
    _native,
    plain,
    fake=lambda x, steering, cues, coarse, weights: x.new_empty(_shape(x, steering, weights)),
    fits=_fits,
)
