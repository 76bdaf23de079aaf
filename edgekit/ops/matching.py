"""Thinning and one-to-one matching of boundary pixels."""

import math

import numpy as np

import _edgekit
from edgekit.system.errors import InputError


def _bytes(mask: np.ndarray) -> np.ndarray:
    if math.prod(mask.shape[-2:]) >= 2**31:
        raise InputError(f"expected a map of under 2³¹ pixels, got {mask.shape}")
    return np.array(mask, bool, order="C")


def thin(mask: np.ndarray) -> np.ndarray:
    """MATLAB's `bwmorph(mask, 'thin', Inf)`."""
    mask = _bytes(mask)
    height, width = mask.shape
    _edgekit.thin(map=mask, height=height, width=width)
    return mask


def match(predicted: np.ndarray, truth: np.ndarray, radius: float) -> np.ndarray:
    """A largest matching within `radius`, and of least total distance among those.

    Returns:
        N×2 flat indices: a predicted pixel and its true one.
    """
    both = _bytes(np.stack([predicted, truth]))
    height, width = truth.shape
    pairs = _edgekit.match(
        predicted=both[0], truth=both[1], height=height, width=width, radius=radius
    )
    return np.frombuffer(pairs, np.int32).astype(np.int64).reshape(-1, 2)


def count_matches(
    prediction: np.ndarray,
    people: list[np.ndarray],
    thresholds: np.ndarray,
    radius: float,
    threads: int = 1,
) -> np.ndarray:
    """For each threshold: matched true, true, matched predicted and predicted pixels."""
    truths = _bytes(np.stack(people))
    levels = np.empty(truths.shape[1:], np.uint16)
    levels[...] = np.searchsorted(thresholds, prediction, side="right")
    counts = np.empty((len(thresholds), 4), np.int64)
    height, width = truths.shape[1:]
    _edgekit.count_matches(
        levels=levels,
        truths=truths,
        counts=counts,
        people=len(people),
        height=height,
        width=width,
        thresholds=len(thresholds),
        radius=radius,
    )
    return counts
