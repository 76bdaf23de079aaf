"""A stack gives a stack, and a map lies where its image does."""

from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image
from scenes import shapes

import edgekit
from edgekit.io.images import to_uint8

GREY = shapes()[..., 1].astype(np.uint16) * 12
STACK = np.stack([np.roll(GREY, 3 * n, axis=1) // (n + 1) for n in range(6)])
GEO = {
    33550: (30.0, 30.0, 0.0),
    33922: (0.0, 0.0, 0.0, 500000.0, 4649776.0, 0.0),
    34735: (1, 1, 0, 3, 1024, 0, 1, 1, 1026, 34737, 9, 0, 3072, 0, 1, 32633),
    34737: "UTM 33 N|",
}


@pytest.fixture
def detect(run):
    def command(line):
        code, _, err = run(f"detect {line} --detector sobel")
        assert (code, err) == (0, "")

    return command


def test_every_format_holds_every_page(detect):
    tifffile.imwrite("stack.tif", STACK)
    expected = edgekit.sobel("stack.tif")
    assert expected.shape == STACK.shape
    for format in ("tif16", "tif32", "npy", "png16"):
        detect(f"stack.tif -o {format} --format {format}")
    detect("stack.tif -o out")
    np.testing.assert_array_equal(tifffile.imread("out/stack.tif"), to_uint8(expected))
    np.testing.assert_allclose(tifffile.imread("tif16/stack.tif") / 65535, expected, atol=1e-5)
    np.testing.assert_array_equal(tifffile.imread("tif32/stack.tif"), expected)
    np.testing.assert_array_equal(np.load("npy/stack.npy"), expected)
    with Image.open("png16/stack.png") as animation:
        assert animation.n_frames == 6


@pytest.mark.parametrize("order", "<>")
def test_a_geotiffs_map_keeps_its_place(detect, order):
    kinds = {33550: "d", 33922: "d", 34735: "H", 34737: "s"}
    tags = [(code, kinds[code], len(value), value, True) for code, value in GEO.items()]
    values = GREY.astype(np.int16)
    values[:20, :20] = -9999
    no_data = (42113, "s", 0, "-9999", True)
    tifffile.imwrite("land.tif", values, byteorder=order, extratags=[*tags, no_data])
    detect("land.tif -o out")
    with tifffile.TiffFile("out/land.tif") as tiff:
        assert {code: tiff.pages[0].tags.valueof(code) for code in GEO} == GEO
        assert not tiff.asarray()[:20, :20].any()


@pytest.mark.parametrize("style", ["", "--overlay", "--format tif32"])
def test_a_hyperstack_keeps_its_axes_and_pixel_size(detect, style):
    fields = {"axes": "TZYX", "unit": "um", "spacing": 2.5, "finterval": 0.5}
    values = STACK.reshape(2, 3, *GREY.shape)
    tifffile.imwrite("cells.tif", values, imagej=True, resolution=(8, 4), metadata=fields)
    detect(f"cells.tif -o out {style}")
    with tifffile.TiffFile("out/cells.tif") as tiff:
        assert (tiff.series[0].axes[:4], tiff.series[0].shape[:4]) == ("TZYX", values.shape)
        assert tiff.pages[0].resolution == (8, 4)
        assert [tiff.imagej_metadata[key] for key in list(fields)[1:]] == ["um", 2.5, 0.5]


@pytest.mark.parametrize(("values", "axes"), [(GREY, "YX"), (STACK, "TYX")])
def test_an_ome_micrograph_keeps_its_pixel_size(detect, values, axes):
    fields = {"axes": axes, "PhysicalSizeX": 0.25, "PhysicalSizeY": 0.5}
    tifffile.imwrite("cells.ome.tif", values, metadata=fields)
    detect("cells.ome.tif -o out")
    with tifffile.TiffFile("out/cells.ome.tif") as tiff:
        assert (tiff.series[0].axes, tiff.series[0].shape) == (axes, values.shape)
        assert 'PhysicalSizeY="0.5"' in tiff.ome_metadata
        assert tiff.pages[0].resolution == pytest.approx((40000, 20000))


def test_only_a_tiff_with_more_than_a_png_holds_gives_a_tiff(detect):
    Path("scans").mkdir()
    tifffile.imwrite("scans/page.tif", GREY, resolution=(300, 300), resolutionunit="inch")
    tifffile.imwrite("scans/cell.tif", GREY, resolution=(2e4, 2e4), resolutionunit="centimeter")
    detect("scans -o out")
    assert sorted(path.name for path in Path("out").glob("[!.]*")) == ["cell.tif", "page.png"]
    with tifffile.TiffFile("out/cell.tif") as tiff:
        assert (tiff.pages[0].resolution, tiff.pages[0].resolutionunit) == ((2e4, 2e4), 3)


def test_pages_of_several_sizes_keep_them_or_are_refused(run, detect):
    first, *rest = (Image.fromarray(shapes(*size)) for size in ((40, 60), (20, 30), (40, 60)))
    first.save("pages.tif", save_all=True, append_images=rest)
    detect("pages.tif -o edges.tif")
    with tifffile.TiffFile("edges.tif") as tiff:
        assert [page.shape for page in tiff.pages] == [(40, 60), (20, 30), (40, 60)]
    for name in ("edges.npy", "edges.png"):
        assert "differ in size" in run(f"detect pages.tif -o {name} --detector sobel")[2]
        assert not Path(name).exists()


def test_bands_and_value_range_are_pythons(detect):
    tifffile.imwrite("bands.tif", STACK, photometric="minisblack", planarconfig="separate")
    detect("bands.tif -o edges.npy --bands 4 --value-range 100,300")
    expected = edgekit.sobel((STACK[4].clip(100, 300) - 100) / 200)
    np.testing.assert_allclose(np.load("edges.npy"), expected, atol=1e-5)
