import sys

import pytest
from PIL import Image

from edgekit import cli


@pytest.fixture
def run(monkeypatch, capsys, tmp_path, photo):
    """Runs a command in a folder with `in/a.jpg`, `in/a.png` and `in/sub/b.JPG`."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in/sub").mkdir(parents=True)
    for name in ("a.jpg", "a.png", "sub/b.JPG"):
        Image.fromarray(photo[:80, :96]).save(tmp_path / "in" / name)

    def command(line):
        monkeypatch.setattr(sys, "argv", ["edgekit", *line.split()])
        with pytest.raises(SystemExit) as stop:
            cli.main()
        return stop.value.code, *capsys.readouterr()

    return command
