"""`edgekit.train`: from a dataset and a preset to a weight file."""

from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

import torch

from edgekit.inference.scales import check_scales
from edgekit.io.datasets import find_pairs
from edgekit.io.kinds import IMAGE_SUFFIXES
from edgekit.network.config import CONFIGS
from edgekit.network.store import locate
from edgekit.system.devices import DeviceLike, choose_device
from edgekit.system.errors import InputError
from edgekit.system.files import PathLike, digest, find_files
from edgekit.system.threads import fork_safe
from edgekit.training.data import Example, Windows, check
from edgekit.training.former import former_meanings
from edgekit.training.loop import CHECKPOINT, Run
from edgekit.training.models import save_model, starting_model, validation_ods
from edgekit.training.ranks import join_ranks
from edgekit.training.recipes import PRESETS, Recipe
from edgekit.training.teaching import teach


def _recipe(preset: str | Recipe, former: dict[str, Any], changes: dict[str, Any]) -> Recipe:
    if isinstance(preset, str) and preset not in PRESETS:
        raise InputError(f"expected a preset in {list(PRESETS)}, got {preset!r}")
    recipe = PRESETS[preset] if isinstance(preset, str) else preset
    changes = former | {name: value for name, value in changes.items() if value is not None}
    if "weights" in changes:
        changes |= {"weights": str(changes["weights"]), "pretrained": None}
    elif "config" in changes:
        encoders = {"paper-vgg16": "vgg16.tv_in1k", "paper-location": None}
        pretrained = recipe.pretrained and encoders.get(changes["config"], recipe.pretrained)
        changes = {"weights": None, "pretrained": pretrained, **changes}
    recipe = replace(recipe, **changes)
    if recipe.config not in (*CONFIGS, "pblite"):
        raise InputError(f"expected a config in {list(CONFIGS)}, got {recipe.config!r}")
    for name in ("minutes", "steps", "batch", "rate"):
        if (value := getattr(recipe, name)) is not None and not value > 0:
            raise InputError(f"expected a positive {name}, got {value}")
    if not 0 <= recipe.dropout < 1:
        raise InputError(f"expected a dropout from 0 to below 1, got {recipe.dropout}")
    check_scales(recipe.teacher_scales)
    return replace(recipe, teacher_scales=tuple(recipe.teacher_scales))


@fork_safe()
def train(
    data: PathLike | None,
    labels: PathLike | None = None,
    *,
    output: PathLike,
    preset: str | Recipe = "finetune",
    split: str = "train",
    validation: PathLike | None = None,
    teacher: PathLike | None = None,
    unlabelled: PathLike | None = None,
    device: DeviceLike = None,
    mixed_precision: bool | None = None,
    workers: int | None = None,
    **changes: Any,
) -> Path:
    """Train a detector, or go on with the run in `output`, and return the weight file's path.

    Args:
        data: A dataset's root, a list file, or a folder of images; None for a teacher alone.
        labels: The folder of labels, if `data` is a folder of images.
        output: The run's folder. It gets `weights.safetensors`, `checkpoint.pt` and `log.jsonl`.
        preset: `finetune`, `fast`, `accurate`, `accurate-finish`, `pblite`, `paper-bsds`,
            `paper-nyud`, `paper-biped`, or a `Recipe`.
        split: The split of `data` to train on, such as `train+val`.
        validation: A dataset to score during the run: a root (its `val` split) or a list file.
        teacher: Weights whose maps are learned as well.
        unlabelled: A folder of photos for the teacher to label.
        device: Defaults to the best one present; under `torchrun`, to the rank's GPU.
        mixed_precision: Whether to compute in bfloat16. Defaults to yes on GPUs that have it.
        workers: Processes that prepare batches. Defaults to 8 beside a GPU, and to none on a CPU.
        **changes: Fields of the `Recipe` to change, such as `minutes=10` or `weights="accurate"`.
    """
    folder, where = Path(output), choose_device(device)
    former_values, former_teacher = former_meanings(folder / CHECKPOINT, preset, teacher)
    recipe = _recipe(preset, former_values, changes)
    weights = folder / "weights.safetensors"
    if weights.exists() and not (folder / CHECKPOINT).exists():
        raise InputError(f"{weights} is from another run; choose another output folder")
    if unlabelled and not teacher:
        raise InputError("unlabelled photos need a teacher, such as 'accurate'")
    examples = [Example(*pair) for pair in find_pairs(data, labels, split)] if data else []
    if unlabelled:
        examples += [Example(path) for path in find_files(Path(unlabelled), IMAGE_SUFFIXES)]
    if not examples:
        raise InputError("there are no images to train on")
    held_out = find_pairs(validation, split="val") if validation else []
    check(examples + [Example(*pair) for pair in held_out])

    on_gpu = where.type == "cuda"
    if mixed_precision is None:
        mixed_precision = on_gpu and torch.cuda.is_bf16_supported(including_emulation=False)
    with join_ranks(where) as ranks:
        if recipe.batch % ranks.count:
            raise InputError(
                f"a batch of {recipe.batch} does not divide among {ranks.count} processes"
            )
        if teacher:
            maps = folder / "teacher" / (former_teacher or digest(locate(teacher)))
            teach(examples, teacher, recipe.teacher_scales, maps, ranks)
        windows = Windows(examples, recipe)
        run = Run(starting_model(windows), windows, folder, ranks, mixed_precision)
        validate = partial(validation_ods, run.model, held_out, where) if held_out else None
        run.finish(validate, 8 * on_gpu if workers is None else workers)
        if ranks.first:
            card = {"recipe": asdict(recipe), "steps": run.step, "images": len(examples)}
            save_model(run.model, weights, training=card)
    return weights
