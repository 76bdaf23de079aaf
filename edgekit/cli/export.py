"""`edgekit export`"""

import os
import re
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import edgekit
from edgekit.cli import options
from edgekit.cli.console import printable
from edgekit.system.errors import InputError

_OUTPUT = Path("model.onnx")


def _size(text: str) -> tuple[int, int]:
    sides = re.fullmatch(r"(\d{1,9})(?:[xX×,](\d{1,9}))?", text)
    if not sides:
        raise InputError(f"expected --size as a width and a height, such as 640x480, got {text!r}")
    return int(sides[1]), int(sides[2] or sides[1])


@options.shared("detail", "normalization")
def export(
    weights: Annotated[str, Option(help="fast, accurate, best or a file.")] = "fast",
    output: Annotated[Path | None, Option("--output", "-o", help=f"[default: {_OUTPUT}]")] = None,
    size: Annotated[
        str | None,
        Option(
            metavar="WIDTHxHEIGHT",
            help="A fixed shape, for best and OpenCV 4. [default: free batch, height and width]",
        ),
    ] = None,
    **settings: Any,
) -> None:
    """Write NBED as ONNX."""
    from edgekit.network.onnx_export import is_export

    if output is None and os.path.lexists(_OUTPUT) and not is_export(_OUTPUT):
        raise InputError(
            f"{_OUTPUT} exists, and may be another model; name it with -o to replace it"
        )
    output = output or _OUTPUT
    fixed = None if size is None else _size(size)
    edgekit.export(weights, output, size=fixed, **options.given(settings))
    print(f"Wrote {printable(output)}")
