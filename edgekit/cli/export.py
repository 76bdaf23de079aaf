"""`edgekit export`"""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import edgekit
from edgekit.cli import options
from edgekit.cli.console import printable


@options.shared("normalization")
def export(
    weights: Annotated[str, Option(help="fast, accurate or a file.")] = "fast",
    output: Annotated[Path, Option("--output", "-o")] = Path("model.onnx"),
    **settings: Any,
) -> None:
    """Write NBED as ONNX, with free batch, height and width."""
    edgekit.export(weights, output, **settings)
    print(f"Wrote {printable(output)}")
