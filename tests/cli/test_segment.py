import csv
import json
from pathlib import Path

import numpy as np
import pytest
import tifffile
from clips import frames, write_clip
from PIL import Image
from scenes import COINS, depth_in_discs, shaded
from skimage.io import imread

import edgekit
from edgekit.batch.segments import Segments
from edgekit.batch.writer import Result
from edgekit.io.pages import Source
from edgekit.io.pictures import Picture

PICTURE = shaded(depth_in_discs(COINS))


def table(name):
    with open(name, newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("name", ["out.png", "out.tif", "out.npy"])
def test_labels_and_their_table(run, name):
    assert run(f"segment in/a.png -o {name} --count 7 --min-size 20")[0] == 0
    labels = np.load(name) if name.endswith("npy") else imread(name)
    expected = edgekit.regions(edgekit.nbed("in/a.png"), count=7, min_size=20)
    np.testing.assert_array_equal(labels, expected)
    assert [int(row["area"]) for row in table("out.csv")] == np.bincount(labels.flat)[1:].tolist()


def test_a_folder_of_overlays(run):
    assert run("segment in/sub -o out --overlay --count 4")[0] == 0
    assert imread("out/b.png").shape == (80, 96, 3)
    assert len(table("out/b.csv")) == 4


def test_a_stack_and_a_video_give_stacks(run):
    Path("many").mkdir()
    tifffile.imwrite("many/stack.tif", np.stack([PICTURE, 0 * PICTURE]))
    write_clip(Path("many/clip.mp4"), frames(2))
    assert run("segment many -o out --min-size 50")[0] == 0
    assert tifffile.imread("out/stack.tif").max(axis=(1, 2)).tolist() == [6, 1]
    assert [row["page"] for row in table("out/stack.csv")] == ["0"] * 6 + ["1"]
    with tifffile.TiffFile("out/clip.tif") as tiff:
        assert len(tiff.pages) == 2
    assert run("segment many/clip.mp4 -o seen.mp4 --overlay")[0] == 0

    code, _, errors = run("segment many/stack.tif -o one.png")
    assert code == 1
    assert "one page" in errors
    assert not list(Path().glob("one.*"))


def test_pixels_without_data_are_in_no_region(run):
    heights = PICTURE.astype(np.float32)
    heights[:8] = np.nan
    tifffile.imwrite("heights.tif", heights)
    assert run("segment heights.tif -o out.tif")[0] == 0
    np.testing.assert_array_equal(imread("out.tif") == 0, np.isnan(heights))


def test_a_users_table_is_kept(run):
    Path("out.csv").write_text("mine")
    assert run("segment in/a.png -o out.png")[0] == 1
    assert Path("out.csv").read_text() == "mine"


def test_numbers_past_16_bits_do_not_wrap(tmp_path):
    grid = np.tile(np.array([[0, 1], [1, 1]], np.float32), (260, 260))
    result = Result(Picture(np.zeros((520, 520, 3), np.uint8)), grid)

    def write(name):
        paths = [tmp_path / name, tmp_path / "table.csv"]
        Segments().write(paths, Source("grid", list), iter([result]))

    write("out.tif")
    assert imread(tmp_path / "out.tif").max() == 260**2
    with pytest.raises(ValueError, match="use TIFF"):
        write("out.png")


def test_scoring_regions(run):
    for name, pixels in {"data/images": PICTURE, "data/labels": depth_in_discs(COINS) > 0}.items():
        Path(name).mkdir(parents=True)
        Image.fromarray(pixels).save(f"{name}/coins.png")
    code, text, _ = run("eval data --regions --detector nbed --thresholds 9 --per-image -o report")
    assert code == 0
    assert "coins.png" in text
    assert json.loads(Path("report/regions.json").read_text())["rand"]["ods"] > 0.9


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("segment in --threshold 0.2 --count 3", "both"),
        ("segment in --format jpg", "png, tif, npy"),
        ("segment in --overlay --format npy", "overlay"),
        ("eval in in --regions --nms", "--nms"),
    ],
)
def test_mistakes_get_one_line(run, line, message):
    code, _, errors = run(line)
    assert code == 1
    assert message in errors
    assert errors.count("\n") == 1


def test_drawings(run):
    assert run("detect in/a.png -o a.svg")[0] == 0
    assert run("detect in/sub -o out --format svg --threshold 1")[0] == 0
    assert "<path" in Path("a.svg").read_text()
    assert "<path" not in Path("out/b.svg").read_text()
