"""`edgekit eval`"""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import edgekit
from edgekit.cli import options
from edgekit.cli.console import printable
from edgekit.system.errors import InputError


@options.shared(*options.ALL)
def evaluate(
    predictions: Annotated[
        Path, Argument(help="A folder of maps; with --detector, images or a dataset.")
    ],
    truth: Annotated[
        Path | None, Argument(help="A folder of labels, a dataset's root or a list file.")
    ] = None,
    nms: Annotated[
        bool | None, Option(help="Run the papers' NMS first. [default: for nbed and sobel only]")
    ] = None,
    tolerance: Annotated[
        float, Option(help="As a share of the diagonal; NYUDv2 uses 0.011.")
    ] = 0.0075,
    thresholds: int = 99,
    split: Annotated[str, Option(help="The split of a dataset's root.")] = "test",
    json: Annotated[bool, Option("--json", help="Print the report as JSON.")] = False,
    per_image: Annotated[bool, Option("--per-image", help="List each image's best score.")] = False,
    output: Annotated[
        Path | None,
        Option("--output", "-o", help="A folder for the JSON, the official files and the plot."),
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
    others = {str(folder): report.read_curve(folder) for folder in compare or []}
    if output and output.exists() and not output.is_dir():
        raise InputError(f"{output} is a file; expected a folder for the report")
    score = edgekit.evaluate(
        predictions,
        truth,
        nms=(detector in ("nbed", "sobel") and not settings["thin"]) if nms is None else nms,
        tolerance=tolerance,
        thresholds=thresholds,
        detector=options.make_detector(detector, settings) if detector else None,
        split=split,
        progress=True,
    )
    if json:
        print(report.as_json(score))
    else:
        print("\n".join(printable(line) for line in report.as_table(score, per_image)))
    if output:
        from edgekit.scoring.plot import save_plot

        report.write_files(score, output)
        curves = {str(output): score.curve, **others}
        short = {Path(name).resolve().name: curve for name, curve in curves.items()}
        named = short if len(short) == len(curves) else curves
        save_plot(
            {printable(name): curve for name, curve in named.items()}, output / "pr_curve.png"
        )
