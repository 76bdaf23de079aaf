"""`edgekit train`"""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import edgekit
from edgekit.cli import options
from edgekit.cli.console import printable
from edgekit.system import launcher
from edgekit.training.recipes import PRESETS


@options.shared("device")
def train(
    data: Annotated[
        Path | None, Argument(help="A dataset's root, a list file or a folder of images.")
    ] = None,
    labels: Annotated[Path | None, Argument(help="The labels for a folder of images.")] = None,
    output: Annotated[
        Path, Option("--output", "-o", help="The run's folder. Repeat the command to resume it.")
    ] = Path("runs/edgekit"),
    preset: Annotated[str, Option(help=f"One of {', '.join(PRESETS)}.")] = "finetune",
    weights: Annotated[str | None, Option(help="Start from fast, accurate or a file.")] = None,
    config: Annotated[
        str | None, Option(help="Start this architecture afresh, such as paper-unet.")
    ] = None,
    split: Annotated[
        str | None,
        Option(help="The split of a dataset's root, such as train+val. [default: train]"),
    ] = None,
    label_kind: Annotated[
        str | None,
        Option(help="lines, or filled regions whose outlines count. [default: by their shapes]"),
    ] = None,
    full_labels: Annotated[
        Path | None, Option(help="Labels of every edge, which detail=1 learns from.")
    ] = None,
    validation: Annotated[
        Path | None, Option(help="A dataset's root or a list file to score.")
    ] = None,
    teacher: Annotated[str | None, Option(help="Weights to distil from.")] = None,
    teacher_scales: Annotated[
        str | None, Option(help="Sizes whose maps the teacher averages, such as 1,1.5.")
    ] = None,
    unlabelled: Annotated[Path | None, Option(help="Photos for the teacher to label.")] = None,
    steps: Annotated[
        int | None, Option(help="The budget in steps. [default: the preset's]")
    ] = None,
    minutes: Annotated[float | None, Option(help="The budget in minutes.")] = None,
    batch: Annotated[int | None, Option(help="Windows a step, over all processes.")] = None,
    rate: Annotated[float | None, Option(help="The peak learning rate.")] = None,
    dropout: Annotated[
        float | None, Option(help="The share of a frozen backbone's channels to drop.")
    ] = None,
    details: Annotated[
        bool | None, Option(help="Learn three levels of detail. [default: the preset's]")
    ] = None,
    views: Annotated[
        int | None, Option(help="Run a frozen backbone once, on this many copies of each image.")
    ] = None,
    added_blocks: Annotated[
        str | None, Option(help="Blocks to add to each of the three stages, such as 0,1,2.")
    ] = None,
    label_offset: Annotated[
        float | None, Option(help="0.5 if labels mark the pixel before a step.")
    ] = None,
    seed: int | None = None,
    mixed_precision: Annotated[
        bool | None, Option(help="bfloat16. [default: on GPUs that have it]")
    ] = None,
    workers: Annotated[int | None, Option(help="Processes that prepare batches.")] = None,
    **settings: Any,
) -> None:
    """Fine-tune or train a detector. Also runs under torchrun."""
    arguments = {
        name: value for name, value in locals().items() if name not in ("data", "settings")
    }
    path = edgekit.train(data, **options.given(arguments | settings))
    if launcher.place().rank == 0:
        print(f"Wrote {printable(path)}")
