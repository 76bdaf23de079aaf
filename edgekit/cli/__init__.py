"""The `edgekit` command. Each command imports torch only once it runs, so help is quick."""

import sys
import warnings

import typer

from edgekit.cli import demo, detect, evaluate, export, info, stages, train
from edgekit.cli.console import complain
from edgekit.system.errors import MISTAKES

app = typer.Typer(
    help="Find the boundaries that a person would draw in an image.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(demo.demo)
app.command()(detect.detect)
app.command()(stages.stages)
app.command("eval")(evaluate.evaluate)
app.command()(train.train)
app.command()(export.export)
app.command()(info.info)


def main() -> None:
    # Pillow warns of images over half its limit, which edgekit is made to handle.
    warnings.filterwarnings("ignore", "Image size .* exceeds limit")
    try:
        app(prog_name="edgekit")
    except MISTAKES as error:
        complain(error)
        sys.exit(1)
