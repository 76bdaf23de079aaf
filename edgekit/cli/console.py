"""Messages for the terminal."""

import sys


def printable(text: object) -> str:
    """One line in which a file name's control characters and stray bytes are spelled out."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(text))


def complain(problem: object) -> None:
    message = "out of memory" if isinstance(problem, MemoryError) else printable(problem)
    print(f"edgekit: {message}", file=sys.stderr)
