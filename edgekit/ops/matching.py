"""Thinning and one-to-one matching of boundary pixels. Ctrl-C stops each of them."""

import math

import numpy as np

import _edgekit
from edgekit.ops import runtime
from edgekit.system import interrupts
from edgekit.system.errors import InputError

#: Thinning a map with fewer pixels takes milliseconds.
_BRIEF_PIXELS = 2**18
_CHUNK = 2**20
_MOST_PEOPLE = 2**16 - 1


def _bytes(masks: np.ndarray | list[np.ndarray]) -> np.ndarray:
    """A copy that holds only 0 and 1, which an array that was viewed as bool need not."""
    masks = np.asarray(masks)
    if math.prod(masks.shape[-2:]) >= 2**31:
        raise InputError(f"expected a map of under 2³¹ pixels, got {masks.shape}")
    return np.not_equal(masks.view(np.uint8) if masks.dtype == bool else masks, 0, order="C")


def _target(threads: int) -> runtime.Target:
    emulated = runtime.instruction_set in runtime.EMULATED_GPUS
    form = runtime.INSTRUCTION_SETS[0] if emulated else runtime.instruction_set
    return runtime.Target(form, threads)


def thin(mask: np.ndarray) -> np.ndarray:
    """MATLAB's `bwmorph(mask, 'thin', Inf)`."""
    mask = _bytes(mask)
    height, width = mask.shape
    interrupts.interruptible(
        lambda stop: _edgekit.thin(map=mask, height=height, width=width, stop=stop),
        brief=mask.size < _BRIEF_PIXELS,
    )
    return mask


def match(predicted: np.ndarray, truth: np.ndarray, radius: float) -> np.ndarray:
    """A largest matching within `radius`, and of least total distance among those.

    Returns:
        N×2 flat indices: a predicted pixel and its true one.
    """
    both = _bytes([predicted, truth])
    height, width = truth.shape
    pairs = np.full((np.count_nonzero(truth), 2), -1, np.int32)
    interrupts.interruptible(
        lambda stop: _edgekit.match(
            _target(1),
            predicted=both[0],
            truth=both[1],
            pairs=pairs,
            height=height,
            width=width,
            radius=radius,
            stop=stop,
        )
    )
    return pairs[pairs[:, 0] >= 0].astype(np.int64)


def _levels(prediction: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """How many thresholds each pixel reaches."""
    values = prediction.reshape(-1)
    levels = np.empty(len(values), np.uint16)
    for start in range(0, len(values), _CHUNK):
        interrupts.check()
        part = slice(start, start + _CHUNK)
        levels[part] = np.searchsorted(thresholds, values[part], side="right")
    return levels


def count_matches(
    prediction: np.ndarray,
    people: list[np.ndarray],
    thresholds: np.ndarray,
    radius: float,
    threads: int = 1,
) -> np.ndarray:
    """For each threshold: matched true, true, matched predicted and predicted pixels."""
    truths = _bytes(people)
    if truths.shape[1:] != prediction.shape or len(people) > _MOST_PEOPLE:
        raise InputError(
            f"expected up to {_MOST_PEOPLE} labels of shape {prediction.shape}, got {truths.shape}"
        )
    levels = _levels(prediction, thresholds)
    counts = np.empty((len(thresholds), 4), np.int64)
    height, width = prediction.shape
    interrupts.interruptible(
        lambda stop: _edgekit.count_matches(
            _target(threads),
            levels=levels,
            truths=truths,
            counts=counts,
            people=len(people),
            height=height,
            width=width,
            thresholds=len(thresholds),
            radius=radius,
            stop=stop,
        )
    )
    return counts
