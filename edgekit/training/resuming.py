"""Whether a command is the one that began a stored run.

Presets and shipped weights change between releases, so a run goes on with the recipe and the
teacher's maps that it stored. What is compared is what the command itself says.
"""

from dataclasses import fields
from pathlib import Path
from typing import Any

from edgekit.network import store
from edgekit.system.errors import InputError
from edgekit.system.files import digest
from edgekit.training.checkpoint import Checkpoint, Origin
from edgekit.training.recipes import PRESETS, Recipe
from edgekit.training.settings import make_recipe


def differences(first: Recipe, second: Recipe) -> list[str]:
    names = [field.name for field in fields(Recipe)]
    return [name for name in names if getattr(first, name) != getattr(second, name)]


def _same_preset(saved: Checkpoint, preset: str, asked: Recipe, options: dict[str, Any]) -> bool:
    if saved.recipe == asked:
        return True
    if saved.origin.preset is not None:
        return saved.origin.preset == preset
    # With no stored name, a preset is known by what it starts from, unless another fits exactly.
    start = {"config", "weights"} - options.keys()
    if not start.isdisjoint(differences(saved.recipe, asked)):
        return False
    return all(make_recipe(name, options) != saved.recipe for name in PRESETS)


def _same_teacher(saved: Origin, asked: Origin) -> bool:
    if saved.teacher == asked.teacher:
        return True
    if not (saved.teacher and asked.teacher_name):
        return False
    if saved.teacher_name is not None:
        return saved.teacher_name == asked.teacher_name
    # With no stored name, unknown weights are taken for an earlier release's.
    return all(digest(store.locate(name)) != saved.teacher for name in store.SHIPPED_NAMES)


def check_same_run(
    path: Path, saved: Checkpoint, asked: Recipe, origin: Origin, options: dict[str, Any]
) -> None:
    """Refuse a command that asks for something other than the run in `path`."""
    changed = differences(saved.recipe, asked)
    if origin.preset:  # A `Recipe`, in contrast, spells out every field.
        spelled_out = {*saved.origin.options, *origin.options}
        changed = [name for name in changed if name in spelled_out]
        if not _same_preset(saved, origin.preset, asked, options):
            changed.insert(0, "preset")
    if saved.origin.data != origin.data:
        changed.append("data")
    elif saved.origin.label_kind not in (None, origin.label_kind):
        changed.append("label_kind")
    if not _same_teacher(saved.origin, origin):
        changed.append("teacher")
    if changed:
        raise InputError(
            f"{path} is from a run with other {', '.join(changed)}; "
            "repeat that run's command to resume it, or choose another output folder"
        )
