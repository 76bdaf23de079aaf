"""`edgekit.train`: from a dataset and a preset to a weight file."""

import errno
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

import torch

from edgekit.io.labels import LabelKind
from edgekit.network import store
from edgekit.network.model import NBED
from edgekit.system import launcher
from edgekit.system.devices import DeviceLike, choose_device
from edgekit.system.errors import InputError
from edgekit.system.files import PathLike, digest
from edgekit.system.threads import fork_safe
from edgekit.training.checkpoint import CHECKPOINT, Checkpoint, Origin, load_checkpoint
from edgekit.training.data import Example, Windows
from edgekit.training.loop import Run
from edgekit.training.models import save_model, starting_model, validation_ods
from edgekit.training.ranks import join_ranks
from edgekit.training.recipes import Recipe
from edgekit.training.resuming import check_same_run, differences
from edgekit.training.settings import make_recipe, refuse_idle_options
from edgekit.training.sources import find_sources
from edgekit.training.teaching import teach
from edgekit.training.views import ViewWindows

_GPU_WORKERS = 8
#: A region's outline is marked on the pixel before the step.
_OUTLINE_OFFSET = 0.5


def _say(message: str) -> None:
    if launcher.place().rank == 0:
        print(message, file=sys.stderr)


@contextmanager
def _explaining_a_full_disk(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise OSError(
            error.errno,
            f"cannot write to {folder}: {error.strerror}. "
            "Make room and repeat the command; the run goes on from its last checkpoint",
        ) from error


def _check_stored_maps(folder: Path, examples: list[Example]) -> None:
    """A teacher that has changed cannot stand in for maps that its earlier self made."""
    images = {digest(example.image) for example in examples}
    if len(list(folder.glob("*.npy"))) < len(images):
        raise InputError(
            f"{folder} lacks some of this run's maps, and its teacher has changed since it made "
            "them; restore that folder, or choose another output folder"
        )


def _announce_resuming(saved: Checkpoint, asked: Recipe) -> None:
    kept = differences(saved.recipe, asked)
    note = f", with its own {', '.join(kept)} in place of the preset's" if kept else ""
    _say(f"Resuming the run at step {saved.step}{note}")


@fork_safe()
def train(
    data: PathLike | None,
    labels: PathLike | None = None,
    *,
    output: PathLike,
    preset: str | Recipe = "finetune",
    split: str | None = None,
    label_kind: LabelKind | None = None,
    full_labels: PathLike | None = None,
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
        preset: The name of a recipe in `edgekit.training.recipes.PRESETS`, or a `Recipe`.
        split: The split of `data` to train on, such as `train+val`. Defaults to `train`, or to
            all of a dataset that has no splits.
        label_kind: Whether the labels are `lines` or filled `regions`, whose outlines are then
            learned. By default their shapes decide.
        full_labels: A folder with labels of every edge, which `detail=1` learns from.
        validation: A dataset to score during the run: a root (its `val` split) or a list file.
        teacher: Weights whose maps are learned as well.
        unlabelled: A folder of photos for the teacher to label.
        device: Defaults to the best one present; under `torchrun`, to the rank's GPU.
        mixed_precision: Whether to compute in bfloat16. Defaults to yes on GPUs that have it.
        workers: Processes that prepare batches. Defaults to 8 beside a GPU, and to none on a CPU.
        **changes: Fields of the `Recipe` to change, such as `minutes=10` or `weights="accurate"`.
            One that can have no effect on the run is refused.
    """
    folder = Path(output)
    weights = folder / "weights.safetensors"
    checkpoint = folder / CHECKPOINT
    options = {name: value for name, value in changes.items() if value is not None}
    recipe = make_recipe(preset, options)

    where = choose_device(device)
    on_gpu = where.type == "cuda"
    if mixed_precision is None:
        mixed_precision = on_gpu and torch.cuda.is_bf16_supported(including_emulation=False)
    if workers is None:
        workers = _GPU_WORKERS if on_gpu else 0
    if workers < 0:
        raise InputError(f"expected 0 or more workers, got {workers}")

    saved = load_checkpoint(checkpoint) if checkpoint.exists() else None
    if not saved:
        if weights.exists():
            raise InputError(f"{weights} is from another run; choose another output folder")
        refuse_idle_options(recipe, options, labelled=bool(data), taught=bool(teacher))
        if full_labels and not recipe.details:
            raise InputError("full_labels cannot apply here: they need a recipe with details")
        if recipe.details and not (full_labels or teacher):
            raise InputError("a recipe with details needs full_labels or a teacher")
    if unlabelled and not teacher:
        raise InputError("unlabelled photos need a teacher, such as 'accurate'")

    sources = find_sources(
        data,
        labels,
        split=split,
        label_kind=label_kind,
        full_labels=full_labels,
        unlabelled=unlabelled,
        validation=validation,
    )
    examples = sources.examples
    if sources.label_kind == "regions":
        _say("The labels are filled regions, so their outlines are learned")
        if "label_offset" not in options:
            recipe = replace(recipe, label_offset=_OUTLINE_OFFSET)
    origin = Origin(
        data=digest(*(file for example in examples for file in example.files)),
        teacher=digest(store.locate(teacher)) if teacher else None,
        teacher_name=str(teacher) if teacher in store.SHIPPED_NAMES else "",
        preset=preset if isinstance(preset, str) else "",
        options=tuple(options),
        label_kind=sources.label_kind,
    )
    if saved:
        check_same_run(checkpoint, saved, recipe, origin, options)
        if saved.origin.teacher != origin.teacher:
            _check_stored_maps(folder / f"teacher/{saved.origin.teacher}", examples)
        _announce_resuming(saved, recipe)
        recipe = saved.recipe
        origin = replace(origin, teacher=saved.origin.teacher)

    with join_ranks(where) as ranks, _explaining_a_full_disk(folder):
        if recipe.batch % ranks.count:
            raise InputError(
                f"a batch of {recipe.batch} does not divide among {ranks.count} processes"
            )
        if teacher:
            maps = folder / f"teacher/{origin.teacher}"
            teach(examples, teacher, recipe.teacher_scales, maps, ranks, recipe.details)
        if recipe.views:
            windows: Windows = ViewWindows(examples, recipe, folder / "features")
        else:
            windows = Windows(examples, recipe)
        model = saved.blank_model() if saved else starting_model(windows)
        if isinstance(windows, ViewWindows) and isinstance(model, NBED):
            windows.look(model, ranks)
        run = Run(model, windows, origin, folder, ranks, mixed_precision)
        if saved:
            run.resume(saved)
        validate = partial(
            validation_ods, run.model, sources.held_out, sources.held_out_kind, where
        )
        run.finish(validate if sources.held_out else None, workers)
        if ranks.first:
            card = {"recipe": asdict(recipe), "steps": run.step, "images": len(examples)}
            save_model(run.model, weights, training=card)
    return weights
