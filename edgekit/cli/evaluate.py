"""`edgekit eval`"""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import edgekit
from edgekit.cli import options
from edgekit.cli.console import printable
from edgekit.system.errors import InputError


def _subset(text: str | None) -> str | list[str] | None:
    if text and "," in text and not Path(text).is_file():
        return [name.strip() for name in text.split(",") if name.strip()]
    return text


@options.shared(*options.ALL)
def evaluate(
    predictions: Annotated[
        Path, Argument(help="A folder of maps; with --detector, images or a dataset.")
    ],
    truth: Annotated[
        Path | None, Argument(help="A folder of labels, a dataset's root or a list file.")
    ] = None,
    regions: Annotated[
        bool, Option("--regions", help="Score the maps' closed regions against filled labels.")
    ] = False,
    nms: Annotated[
        bool | None, Option(help="Run the papers' NMS first. [default: for nbed and sobel only]")
    ] = None,
    tolerance: Annotated[
        float | None,
        Option(help="As a share of the diagonal; NYUDv2 uses 0.011. [default: 0.0075]"),
    ] = None,
    thresholds: int = 99,
    labels: Annotated[
        str | None,
        Option(help="lines, or filled regions whose outlines count. [default: by their shapes]"),
    ] = None,
    split: Annotated[
        str | None, Option(help="The split of a dataset's root. [default: test]")
    ] = None,
    subset: Annotated[
        str | None,
        Option(help="Score only these: names with commas, a pattern with *, or a .txt of names."),
    ] = None,
    json: Annotated[bool, Option("--json", help="Print the report as JSON.")] = False,
    per_image: Annotated[bool, Option("--per-image", help="List each image's best score.")] = False,
    output: Annotated[
        Path | None,
        Option("--output", "-o", help="A folder for the figures, the plot and the worst images."),
    ] = None,
    compare: Annotated[
        list[Path] | None,
        Option(help="Another report's folder, to plot beside this one. Repeatable."),
    ] = None,
    detector: Annotated[options.Name | None, Option(help="Run this detector and score it.")] = None,
    **settings: Any,
) -> None:
    """Score edge maps, or a detector, as the BSDS benchmark does."""
    from edgekit.scoring import report

    if not detector and (strays := options.given(settings)):
        raise InputError(f"{options.flag(next(iter(strays)))} needs --detector")
    if compare and not output:
        raise InputError("--compare needs --output, the folder for the plot")
    of_lines = options.given(
        {"nms": nms, "tolerance": tolerance, "labels": labels, "compare": compare or None}
    )
    if regions and of_lines:
        raise InputError(f"--regions has no option {options.flag(next(iter(of_lines)))}")
    shared: dict[str, Any] = {
        "thresholds": thresholds,
        "detector": options.make_detector(detector, settings) if detector else None,
        "split": split,
        "subset": _subset(subset),
        "output": output,
        "progress": True,
    }
    if regions:
        figures = edgekit.evaluate_regions(predictions, truth, **shared)
        text = figures.as_json()
        table = figures.as_table(per_image)
    else:
        of_lines.setdefault("nms", detector in ("nbed", "sobel") and not settings["thin"])
        score = edgekit.evaluate(predictions, truth, **of_lines, **shared)
        text = report.as_json(score)
        table = report.as_table(score, per_image)
    print(text if json else "\n".join(printable(line) for line in table))
