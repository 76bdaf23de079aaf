"""A run's `log.jsonl`: a row of figures a line."""

import json
from pathlib import Path
from typing import Any

from edgekit.system.files import atomic


def append_row(path: Path, row: dict[str, Any]) -> None:
    with path.open("a") as file:
        print(json.dumps(row), file=file)


def _reached(line: str, step: int) -> bool:
    try:
        return json.loads(line)["step"] <= step
    except ValueError:  # A full disk cut the row short.
        return False


def rewind(path: Path, step: int) -> None:
    """Drop the rows past `step`, which a resumed run writes again."""
    if path.exists():
        kept = [line for line in path.read_text().splitlines() if _reached(line, step)]
        with atomic(path) as scratch:
            scratch.write_text("".join(f"{line}\n" for line in kept))
