"""The detector options that several commands share. They have the Python functions' names."""

from collections.abc import Callable
from enum import StrEnum
from functools import partial
from typing import Annotated, Any

from typer import Option

import edgekit


class Name(StrEnum):
    nbed = "nbed"
    pblite = "pblite"
    canny = "canny"
    sobel = "sobel"


Device = Annotated[str | None, Option(help="cpu, cuda, cuda:1, mps... [default: the best present]")]
Weights = Annotated[
    str | None, Option(help="nbed: fast (default), accurate or a file. pblite: a file.")
]
Thin = Annotated[bool, Option("--thin", help="nbed: make lines one pixel wide.")]
Scales = Annotated[str | None, Option(help="nbed: sizes to average, such as 0.5,1,1.5.")]
Precision = Annotated[str | None, Option(help="nbed: auto, float32, bfloat16 or float16.")]
Normalization = Annotated[
    str | None, Option(help="Official checkpoints: imagenet, unit or signed.")
]
Recipe = Annotated[str | None, Option(help="pblite: learned (default) or classic.")]
Bins = Annotated[int | None, Option(help="classic: brightness bins. [default: 32]")]
Textons = Annotated[int | None, Option(help="classic: textons. [default: 64]")]
Radii = Annotated[str | None, Option(help="classic: the discs' radii. [default: 5,10,20]")]
Orientations = Annotated[int | None, Option(help="classic: orientations. [default: 8]")]
Colors = Annotated[
    int | None, Option(help="classic: add the gradient of this many colour clusters.")
]
SeparateRgb = Annotated[
    bool, Option("--separate-rgb", help="classic: add the gradients of R, G and B.")
]

_CLASSIC = {"bins", "textons", "radii", "orientations", "colors", "separate_rgb"}
_TAKES = {
    Name.nbed: {"weights", "thin", "scales", "precision", "normalization"},
    Name.pblite: {"weights", "recipe", *_CLASSIC},
}


def given_options(arguments: dict[str, Any]) -> dict[str, Any]:
    """The detector options among a command's arguments that the user set, as Python takes them."""
    known = {"device"}.union(*_TAKES.values())
    given = {k: v for k, v in arguments.items() if k in known and v is not None and v is not False}
    for name, kind in (("scales", float), ("radii", int)):
        if name in given:
            try:
                given[name] = tuple(kind(part) for part in given[name].split(","))
            except ValueError:
                raise ValueError(
                    f"expected --{name} as numbers with commas, got {given[name]!r}"
                ) from None
    return given


def make_detector(name: Name, arguments: dict[str, Any]) -> Callable[[Any], Any]:
    """The detector with its options bound. A mistake in them stops here, before any work."""
    import numpy as np

    options = given_options(arguments)
    if strays := sorted(options.keys() - _TAKES.get(name, set()) - {"device"}):
        raise ValueError(f"{name} has no option --{strays[0].replace('_', '-')}")
    detector = partial(getattr(edgekit, name), **options)
    detector(np.zeros((1, 1), np.uint8))
    return detector
