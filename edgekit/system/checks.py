"""Checks on arguments that the ops, the detectors and the scorer share."""

from numbers import Integral

from edgekit.system.errors import InputError


def check_count(name: str, value: int, most: int) -> None:
    if not isinstance(value, Integral) or not 1 <= value <= most:
        raise InputError(f"expected {name} to be a whole number from 1 to {most}, got {value!r}")
