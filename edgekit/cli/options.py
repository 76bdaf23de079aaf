"""The detector options that several commands share. They have the Python functions' names."""

import inspect
from collections.abc import Callable
from enum import StrEnum
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from typer import Option

import edgekit
from edgekit.system.errors import InputError

if TYPE_CHECKING:
    from edgekit.io.pictures import Reading

Command = Callable[..., None]


class Name(StrEnum):
    nbed = "nbed"
    pblite = "pblite"
    canny = "canny"
    sobel = "sobel"


class _Spec(NamedTuple):
    kind: Any
    help: str


_OPTIONS = {
    "weights": _Spec(str, "nbed: fast (default), accurate, best or a file. pblite: a file."),
    "detail": _Spec(float, "nbed: from 0, the main outlines, to 1, every edge. [default: 0.5]"),
    "thin": _Spec(bool, "nbed: make lines one pixel wide."),
    "line_width": _Spec(float, "nbed: draw lines this many pixels wide."),
    "resolution": _Spec(int, "nbed, pblite: look at a copy whose short side has this many pixels."),
    "scales": _Spec(str, "nbed, pblite: sizes to average, such as 1,1.5, or pyramid."),
    "precision": _Spec(str, "nbed: auto (default), float32, bfloat16, float16 or int8."),
    "normalization": _Spec(str, "Official checkpoints: imagenet (default), unit or signed."),
    "recipe": _Spec(str, "pblite: learned (default) or classic."),
    "bins": _Spec(int, "classic: brightness bins. [default: 32]"),
    "textons": _Spec(int, "classic: textons. [default: 64]"),
    "radii": _Spec(str, "classic: the discs' radii. [default: 5,10,20]"),
    "orientations": _Spec(int, "classic: orientations. [default: 8]"),
    "colors": _Spec(int, "classic: add the gradient of this many colour clusters."),
    "separate_rgb": _Spec(bool, "classic: add the gradients of R, G and B."),
    "value_range": _Spec(str, "The values that are black and white, such as 0,4095."),
    "bands": _Spec(str, "One or three bands to look at, counted from 0, such as 3,2,1."),
    "device": _Spec(str, "cpu, cuda, cuda:1, mps... [default: the best present]"),
}
ALL = tuple(_OPTIONS)
#: The options that say how a file's values become pixels.
READING = ("value_range", "bands")
CLASSIC = ("bins", "textons", "radii", "orientations", "colors", "separate_rgb")
_ACCEPTED = {
    Name.nbed: (
        *("weights", "detail", "thin", "line_width"),
        *("resolution", "scales", "precision", "normalization"),
    ),
    Name.pblite: ("weights", "recipe", "resolution", "scales", *CLASSIC),
}
#: The options that are lists with commas, and the type of their items.
_LISTS = {
    "scales": float,
    "teacher_scales": float,
    "added_blocks": int,
    "radii": int,
    "value_range": float,
    "bands": int,
}


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def shared(*names: str) -> Callable[[Command], Command]:
    """Give a command these options, which it receives in its `**` parameter."""

    def parameter(name: str) -> inspect.Parameter:
        spec = _OPTIONS[name]
        annotation: Any = Annotated[spec.kind | None, Option(flag(name), help=spec.help)]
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
    for name, kind in _LISTS.items():
        if name in values and (name, values[name]) != ("scales", "pyramid"):
            try:
                values[name] = tuple(kind(part) for part in values[name].split(","))
            except ValueError:
                raise InputError(
                    f"expected {flag(name)} as numbers with commas, got {values[name]!r}"
                ) from None
    return values


def reading(values: dict[str, Any]) -> "Reading":
    from edgekit.io.pictures import Reading

    return Reading(**given({name: values.get(name) for name in READING}))


def make_detector(name: Name, values: dict[str, Any]) -> Callable[[Any], Any]:
    """The detector with its options bound. A mistake in them stops here, before any work."""
    import numpy as np

    from edgekit.inference import graphs
    from edgekit.io.pictures import Picture

    values = given(values)
    if strays := sorted(values.keys() - {"device", *READING, *_ACCEPTED.get(name, ())}):
        raise InputError(f"{name} has no option {flag(strays[0])}")
    detector = partial(getattr(edgekit, name), **values)
    detector(Picture(np.zeros((1, 1, 3), np.uint8)))
    # The command owns its process, so no other thread's work can disturb a capture.
    graphs.allow_capture()
    return detector
