"""List files: the image and label pairs of a dataset, or the names of a subset."""

import csv
import json
import os
import re
import unicodedata
from collections.abc import Iterator
from itertools import product
from pathlib import Path

from edgekit.io.kinds import MAP_SUFFIXES
from edgekit.system.errors import InputError

LIST_SUFFIXES = (".lst", ".txt", ".json", ".csv", ".tsv", ".list")
_MOST_BYTES = 2**28
_SEPARATORS = "\t,;| "
_QUOTES = "\"'"
_MAP_FILE = re.compile("|".join(rf"\{suffix}\b" for suffix in MAP_SUFFIXES), re.IGNORECASE)
_LABEL_HEADING = re.compile("label|mask|edge|truth|annot|gt", re.IGNORECASE)


def read_lines(path: Path) -> dict[int, str]:
    """The lines that are neither blank nor comments, by their numbers."""
    if path.stat().st_size > _MOST_BYTES:
        raise InputError(f"{path}: expected a list file of up to {_MOST_BYTES >> 20} MB")
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: expected a list file in UTF-8: {error}") from None
    if "\0" in text:
        raise InputError(f"{path}: expected a list file in UTF-8, got UTF-16 or binary data")
    # Files that were joined have byte-order marks inside, and DOS ends one with Ctrl-Z.
    lines = enumerate((line.strip().strip("\ufeff\x1a") for line in text.split("\n")), 1)
    return {
        number: line
        for number, line in lines
        if line.strip(_SEPARATORS + _QUOTES) and not line.startswith(("#", "// "))
    }


def _locate(folder: Path, name: str) -> Path:
    """A listed file, however its slashes and accents are written."""
    name = name.strip().replace("\\", "/")
    spellings = (name, unicodedata.normalize("NFC", name), unicodedata.normalize("NFD", name))
    return folder / next((s for s in spellings if os.path.isfile(folder / s)), name)


def _splits(line: str) -> Iterator[list[str]]:
    """Each way to read a line as two or more fields."""
    for quote, separator in product(_QUOTES, _SEPARATORS):
        try:
            (row,) = csv.reader([line], delimiter=separator, quotechar=quote, skipinitialspace=True)
        except csv.Error:
            continue
        if len(fields := [field for field in row if field.strip()]) > 1:
            yield fields


def _pair_on(line: str, folder: Path) -> tuple[Path, Path] | None:
    """The first reading of a line whose files exist; failing that, the likeliest one."""
    likeliest = None
    for fields in _splits(line):
        # Spreadsheets put row numbers and notes beside the paths.
        paths = [field for field in fields if _MAP_FILE.search(field)]
        image, label = (_locate(folder, name) for name in (paths if paths[1:] else fields)[:2])
        if os.path.isfile(image) and os.path.isfile(label):
            return image, label
        if paths[1:] and not likeliest:
            likeliest = image, label
    return likeliest


def _labels_come_first(heading: str) -> bool:
    label = _LABEL_HEADING.search(heading)
    image = re.search(r"(?<![a-z_])(image|img|photo)", heading, re.IGNORECASE)
    return bool(label and image and re.search(r"\W", heading[label.end() : image.start()]))


def _text_pairs(path: Path, lines: dict[int, str]) -> Iterator[tuple[Path, Path]]:
    heading = ""
    started = False
    for number, line in lines.items():
        if pair := _pair_on(line, path.parent):
            started = True
            yield (pair[1], pair[0]) if _labels_come_first(heading) else pair
        elif started or _MAP_FILE.search(line):
            raise InputError(
                f"{path}, line {number}: expected an image and a label, got {line[:200]!r}"
            )
        else:
            heading = line


def _json_pairs(path: Path, text: str) -> Iterator[tuple[Path, Path]]:
    try:
        rows = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: expected valid JSON: {error}") from None
    for row in rows if isinstance(rows, list) else [rows]:
        match row:
            case [str(image), str(label), *_]:
                yield _locate(path.parent, image), _locate(path.parent, label)
            case _:
                raise InputError(f"{path}: expected an image and a label, got {repr(row)[:200]}")


def listed_pairs(path: Path) -> Iterator[tuple[Path, Path]]:
    """Each image and label in a file of lines or of JSON. The files may not exist."""
    lines = read_lines(path)
    text = "\n".join(lines.values())
    is_json = re.match(r'\[\s*[\[\]"{]|\{\s*"', text)
    return _json_pairs(path, text) if is_json else _text_pairs(path, lines)
