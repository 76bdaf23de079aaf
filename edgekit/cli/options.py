"""The detector options that several commands share. They have the Python functions' names."""

import inspect
from collections.abc import Callable
from enum import StrEnum
from functools import partial
from typing import Annotated, Any

from typer import Option

import edgekit
from edgekit.system.errors import InputError

Command = Callable[..., None]


class Name(StrEnum):
    nbed = "nbed"
    pblite = "pblite"
    canny = "canny"
    sobel = "sobel"


_OPTIONS: dict[str, tuple[Any, str]] = {
    "weights": (str, "nbed: fast (default), accurate or a file. pblite: a file."),
    "thin": (bool, "nbed: make lines one pixel wide."),
    "scales": (str, "nbed: sizes to average, such as 1,1.5."),
    "precision": (str, "nbed: auto (default), float32, bfloat16 or float16."),
    "normalization": (str, "Official checkpoints: imagenet (default), unit or signed."),
    "recipe": (str, "pblite: learned (default) or classic."),
    "bins": (int, "classic: brightness bins. [default: 32]"),
    "textons": (int, "classic: textons. [default: 64]"),
    "radii": (str, "classic: the discs' radii. [default: 5,10,20]"),
    "orientations": (int, "classic: orientations. [default: 8]"),
    "colors": (int, "classic: add the gradient of this many colour clusters."),
    "separate_rgb": (bool, "classic: add the gradients of R, G and B."),
    "device": (str, "cpu, cuda, cuda:1, mps... [default: the best present]"),
}
ALL = tuple(_OPTIONS)
CLASSIC = ("bins", "textons", "radii", "orientations", "colors", "separate_rgb")
_ACCEPTED = {
    Name.nbed: ("weights", "thin", "scales", "precision", "normalization"),
    Name.pblite: ("weights", "recipe", *CLASSIC),
}


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def shared(*names: str) -> Callable[[Command], Command]:
    """Give a command these options, which it receives in its `**` parameter."""

    def parameter(name: str) -> inspect.Parameter:
        kind, text = _OPTIONS[name]
        annotation: Any = Annotated[kind | None, Option(flag(name), help=text)]
        return inspect.Parameter(
            name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
        )

    def decorate(command: Any) -> Command:
        *own, _ = inspect.signature(command).parameters.values()
        command.__signature__ = inspect.Signature([*own, *map(parameter, names)])
        return command

    return decorate


def given(values: dict[str, Any]) -> dict[str, Any]:
    """The options that the user set, as Python takes them."""
    values = {name: value for name, value in values.items() if value is not None}
    for name, kind in (("scales", float), ("teacher_scales", float), ("radii", int)):
        if name in values:
            try:
                values[name] = tuple(kind(part) for part in values[name].split(","))
            except ValueError:
                raise InputError(
                    f"expected {flag(name)} as numbers with commas, got {values[name]!r}"
                ) from None
    return values


def make_detector(name: Name, values: dict[str, Any]) -> Callable[[Any], Any]:
    """The detector with its options bound. A mistake in them stops here, before any work."""
    import numpy as np

    values = given(values)
    if strays := sorted(values.keys() - {"device", *_ACCEPTED.get(name, ())}):
        raise InputError(f"{name} has no option {flag(strays[0])}")
    detector = partial(getattr(edgekit, name), **values)
    detector(np.zeros((1, 1), np.uint8))
    return detector
