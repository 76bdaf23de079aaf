"""`edgekit detect`"""

from typing import Annotated, Any

from typer import Option

from edgekit.cli import batches, options


@options.shared(*options.ALL)
def detect(
    inputs: batches.Inputs,
    output: batches.Output = "edges",
    detector: options.Name = options.Name.nbed,
    format: Annotated[
        str | None,
        Option(
            help="png, png16, tif, tif16, tif32, npy or svg; for videos also mp4, mov, mkv, webm "
            "or avi. [default: by the output's name, or else by the input]"
        ),
    ] = None,
    invert: Annotated[bool, Option("--invert", help="Dark lines on white.")] = False,
    threshold: Annotated[
        float | None, Option(help="Keep what reaches this, at full strength.")
    ] = None,
    overlay: Annotated[bool, Option("--overlay", help="Draw the edges over the photo.")] = False,
    steady: Annotated[bool, Option("--steady", help="Calm a video's flicker.")] = False,
    skip_existing: batches.SkipExisting = False,
    overwrite: batches.Overwrite = False,
    **settings: Any,
) -> None:
    """Write the edge maps of images, stacks, videos and folders."""
    from edgekit.batch.render import Style

    batches.run(
        inputs,
        output,
        Style(format, invert, threshold, overlay),
        detector,
        settings,
        skip_existing=skip_existing,
        overwrite=overwrite,
        steady=steady,
    )
