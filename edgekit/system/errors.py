"""Errors that are about what the user gave, as against faults of edgekit's own."""


class InputError(ValueError):
    """A value, an option or a file is not what was expected."""


class InputTypeError(TypeError):
    """An argument is of a type that edgekit does not take."""


#: What the user's input or machine can cause. The command gives each a line, and no traceback.
MISTAKES = (
    InputError,
    InputTypeError,
    OSError,
    FloatingPointError,
    MemoryError,
    ModuleNotFoundError,
)


def refuse(problems: list[str]) -> None:
    """Raise one error that lists the problems, if there are any."""
    if problems:
        more = f"; and {len(problems) - 10} more" if len(problems) > 10 else ""
        raise InputError("; ".join(problems[:10]) + more)
