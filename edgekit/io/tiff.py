"""Reading TIFF: stacks, bands, every sample type, and where the pixels lie."""

import math
import struct
from collections.abc import Generator
from typing import Any, BinaryIO, NamedTuple
from xml.etree import ElementTree

import cv2
import numpy as np
from tifffile import EXTRASAMPLE, PHOTOMETRIC, RESUNIT, TiffFile, TiffPageSeries

from edgekit.io.pages import Geometry, Page, Source, check_size, decoding, upright
from edgekit.system.errors import InputError

#: GeoTIFF's pixel scale, tie points, matrix and three tags of keys, and a satellite's camera model.
_GEO_TAGS = (33550, 33922, 34264, 34735, 34736, 34737, 50844)
#: Zeiss's and FEI's electron microscopes give the pixel size in tags of their own.
_MICROSCOPE_TAGS = (34118, 34682)
_GDAL_METADATA = 42112
_GDAL_NO_DATA = 42113
#: What slide scanners call the pictures that accompany a scan.
_SIDE_PICTURES = ("thumbnail", "label", "macro", "map", "overview", "preview")
_IMAGEJ_FIELDS = (
    *("unit", "yunit", "zunit", "tunit"),
    *("spacing", "finterval", "fps", "xorigin", "yorigin", "zorigin"),
)
_OME_FIELDS = ("PhysicalSize", "TimeIncrement")
_CENTIMETRES = {"m": 100, "cm": 1, "mm": 0.1, "µm": 1e-4, "nm": 1e-7, "Å": 1e-8, "pm": 1e-10}
_LUMA_CHROMA_JPEG = (6, 7, 33007, 34892)


class _Run(NamedTuple):
    """A directory of the file, and how many planes follow one another from its data."""

    page: Any
    planes: int = 1


def _check_whole(tiff: TiffFile, name: str) -> None:
    """tifffile takes a broken chain of directories for a shorter file."""
    handle = tiff.filehandle
    handle.seek(tiff.pages.next_page_offset or 0)
    (following,) = struct.unpack(tiff.tiff.offsetformat, handle.read(tiff.tiff.offsetsize))
    if following or not tiff.pages:
        raise InputError(f"{name}: the file is cut short or damaged, after {len(tiff.pages)} pages")


def _is_picture(page: Any) -> bool:
    return not (page.is_reduced or page.is_mask)


def _main_series(tiff: TiffFile) -> list[TiffPageSeries]:
    return [
        series
        for series in tiff.series
        if _is_picture(series.keyframe) and series.name.lower() not in _SIDE_PICTURES
    ]


def _runs(tiff: TiffFile, name: str) -> list[_Run]:
    if tiff.series[0].kind == "generic":
        # tifffile would group these pages by size, and take smaller ones for a pyramid's levels.
        runs = [_Run(page) for page in tiff.pages if _is_picture(page.keyframe)]
    else:
        runs = []
        for series in _main_series(tiff):
            if series.is_truncated:  # ImageJ writes one directory for a stack of over 4 GB.
                runs.append(_Run(series.keyframe, series.size // series.keyframe.size))
            else:  # A data set of several files has pages that are elsewhere.
                runs += [_Run(page) for page in series if page is not None]
    if not runs:
        raise InputError(f"{name}: holds only previews; develop a camera's raw file first")
    promised = (tiff.imagej_metadata or {}).get("images", 0)
    if sum(run.planes for run in runs) < promised:
        raise InputError(f"{name}: the file is cut short, and lacks some of its {promised} pages")
    return runs


def _planes(tiff: TiffFile, run: _Run, name: str) -> Generator[np.ndarray, None, None]:
    """H×W×bands arrays."""
    header = run.page.keyframe
    for number in range(run.planes):
        with decoding(name):
            if run.planes == 1:
                block = run.page.asarray(squeeze=False)
            else:
                tiff.filehandle.seek(header.dataoffsets[0] + number * header.nbytes)
                block = tiff.filehandle.read_array(tiff.byteorder + header.dtype.char, header.size)
            # The axes are separate bands, depth, height, width and interleaved bands.
            block = np.moveaxis(block.reshape(header.shaped), 0, -1)
        yield from block.reshape(*block.shape[:3], -1)


def _gdal_colours(header: Any) -> tuple[int, ...] | None:
    """The bands that GDAL has marked as red, green and blue."""
    items = ElementTree.fromstring(header.tags.valueof(_GDAL_METADATA, "<none/>"))
    roles = {
        (item.text or "").lower(): int(item.get("sample", 0))
        for item in items
        if item.get("role") in ("colorinterp", "description")
    }
    names = ("red", "green", "blue")
    return tuple(roles[name] for name in names) if roles.keys() >= set(names) else None


def _to_rgb(values: np.ndarray, header: Any, name: str) -> np.ndarray:
    """Values in which more is brighter, as grey or RGB. Further bands follow as they were."""
    kind = header.photometric
    if values.dtype.kind not in "buif":
        raise InputError(f"{name}: expected real samples, got {values.dtype}")
    if kind == PHOTOMETRIC.PALETTE:
        palette = header.colormap.T
        palette = (palette >> 8 if palette.max() > 255 else palette).astype(np.uint8)
        return np.dstack([palette[values[..., 0].astype(np.intp)], values[..., 1:]])
    if values.dtype == np.uint8 and header.bitspersample in range(2, 8):
        values = values * np.uint8(255 // (2**header.bitspersample - 1))
    if kind in (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.RGB):
        return values
    if kind == PHOTOMETRIC.MINISWHITE:
        # Without a top to subtract from, measurements keep their sign: the edges are the same.
        is_picture = values.dtype.kind in "bu" and header.bitspersample != 12
        return np.dstack([~values[..., :1], values[..., 1:]]) if is_picture else values
    if kind == PHOTOMETRIC.YCBCR and header.compression in _LUMA_CHROMA_JPEG:
        return values  # The decoder has converted them.
    if values.dtype.kind == "u" and values.shape[2] >= 3:
        top = np.iinfo(values.dtype).max
        if kind == PHOTOMETRIC.YCBCR:
            return cv2.cvtColor(np.ascontiguousarray(values[..., [0, 2, 1]]), cv2.COLOR_YCrCb2RGB)
        if kind == PHOTOMETRIC.SEPARATED and values.shape[2] >= 4:
            light = ~values[..., :3] * (~values[..., 3:4] / np.float32(top))
            return np.dstack([light.round().astype(values.dtype), values[..., 4:]])
        if kind == PHOTOMETRIC.CIELAB:
            chroma = values[..., 1:3].astype(f"i{values.itemsize}") * (256 / (top + 1))
            lab = np.dstack([values[..., 0] * (100 / top), chroma]).astype(np.float32)
            light = cv2.cvtColor(lab, cv2.COLOR_Lab2RGB) * top
            return np.dstack([light.round().astype(values.dtype), values[..., 3:]])
    raise InputError(f"{name}: edgekit does not read {getattr(kind, 'name', kind)} samples")


def _unmultiplied(values: np.ndarray, alpha: int) -> np.ndarray:
    """Undo the darkening of colours by their opacity."""
    top = 1 if values.dtype.kind == "f" else np.iinfo(values.dtype).max
    opacity = values[..., alpha : alpha + 1] / np.float32(top)
    colour = values[..., :alpha] / np.where(opacity > 0, opacity, 1)
    if values.dtype.kind != "f":
        colour = colour.round().clip(max=top)
    return np.dstack([colour.astype(values.dtype), values[..., alpha:]])


def _orientation(header: Any) -> int:
    # Map software goes by the geotransform alone.
    return 1 if header.is_geotiff else header.tags.valueof("Orientation", 1)


def _page(plane: np.ndarray, header: Any, masked: np.ndarray | None, name: str) -> Page:
    plane = upright(plane, _orientation(header))
    values = _to_rgb(plane, header, name)

    count = values.shape[2]
    alpha = None
    for band, meaning in enumerate(header.extrasamples, count - len(header.extrasamples)):
        if alpha is None and band > 0 and meaning != EXTRASAMPLE.UNSPECIFIED:
            alpha = band
            values = _unmultiplied(values, band) if meaning == EXTRASAMPLE.ASSOCALPHA else values
    shown = tuple(band for band in range(count) if band != alpha)[:3]
    if len(shown) == 2:  # Magenta and green, as microscopists show two channels.
        shown = (*shown, shown[0])

    with decoding(name):
        colour = _gdal_colours(header) or shown
        text = header.tags.valueof(_GDAL_NO_DATA)
        no_data = float(text.replace(",", ".")) if text else None
    if header.photometric != PHOTOMETRIC.PALETTE:
        return Page(values, colour, alpha, no_data=no_data, masked=masked)
    indices = plane[..., 0]
    return Page(
        values, colour, alpha, indices, masked=masked if text is None else indices == no_data
    )


def _masked(tiff: TiffFile, header: Any) -> np.ndarray | None:
    """GDAL may mark missing data in a page of its own."""
    for page in tiff.pages if header.is_geotiff else []:
        mask = page.keyframe
        if (
            mask is not None
            and mask.is_mask
            and mask.shape == (header.imagelength, header.imagewidth)
        ):
            return page.asarray() == 0
    return None


def _ome_calibration(description: str) -> dict[str, Any]:
    pixels = ElementTree.fromstring(description).find(".//{*}Pixels")
    fields = {} if pixels is None else pixels.attrib
    return {key: value for key, value in fields.items() if key.startswith(_OME_FIELDS)}


def _lsm_calibration(fields: dict[str, Any]) -> dict[str, Any]:
    sizes = {f"PhysicalSize{axis}": fields[f"VoxelSize{axis}"] * 1e6 for axis in "XYZ"}
    return {key: size for key, size in sizes.items() if size > 0}


def _ome_resolution(calibration: dict[str, Any]) -> tuple[float, float] | None:
    """Pixels to a centimetre, for programs that don't read OME's description."""
    across, down = (
        float(calibration.get(f"PhysicalSize{axis}", 0))
        * _CENTIMETRES.get(calibration.get(f"PhysicalSize{axis}Unit", "µm"), 0)
        for axis in "XY"
    )
    # TIFF's fractions have 32 bits.
    return (1 / across, 1 / down) if min(across, down) > 2**-32 else None


def _geometry(tiff: TiffFile, header: Any, count: int) -> Geometry:
    codes = [code for code in _GEO_TAGS + _MICROSCOPE_TAGS if code in header.tags]
    tags = tuple(_copy_of(header.tags[code]) for code in codes)

    series = tiff.series[0]
    sizes = zip(series.axes, series.shape, strict=True)
    axes = {axis: size for axis, size in sizes if axis in "TZC"}
    if math.prod(axes.values()) != count:
        axes = {}

    resolution = None
    if "XResolution" in header.tags and "YResolution" in header.tags:
        across, down = header.resolution
        if across > 0 and down > 0:
            turned = _orientation(header) in (5, 6, 7, 8)
            resolution = (down, across) if turned else (across, down)
    unit = int(header.resolutionunit)

    if tiff.is_ome or tiff.is_lsm:
        if tiff.is_ome:
            calibration = _ome_calibration(tiff.ome_metadata or "")
        else:
            calibration = _lsm_calibration(tiff.lsm_metadata or {})
        if measured := _ome_resolution(calibration):
            resolution = measured
            unit = RESUNIT.CENTIMETER
        return Geometry(resolution, unit, tags, axes, "ome", calibration)
    if fields := tiff.imagej_metadata:
        calibration = {key: fields[key] for key in _IMAGEJ_FIELDS if key in fields}
        return Geometry(resolution, unit, tags, axes, "imagej", calibration)
    return Geometry(resolution, unit, tags, axes)


def _copy_of(tag: Any) -> tuple[Any, ...]:
    """A tag in a form that can be written in any byte order."""
    code, kind, count, data, _ = tag.astuple()
    is_numbers = isinstance(tag.value, tuple | np.ndarray)
    return code, kind, count, tag.value if is_numbers else data, False


def open_source(file: BinaryIO, name: str) -> Source:
    with decoding(name):
        # The description of an OME data set names further files, which the user did not.
        tiff = TiffFile(file, name="image.tif", offset=0, _multifile=False)
        _check_whole(tiff, name)
        runs = _runs(tiff, name)
        headers = [run.page.keyframe for run in runs]
        for header in headers:
            check_size(name, header.imagewidth, header.imagelength * header.imagedepth)
        count = sum(run.planes * run.page.keyframe.imagedepth for run in runs)
        geometry = _geometry(tiff, headers[0], count)

    def pages() -> Generator[Page, None, None]:
        with decoding(name):
            masked = _masked(tiff, headers[0]) if count == 1 else None
        for run in runs:
            for plane in _planes(tiff, run, name):
                yield _page(plane, run.page.keyframe, masked, name)

    forms = {(h.shape, h.dtype, h.photometric, _orientation(h)) for h in headers}
    return Source(name, pages, count, geometry, uniform=len(forms) == 1)
