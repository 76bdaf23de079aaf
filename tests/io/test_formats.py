"""Each kind of file gives the picture that was put in it. These tests make their own files."""

import io
from pathlib import Path

import cv2
import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps
from scenes import shapes

import edgekit
from edgekit.io.images import read_image, read_page
from edgekit.io.pictures import Reading

DATA = Path(__file__).parents[1] / "data"
SCENE = shapes()
GREY = SCENE[..., 1]
ORIENTATION = 274


def unit(pixels):
    return pixels / 255 if pixels.dtype == np.uint8 else pixels


def saved(image, format, **settings):
    file = io.BytesIO()
    image.save(file, format, **settings)
    return file.getvalue()


def tiff(values, **settings):
    file = io.BytesIO()
    tifffile.imwrite(file, values, **settings)
    return file.getvalue()


def no_data(value):
    return [(42113, "s", 0, str(value), True)]


@pytest.mark.parametrize(
    ("format", "mode", "error"),
    [
        *[("PNG", mode, 0) for mode in ("1", "L", "LA", "P", "RGB", "RGBA")],
        *[("TIFF", mode, 0.002) for mode in ("1", "L", "P", "RGB", "RGBA", "CMYK")],
        *[("JPEG", mode, 0.04) for mode in ("L", "RGB", "CMYK")],
        *[(format, "RGB", 0) for format in ("BMP", "PPM", "TGA", "JPEG2000")],
        *[(format, "RGB", 0.04) for format in ("WEBP", "AVIF")],
        ("GIF", "P", 0),
    ],
)
def test_everyday_files_read_as_they_look(format, mode, error):
    image = Image.fromarray(SCENE).convert(mode)
    difference = unit(read_image(saved(image, format))) - np.asarray(image.convert("RGB")) / 255
    assert np.abs(difference).mean() <= error


DEEP_ENCODERS = {
    "png": imagecodecs.png_encode,
    "ppm": lambda values: cv2.imencode(".ppm", values[..., ::-1])[1].tobytes(),
    "jp2": lambda values: imagecodecs.jpeg2k_encode(values, reversible=True),
    "avif": lambda values: imagecodecs.avif_encode(values, 100, bitspersample=10, speed=10),
    "tif": tiff,
    "planar": lambda v: tiff(np.moveaxis(v, 2, 0), photometric="rgb", planarconfig="separate"),
    "tiled": lambda values: tiff(values, tile=(16, 16), compression="lzw", byteorder=">"),
}


@pytest.mark.parametrize("encode", DEEP_ENCODERS.values(), ids=DEEP_ENCODERS)
def test_ten_bits_of_colour_are_all_read(encode):
    values = SCENE.astype(np.uint16) * 4 + np.arange(3, dtype=np.uint16)
    np.testing.assert_array_equal(read_page(encode(values)).values, values)
    np.testing.assert_allclose(read_image(encode(values)), SCENE / 255, atol=0.005)


@pytest.mark.parametrize(
    ("dtype", "pedestal", "gain"),
    [
        ("i1", -128, 1),
        ("i2", -9000, 3),
        ("u4", 4e9, 1),
        ("i4", -2e9, 1000),
        ("u8", 2**40, 1),
        ("f2", -3, 0.125),
        ("f4", 0, 1e-20),
        ("f8", 1e9, 1e-3),
    ],
)
def test_every_type_of_sample_gives_one_picture(dtype, pedestal, gain):
    values = (pedestal + gain * GREY.astype(float)).astype(dtype)
    picture = read_image(tiff(values))[..., 0]
    assert np.corrcoef(picture.ravel(), GREY.ravel())[0, 1] > 0.999
    assert np.ptp(picture) > 0.9


@pytest.mark.parametrize("planar", [False, True])
def test_further_bands_are_left_out_unless_they_are_chosen(planar):
    bands = np.dstack([SCENE, GREY[::-1], GREY[:, ::-1]])
    layout = "separate" if planar else "contig"
    values = np.moveaxis(bands, 2, 0) if planar else bands
    file = tiff(values, photometric="minisblack", planarconfig=layout)
    np.testing.assert_array_equal(read_image(file), SCENE)
    np.testing.assert_array_equal(read_image(file, Reading(bands=(4, 3, 0))), bands[..., [4, 3, 0]])
    np.testing.assert_array_equal(edgekit.sobel(bands, bands=[3]), edgekit.sobel(GREY[::-1]))


@pytest.mark.parametrize(
    ("dtype", "mark", "tags"),
    [("f4", np.nan, []), ("f4", -3.4028235e38, no_data(-3.4028235e38)), ("u2", 0, no_data(0))],
)
def test_no_data_draws_no_edge_and_leaves_the_rest_alone(dtype, mark, tags):
    heights = (GREY * 7.0 + 2000).astype(dtype)
    whole = edgekit.nbed(tiff(heights))
    heights[:10, :10] = mark
    edges = edgekit.nbed(tiff(heights, extratags=tags))
    assert not edges[:10, :10].any()
    assert edges[:13, :13].max() < 0.1
    assert np.abs(edges - whole)[:, 25:].max() < 0.15


@pytest.mark.parametrize("format", ["PNG", "JPEG", "WEBP", "TIFF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_file_is_turned_as_its_exif_says(format, orientation):
    image = Image.fromarray(SCENE)
    image.getexif()[ORIENTATION] = orientation
    expected = np.asarray(ImageOps.exif_transpose(image)) / 255
    file = saved(image, format, exif=image.getexif())
    assert np.abs(read_image(file) / 255 - expected).mean() < 0.04


def test_a_pil_image_is_taken_as_its_pixels_are():
    exif = Image.Exif()
    exif[ORIENTATION] = 6
    opened = Image.open(io.BytesIO(saved(Image.fromarray(SCENE), "JPEG", exif=exif)))
    for image in (opened, opened.resize((40, 30)), opened.rotate(-90, expand=True)):
        assert image.getexif()[ORIENTATION] == 6
        np.testing.assert_array_equal(edgekit.sobel(image), edgekit.sobel(np.asarray(image)))


def test_heic_is_upright_with_all_its_bits_and_without_its_thumbnail():
    """Both files are from pillow-heif's encoder: `shapes(72, 96)` on its side, and a ramp."""
    assert np.abs(read_image(DATA / "turned.heic") / 255 - shapes(72, 96) / 255).mean() < 0.02
    ramp = read_image(DATA / "ten-bits.heic")[0, :, 0]
    np.testing.assert_allclose(ramp * 1023, np.arange(400, 464), atol=0.01)


@pytest.mark.parametrize(
    ("format", "settings"),
    [("GIF", {}), ("PNG", {}), ("WEBP", {"lossless": True}), ("TIFF", {})],
)
def test_every_frame_gets_a_map(format, settings):
    frames = np.stack([np.roll(GREY, 5 * n, axis=1) for n in range(3)])
    first, *rest = map(Image.fromarray, frames)
    file = saved(first, format, save_all=True, append_images=rest, **settings)
    np.testing.assert_allclose(edgekit.sobel(file), edgekit.sobel(frames[..., None]), atol=1e-6)


def test_previews_and_a_pyramids_levels_are_not_pages():
    file = io.BytesIO()
    with tifffile.TiffWriter(file) as writer:
        writer.write(SCENE)
        writer.write(SCENE[::2, ::2], subfiletype=1)
    photo = Image.fromarray(SCENE)
    with_gain_map = saved(photo, "MPO", save_all=True, append_images=[photo.reduce(2)])
    for contents in (file.getvalue(), with_gain_map):
        assert edgekit.sobel(contents).shape == GREY.shape


def test_a_stack_that_is_cut_short_is_refused():
    first, *rest = [Image.fromarray(GREY)] * 4
    stack = np.stack([GREY] * 5)
    files = [saved(first, "TIFF", save_all=True, append_images=rest), tiff(stack, imagej=True)]
    for file in files:
        with pytest.raises(ValueError, match="the bytes"):
            edgekit.sobel(file[: len(file) * 2 // 3])


def test_bytes_and_open_files_are_read_and_left_as_they_were(tmp_path):
    contents = saved(Image.fromarray(SCENE), "PNG")
    expected = edgekit.sobel(SCENE)
    (tmp_path / "misnamed.tif").write_bytes(contents)
    with open(tmp_path / "misnamed.tif", "rb") as file:
        file.seek(5)
        for form in (contents, bytearray(contents), memoryview(contents), file, file.name):
            np.testing.assert_array_equal(edgekit.sobel(form), expected)
        assert file.tell() == 5
    with open(tmp_path / "misnamed.tif") as text, pytest.raises(TypeError, match="binary mode"):
        edgekit.sobel(text)


@pytest.mark.parametrize(
    ("name", "bands"),
    [("colour-10bit.png", None), ("five-bands.tif", None), ("hot-pixel.png", [1])],
)
def test_the_sample_files_give_the_scenes_map(shared, name, bands):
    faults = shared / "data/faults"
    expected = edgekit.nbed(faults / "scene.png", bands=bands)
    difference = np.abs(edgekit.nbed(faults / name) - expected)
    assert np.quantile(difference, 0.99) < 0.05
