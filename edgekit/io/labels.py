"""Reading boundary maps: people's labels, and predictions that are to be scored."""

import os
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from edgekit.io.images import open_image, samples
from edgekit.system.errors import InputError, InputTypeError

#: A path, a PIL image, an array or a tensor.
MapLike = Any
#: Integer labels that stay below this are class numbers, not shades.
_CLASS_LIMIT = 32


def _read_file(path: Path) -> list[np.ndarray]:
    suffix = path.suffix.lower()
    if suffix not in (".mat", ".npy"):
        return [samples(open_image(path))]
    try:
        if suffix == ".npy":
            return [np.load(path, allow_pickle=False)]
        from scipy.io import loadmat  # Slow to import.

        contents = loadmat(str(path))
        if "groundTruth" in contents:
            return [person["Boundaries"].item() for person in contents["groundTruth"].ravel()]
    except FileNotFoundError:
        raise
    except Exception as error:  # Both parsers raise all kinds on damaged files.
        raise InputError(f"{path}: cannot read the file: {error}") from error
    if "ucm2" in contents:  # Berkeley's hierarchies hold the map at twice its resolution.
        return [contents["ucm2"][2::2, 2::2]]
    maps = [v for v in contents.values() if isinstance(v, np.ndarray) and min(v.shape) > 1]
    if len(maps) != 1:
        raise InputError(f"{path}: expected `groundTruth` or one matrix, got {len(maps)} matrices")
    return maps


def _plane(values: np.ndarray, name: str) -> np.ndarray:
    """One H×W plane of a map that may have colours, transparency or leading axes of 1."""
    if values.dtype.kind not in "buif":
        raise InputTypeError(f"{name}: expected a map of numbers, got {values.dtype}")
    while values.ndim > 2 and values.shape[0] == 1:
        values = values[0]
    if values.ndim == 3 and values.shape[2] in (1, 3, 4):
        colour, alpha = values[..., :3].max(axis=2), values[..., 3:]
        if alpha.size and not alpha.all():
            # Lines on a clear layer are where the layer is not clear, whatever their colour.
            clear = np.mean(alpha == 0) > 0.5
            colour = alpha[..., 0] if clear else colour * (alpha[..., 0] > 0)
        values = colour
    if values.ndim != 2 or values.size == 0:
        raise InputError(f"{name}: expected a non-empty H×W map, got shape {values.shape}")
    if not np.isfinite(values).all():
        raise InputError(f"{name}: expected finite values, got NaN or infinity")
    return values


def describe(source: MapLike, otherwise: str) -> str:
    return str(source) if isinstance(source, str | os.PathLike) else otherwise


def _planes(source: MapLike, name: str) -> list[np.ndarray]:
    if isinstance(source, str | os.PathLike):
        arrays = _read_file(Path(source))
    elif isinstance(source, Image.Image):
        arrays = [samples(source)]
    elif hasattr(source, "detach"):
        tensor = source.detach().cpu()
        arrays = [(tensor.float() if tensor.is_floating_point() else tensor).numpy()]
    else:
        arrays = [np.asarray(source)]
    return [_plane(array, name) for array in arrays]


def _unit_range(values: np.ndarray, name: str) -> np.ndarray:
    low, high = values.min(), values.max()
    if values.dtype.kind == "u" and (values.itemsize == 2 or (values.itemsize == 1 and high > 1)):
        return values / np.iinfo(values.dtype).max
    if low < 0 or high > 1:
        raise InputError(f"{name}: expected values in [0, 1], got {low:.4g} to {high:.4g}")
    return values.astype(np.float64)


def _refuse_inverted(source: MapLike, values: np.ndarray, name: str) -> None:
    if isinstance(source, str | os.PathLike) and np.mean(values > 0.5) > 0.5:
        raise InputError(f"{name}: most of it is edge; expected light lines on a dark ground")


def read_prediction(source: MapLike, name: str = "the prediction") -> np.ndarray:
    """A map in [0, 1], as float64, so that a value on a threshold stays on it."""
    name = describe(source, name)
    planes = _planes(source, name)
    if len(planes) != 1:
        raise InputError(f"{name}: expected one map, got {len(planes)} people's labels")
    values = _unit_range(planes[0], name)
    _refuse_inverted(source, values, name)
    return values


def read_labels(sources: MapLike, name: str = "the truth") -> list[np.ndarray]:
    """A float32 map in [0, 1] for each person, from one source or a list of them."""
    people = []
    for source in sources if isinstance(sources, list | tuple) else [sources]:
        where = describe(source, name)
        for values in _planes(source, where):
            peak = values.max()
            classes = values.dtype.kind != "f" and peak < _CLASS_LIMIT and values.min() >= 0
            if where.lower().endswith((".jpg", ".jpeg")):
                values = values > peak / 2  # Drops the ringing.
            elif classes or ((values == 0) | (values == peak)).all():
                values = values > 0
            values = _unit_range(values, where).astype(np.float32)
            _refuse_inverted(source, values, where)
            people.append(values)
    if not people:
        raise InputError(f"{name}: expected at least one map, got none")
    return people


def check_sizes(name: str, shape: tuple[int, ...], people: list[np.ndarray], truth: str) -> None:
    for label in people:
        if label.shape != shape[:2]:
            raise InputError(
                f"{name} is {shape[1]}×{shape[0]} but {truth} is {label.shape[1]}×{label.shape[0]}"
            )
