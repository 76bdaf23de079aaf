"""`edgekit stages`"""

from pathlib import Path
from typing import Annotated

from typer import Option

import edgekit
from edgekit.cli import options
from edgekit.cli.console import printable


def stages(
    image: Path,
    output: Annotated[Path, Option("--output", "-o")] = Path("edgekit-stages.png"),
    bins: options.Bins = None,
    textons: options.Textons = None,
    radii: options.Radii = None,
    orientations: options.Orientations = None,
    colors: options.Colors = None,
    separate_rgb: options.SeparateRgb = False,
    device: options.Device = None,
) -> None:
    """Draw each step of classic pb-lite on one sheet."""
    given = options.given_options(locals())
    from edgekit.files import protect
    from edgekit.images import read_image
    from edgekit.pictures import save_sheet, stage_panels

    protect([image], [output])
    photo = read_image(image)
    save_sheet({"photo": photo, **stage_panels(edgekit.pblite_stages(photo, **given))}, output, 4)
    print(f"Wrote {printable(output)}")
