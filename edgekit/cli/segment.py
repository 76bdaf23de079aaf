"""`edgekit segment`"""

from typing import Annotated, Any

from typer import Option

from edgekit.cli import batches, options


@options.shared(*options.ALL)
def segment(
    inputs: batches.Inputs,
    output: batches.Output = "regions",
    detector: options.Name = options.Name.nbed,
    threshold: Annotated[
        float | None, Option(help="The least strength of a boundary. [default: 0.3]")
    ] = None,
    count: Annotated[
        int | None, Option(help="In place of a threshold, how many regions to make.")
    ] = None,
    min_size: Annotated[int, Option(help="A region of fewer pixels joins a neighbour.")] = 1,
    format: Annotated[
        str | None,
        Option(help="png, tif or npy. [default: by the output's name, or else by the input]"),
    ] = None,
    overlay: Annotated[
        bool, Option("--overlay", help="Colour the regions on the photo, in place of labels.")
    ] = False,
    skip_existing: batches.SkipExisting = False,
    overwrite: batches.Overwrite = False,
    **settings: Any,
) -> None:
    """Write closed regions as labels, with a CSV of their areas, centres and boxes."""
    from edgekit.batch.segments import Segments

    batches.run(
        inputs,
        output,
        Segments(threshold, count, min_size, format, overlay),
        detector,
        settings,
        skip_existing=skip_existing,
        overwrite=overwrite,
    )
