"""`edgekit demo`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import edgekit
from edgekit.cli.console import printable


def demo(
    image: Annotated[Path | None, Argument(help="[default: a photo of Grace Hopper]")] = None,
    output: Annotated[Path, Option("--output", "-o")] = Path("edgekit-demo.png"),
) -> None:
    """Draw every detector's map of a photo, side by side."""
    from edgekit.cli.sheets import demo_photo, save_sheet
    from edgekit.io.images import read_image
    from edgekit.system.files import protect

    image = image or demo_photo()
    protect([image], [output])
    photo = read_image(image)
    maps = {
        "NBED": edgekit.nbed(photo),
        "pb-lite": edgekit.pblite(photo),
        "classic pb-lite": edgekit.pblite(photo, recipe="classic"),
        "Canny": edgekit.canny(photo),
        "Sobel": edgekit.sobel(photo),
    }
    save_sheet({"photo": photo, **maps}, output, columns=3)
    print(f"Wrote {printable(output)}")
