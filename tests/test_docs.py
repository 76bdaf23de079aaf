"""Runs the docstrings' examples, and the docs' `python` and `sh` blocks.

Blocks marked `bash` install, train or benchmark, which takes too long for a test.
"""

import doctest
import importlib
import pkgutil
import re
import shlex
from pathlib import Path

import numpy as np
import pytest
import tifffile
from clips import frames, write_clip
from PIL import Image
from scenes import recipe_pictures
from typer.testing import CliRunner

import edgekit
from edgekit.cli import app

ROOT = Path(__file__).parents[1]
PAGES = [
    ROOT / "README.md",
    *sorted(ROOT.glob("docs/*.md")),
    *sorted(ROOT.glob("edgekit/weights/*.md")),
]


def test_docstring_examples():
    names = [
        m.name for m in pkgutil.walk_packages(edgekit.__path__, "edgekit.") if "__" not in m.name
    ]
    results = [doctest.testmod(importlib.import_module(name)) for name in names]
    assert sum(result.attempted for result in results) > 10
    assert sum(result.failed for result in results) == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run_and_links_lead_somewhere(page, photo, tmp_path, monkeypatch):
    text = page.read_text(encoding="utf-8")
    for link in re.findall(r"\]\((?!https?:)([^)#]+)", text):
        assert (page.parent / link).exists(), link

    monkeypatch.chdir(tmp_path)
    label = edgekit.nbed(photo, thin=True) > 0.3
    files = {
        **recipe_pictures(),
        "photo.jpg": photo,
        "photos/a.jpg": photo,
        "data/images/a.png": photo,
        "data/labels/a.png": label,
    }
    for name, pixels in {**files, "maps/a.png": np.roll(label, 1)}.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(name)
    write_clip("clip.mp4", frames(3))
    tifffile.imwrite("cells.tif", np.stack(frames(5))[..., 1] * np.uint16(9))
    bands = np.dstack([photo, photo])
    tifffile.imwrite("land.tif", bands, photometric="minisblack", planarconfig="contig")
    names = {}
    for language, block in re.findall(r"```(python|sh)\n(.*?)```", text, re.DOTALL):
        if language == "python":
            exec(block, names)
        for line in block.splitlines() if language == "sh" else []:
            result = CliRunner().invoke(
                app, shlex.split(line, comments=True)[1:], catch_exceptions=False
            )
            assert result.exit_code == 0, (line, result.output)
