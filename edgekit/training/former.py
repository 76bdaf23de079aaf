"""What the names in a command meant in earlier releases, so that repeating it resumes its run."""

from pathlib import Path
from typing import Any

from edgekit.training.checkpoint import load_checkpoint

#: Values that a preset's fields have had.
_PRESETS: dict[str, list[tuple[str, Any]]] = {"accurate": [("dropout", 0.0), ("steps", 2400)]}
#: Digests that the shipped weights have had.
_TEACHERS = {"accurate": ["1ab6da45ddb07e4b2b3fa6b9"], "fast": ["f05501deb38e706f509f4c20"]}


def former_meanings(
    checkpoint: Path, preset: object, teacher: object
) -> tuple[dict[str, Any], str | None]:
    """The preset's former values that this run has, and its teacher's former digest, if any."""
    if not checkpoint.exists():
        return {}, None
    run = load_checkpoint(checkpoint)["identity"]
    values = {name: value for name, value in _PRESETS.get(str(preset), []) if run[name] == value}
    return values, run["teacher"] if run["teacher"] in _TEACHERS.get(str(teacher), []) else None
