"""Write `_edgekit.pyi` from the built extension, so that mypy checks the calls into it."""

from pathlib import Path

import _edgekit

STUB = Path(__file__).parents[1] / "_edgekit.pyi"
_HEADER = """\
# Written by tools/write_stub.py from the `binding.cpp` files. Do not edit.
from collections.abc import Callable, Sequence
from typing import Literal, TypeAlias

from numpy import ndarray
from torch import Tensor

_Memory: TypeAlias = Tensor | ndarray | None
_Target: TypeAlias = tuple[str, int, int, int]
"""


def stub() -> str:
    constants = []
    functions = []
    for name, value in sorted(vars(_edgekit).items()):
        if name.startswith("_"):
            continue
        if callable(value):
            functions.append(f"def {value.__doc__.strip()}: ...\n")
        else:
            constants.append(f"{name}: {type(value).__name__}\n")
    return "\n".join([_HEADER, "".join(constants), "".join(functions)])


if __name__ == "__main__":
    STUB.write_text(stub())
