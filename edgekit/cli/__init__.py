"""The `edgekit` command. Each command imports torch only once it runs, so help is quick."""

import logging
import sys
import warnings

import typer

from edgekit.cli import demo, detect, evaluate, export, info, segment, stages, train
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
app.command()(segment.segment)
app.command()(stages.stages)
app.command("eval")(evaluate.evaluate)
app.command()(train.train)
app.command()(export.export)
app.command()(info.info)


def main() -> None:
    # A bad file gets one line of edgekit's, and none from the libraries that tried to read it.
    warnings.filterwarnings("ignore", module=r"PIL\.")
    for library in ("tifffile", "imagecodecs"):
        logging.getLogger(library).setLevel(logging.CRITICAL)
    try:
        app(prog_name="edgekit")
    except MISTAKES as error:
        complain(error)
        sys.exit(1)
