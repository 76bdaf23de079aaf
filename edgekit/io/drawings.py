"""A label or a prediction as it was stored, before any rule says what its values mean."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from edgekit.io.images import read_page
from edgekit.system.errors import InputError, InputTypeError

#: A path, a PIL image, an array or a tensor.
MapLike = Any
_JPEG_SUFFIXES = (".jpg", ".jpeg", ".jpe", ".jfif")


@dataclass(frozen=True, eq=False)
class Drawing:
    """One map."""

    name: str
    #: H×W×1 or H×W×3, and 0 where it is transparent.
    colour: np.ndarray
    #: H×W opacity, if some pixel is transparent.
    alpha: np.ndarray | None = None
    #: H×W entries of the palette, if there is one.
    indices: np.ndarray | None = None
    #: Whether JPEG has disturbed the values.
    lossy: bool = False
    #: Whether the file itself says that it holds boundaries, as BSDS's do.
    declared: bool = False

    @cached_property
    def strength(self) -> np.ndarray:
        """H×W: how strongly each pixel is drawn."""
        # Lines on a clear layer are where the layer is not clear, whatever their colour.
        if self.alpha is not None and np.mean(self.alpha == 0) > 0.5:
            return self.alpha
        if self.indices is not None and not self.colour.any():  # The palette was left unset.
            return self.indices
        bands = np.moveaxis(self.colour, 2, 0)
        return bands[0] if len(bands) == 1 else np.maximum(np.maximum(bands[0], bands[1]), bands[2])

    @property
    def coloured(self) -> bool:
        return self.colour.shape[2] == 3 and self.strength is not self.alpha

    @cached_property
    def codes(self) -> np.ndarray:
        """H×W numbers that are equal where the pixels are."""
        if self.indices is not None:
            return self.indices
        bands = [*np.moveaxis(self.colour, 2, 0), *([] if self.alpha is None else [self.alpha])]
        if len(bands) == 1:
            return bands[0]
        codes = np.zeros(bands[0].shape, np.int64)
        for band in bands:
            if band.dtype != np.uint8:
                band = np.unique(band, return_inverse=True)[1].reshape(band.shape)
            codes = codes * (int(band.max()) + 1) + band
        return codes


def describe(source: MapLike, otherwise: str) -> str:
    return str(source) if isinstance(source, str | os.PathLike) else otherwise


def white_of(values: np.ndarray, name: str, peak: float = 0) -> float:
    """The value that stands for 1: for integers, the least of 1, 8 or 16 bits that holds them."""
    low = float(values.min())
    high = max(float(values.max()), peak)
    whites = [1]
    if values.dtype.kind in "iu":
        most = np.iinfo(values.dtype).max
        whites += [min(255, most), min(65535, most)]
        if high > most / 2:
            whites.append(most)
    if low < 0 or high > whites[-1]:
        raise InputError(
            f"{name}: expected values in [0, {whites[-1]}], got {low:.4g} to {high:.4g}"
        )
    return next(white for white in whites if high <= white)


def _from_array(values: np.ndarray, name: str, bands_last: bool = False, **fields: Any) -> Drawing:
    """From a map that may have colours, transparency or leading axes of 1."""
    if values.dtype.kind not in "buif":
        raise InputTypeError(f"{name}: expected a map of numbers, got {values.dtype}")
    shape = values.shape
    while values.ndim > 2 and values.shape[0] == 1 and not bands_last:
        values = values[0]
    if values.ndim == 2:
        values = values[..., None]
    if values.ndim != 3 or values.shape[2] not in (1, 3, 4) or values.size == 0:
        raise InputError(f"{name}: expected a non-empty H×W map, got shape {shape}")
    if values.dtype.kind == "f" and not np.isfinite(values).all():
        raise InputError(f"{name}: expected finite values, got NaN or infinity")
    native = np.uint8 if values.dtype.kind == "b" else values.dtype.newbyteorder("=")
    values = values.astype(native, copy=False)

    colour = values[..., :3]
    alpha = None
    if values.shape[2] == 4 and not values[..., 3].all():
        alpha = values[..., 3]
        colour = colour * (alpha > 0)[..., None]
    if colour.shape[2] == 3 and (colour == colour[..., :1]).all():
        colour = colour[..., :1]
    return Drawing(name, colour, alpha, **fields)


def _from_image(image: Path | Image.Image, name: str, lossy: bool) -> Drawing:
    page = read_page(image)
    bands = list(page.colour)
    if page.alpha is not None:
        bands = [*(bands * 3)[:3], page.alpha]
    values = page.values if bands == [*range(page.values.shape[2])] else page.values[..., bands]
    return _from_array(values, name, bands_last=True, indices=page.indices, lossy=lossy)


def _matlab_maps(contents: dict[str, Any]) -> list[np.ndarray]:
    if "ucm2" in contents:  # Berkeley's hierarchies hold the map at twice its resolution.
        return [contents["ucm2"][2::2, 2::2]]
    maps = [v for v in contents.values() if isinstance(v, np.ndarray) and min(v.shape) > 1]
    if len(maps) != 1:
        raise ValueError(f"expected `groundTruth` or one matrix, got {len(maps)} matrices")
    return maps


def _from_numeric_file(path: Path, field: str) -> list[Drawing]:
    declared = False
    with path.open("rb") as file:
        try:
            if path.suffix.lower() == ".npy":
                maps = [np.lib.format.read_array(file, allow_pickle=False)]
            else:
                from scipy.io import loadmat  # Slow to import.

                contents = loadmat(file)
                declared = "groundTruth" in contents
                people = contents["groundTruth"].ravel() if declared else []
                maps = [p[field].item() for p in people] if declared else _matlab_maps(contents)
        except Exception as error:  # Both parsers raise all kinds on damaged files.
            raise InputError(f"{path}: cannot read the file: {error}") from error
    return [_from_array(np.asarray(values), str(path), declared=declared) for values in maps]


def read_drawings(source: MapLike, name: str, field: str = "Boundaries") -> list[Drawing]:
    """The maps in a source: one, or in a BSDS file each person's `field`."""
    if isinstance(source, str | os.PathLike):
        path = Path(source)
        if path.suffix.lower() in (".mat", ".npy"):
            return _from_numeric_file(path, field)
        return [_from_image(path, str(source), path.suffix.lower() in _JPEG_SUFFIXES)]
    if isinstance(source, Image.Image):
        return [_from_image(source, name, source.format == "JPEG")]
    if hasattr(source, "detach"):
        tensor = source.detach().cpu()
        source = (tensor.float() if tensor.is_floating_point() else tensor).numpy()
    try:
        values = np.asarray(source)
    except ValueError:
        raise InputError(f"{name}: expected a map, got rows of several lengths") from None
    return [_from_array(values, name)]


def read_people(sources: MapLike, name: str, field: str = "Boundaries") -> list[Drawing]:
    """Each person's label, from one source or a list of them."""
    sources = sources if isinstance(sources, list | tuple) else [sources]
    people = [drawing for source in sources for drawing in read_drawings(source, name, field)]
    if not people:
        raise InputError(f"{name}: expected at least one map, got none")
    return people
