"""From a preset and a command's options to a checked `Recipe`."""

import json
import os
from dataclasses import asdict, fields, is_dataclass, replace
from typing import Any, Literal, get_args, get_origin, get_type_hints

from edgekit.inference.sizes import check_scales
from edgekit.network import store
from edgekit.network.config import CONFIGS, Config
from edgekit.system.errors import InputError, InputTypeError, refuse
from edgekit.training.recipes import PRESETS, Recipe

#: A run follows the first of these that its recipe sets.
_BUDGETS = ("minutes", "steps", "passes")
#: The pretrained encoder of each ablation that cannot take its preset's.
_ENCODERS = {"paper-vgg16": "vgg16.tv_in1k", "paper-location": None}


def _rebuilt(kind: Any, value: Any) -> Any:
    """Undo `asdict` and JSON for a value of the type `kind`."""
    members = (kind, *get_args(kind))
    if isinstance(value, list | tuple):
        inner = next((member for member in members if is_dataclass(member)), None)
        return tuple(_rebuilt(inner, item) for item in value)
    for member in members:
        if isinstance(value, dict) and isinstance(member, type) and is_dataclass(member):
            hints = get_type_hints(member)
            return member(**{name: _rebuilt(hints[name], item) for name, item in value.items()})
    return value


def recipe_from(stored: dict[str, Any]) -> Recipe:
    """A stored recipe. Fields that were added since take their defaults, which change nothing."""
    return _rebuilt(Recipe, stored)


def _plain(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    raise InputTypeError(f"expected numbers and names in a recipe, got {value!r}")


def _storable(recipe: Recipe) -> Recipe:
    """Without paths and numpy's numbers, which a checkpoint could hold but not give back."""
    return recipe_from(json.loads(json.dumps(asdict(recipe), default=_plain)))


def _check(recipe: Recipe) -> None:
    if recipe.config not in (*CONFIGS, "pblite"):
        raise InputError(f"expected a config in {list(CONFIGS)}, got {recipe.config!r}")
    for name, kind in get_type_hints(Recipe).items():
        value = getattr(recipe, name)
        if get_origin(kind) is Literal and value not in get_args(kind):
            raise InputError(f"expected {name} to be one of {list(get_args(kind))}, got {value!r}")
    for name in (*_BUDGETS, "batch", "rate"):
        value = getattr(recipe, name)
        if value is not None and not value > 0:
            raise InputError(f"expected a positive {name}, got {value}")
    if not any(getattr(recipe, name) for name in _BUDGETS):
        raise InputError("expected a budget of minutes, steps or passes, got none")
    if recipe.seed < 0:
        raise InputError(f"expected a seed of 0 or more, got {recipe.seed}")
    if not 0 <= recipe.dropout < 1:
        raise InputError(f"expected a dropout from 0 to below 1, got {recipe.dropout}")
    if not 0 <= recipe.teacher_share <= 1:
        raise InputError(f"expected a teacher_share from 0 to 1, got {recipe.teacher_share}")
    if recipe.views < 0:
        raise InputError(f"expected 0 or more views, got {recipe.views}")
    if len(recipe.added_blocks) != 3 or min(recipe.added_blocks) < 0:
        raise InputError(f"expected added_blocks for three stages, got {recipe.added_blocks}")
    check_scales(recipe.teacher_scales)


def _implied(recipe: Recipe, options: dict[str, Any]) -> dict[str, Any]:
    """The preset's fields that must give way for the options to have their effect."""
    implied: dict[str, Any] = {}
    if "weights" in options:
        implied["pretrained"] = None
    elif "config" in options:
        implied["weights"] = None
        if recipe.pretrained:
            implied["pretrained"] = _ENCODERS.get(options["config"], recipe.pretrained)
    for rank, name in enumerate(_BUDGETS):
        if name in options:
            implied |= dict.fromkeys(_BUDGETS[:rank])
    return implied


def make_recipe(preset: str | Recipe, options: dict[str, Any]) -> Recipe:
    if isinstance(preset, str) and preset not in PRESETS:
        raise InputError(f"expected a preset in {list(PRESETS)}, got {preset!r}")
    if unknown := options.keys() - {field.name for field in fields(Recipe)}:
        raise InputTypeError(f"train has no option {min(unknown)!r}")
    recipe = PRESETS[preset] if isinstance(preset, str) else preset
    recipe = _storable(replace(recipe, **(_implied(recipe, options) | options)))
    _check(recipe)
    return recipe


def _architecture(recipe: Recipe) -> Config | None:
    if recipe.config == "pblite":
        return None
    return store.load(recipe.weights).config if recipe.weights else CONFIGS[recipe.config]


def _has_backbone(recipe: Recipe) -> bool:
    config = _architecture(recipe)
    return bool(config and config.backbone)


def _has_stages(recipe: Recipe) -> bool:
    config = _architecture(recipe)
    return bool(config and config.encoder in ("bilateral", "semantic"))


def _takes_pretrained(recipe: Recipe) -> bool:
    config = None if recipe.weights else _architecture(recipe)
    return bool(config and config.encoder != "location" and not config.backbone)


def refuse_idle_options(
    recipe: Recipe, options: dict[str, Any], *, labelled: bool, taught: bool
) -> None:
    """Refuse each option that would have no effect on this run."""
    needs = {
        "dropout": (
            "a network with a frozen backbone, such as accurate",
            lambda: recipe.dropout == 0 or _has_backbone(recipe),
        ),
        "views": (
            "a network with a frozen backbone",
            lambda: not recipe.views or _has_backbone(recipe),
        ),
        "config": (
            "a fresh start, but weights bring their own architecture",
            lambda: "weights" not in options or recipe.config == "pblite",
        ),
        "pretrained": (
            "a semantic encoder that starts afresh",
            lambda: not recipe.pretrained or _takes_pretrained(recipe),
        ),
        "details": ("NBED", lambda: not recipe.details or recipe.config != "pblite"),
        "added_blocks": (
            "NBED's own semantic encoder",
            lambda: not any(recipe.added_blocks) or _has_stages(recipe),
        ),
        "balance": ("the balanced loss", lambda: recipe.loss == "balanced"),
        "steps": ("to be the only budget", lambda: not recipe.minutes),
        "passes": ("to be the only budget", lambda: not (recipe.minutes or recipe.steps)),
        "label_offset": ("labelled images", lambda: labelled),
        "teacher_scales": ("a teacher", lambda: taught),
        "teacher_share": ("a teacher and labelled images", lambda: taught and labelled),
    }
    # A run cannot pass over these, so they are checked even where the preset sets them.
    checked = {*options, "views", "details", "added_blocks"}
    refuse(
        [
            f"{name} cannot apply here: it needs {need}"
            for name, (need, is_met) in needs.items()
            if name in checked and not is_met()
        ]
    )
