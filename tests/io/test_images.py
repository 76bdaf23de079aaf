import struct
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image

from edgekit.io.images import read_image
from edgekit.io.kinds import IMAGE_SUFFIXES
from edgekit.system.files import find_files


def unit(pixels):
    return pixels / 255 if pixels.dtype == np.uint8 else pixels


def test_every_sample_file_reads(shared):
    files = find_files(shared / "data/formats", IMAGE_SUFFIXES)
    assert len(files) > 190
    for path in files:
        pixels = unit(read_image(path))
        assert pixels.shape[2] == 3, path
        assert 0 <= pixels.min() <= pixels.max() <= 1, path


def test_pngsuite_reads_as_libpng_does(shared):
    for path in find_files(shared / "data/formats/pngsuite", IMAGE_SUFFIXES):
        theirs = np.atleast_3d(cv2.imread(str(path), cv2.IMREAD_UNCHANGED))
        theirs = theirs / np.iinfo(theirs.dtype).max
        alpha = theirs[..., 3:] if theirs.shape[2] == 4 else 1
        if path.name in (
            "tbbn0g04.png",
            "tbwn0g16.png",
        ):  # OpenCV drops a grey file's clear colour.
            alpha = theirs != theirs[0, 0]
        expected = (theirs[..., 2::-1] - 0.5) * alpha + 0.5
        assert np.abs(unit(read_image(path)) - expected).max() < 0.01, path


def test_exif_orientations_all_give_one_picture(shared):
    upright = read_image(shared / "data/formats/exif/Landscape_1.jpg")[::8, ::8] / 255
    for number in range(9):
        path = shared / f"data/formats/exif/Landscape_{number}.jpg"
        assert np.abs(read_image(path)[::8, ::8] / 255 - upright).mean() < 0.02


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".webp", ".bmp"])
@pytest.mark.parametrize("share", [0, 0.01, 0.5])
@pytest.mark.filterwarnings("ignore")
def test_a_truncated_file_is_refused_by_name(photo, tmp_path, suffix, share):
    path = tmp_path / f"cut{suffix}"
    Image.fromarray(photo).save(path)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(ValueError, match=path.name):
        read_image(path)


def test_an_oversized_file_is_refused_from_its_header(tmp_path):
    path = tmp_path / "huge.png"
    Image.new("1", (1, 1)).save(path)
    data, header = path.read_bytes(), b"IHDR" + struct.pack(">IIBBBBB", 20000, 20000, 1, 0, 0, 0, 0)
    path.write_bytes(data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:])
    with pytest.raises(ValueError, match=r"huge\.png.*exceeds limit"):
        read_image(path)
