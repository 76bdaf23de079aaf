"""`edgekit stages`"""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import edgekit
from edgekit.cli import options
from edgekit.cli.console import printable


@options.shared(*options.CLASSIC, "device")
def stages(
    image: Path,
    output: Annotated[Path, Option("--output", "-o")] = Path("edgekit-stages.png"),
    **settings: Any,
) -> None:
    """Draw each step of classic pb-lite on one sheet."""
    given = options.given(settings)
    from edgekit.cli.sheets import save_sheet, stage_panels
    from edgekit.io.images import read_image
    from edgekit.system.files import protect

    protect([image], [output])
    photo = read_image(image)
    save_sheet({"photo": photo, **stage_panels(edgekit.pblite_stages(photo, **given))}, output, 4)
    print(f"Wrote {printable(output)}")
