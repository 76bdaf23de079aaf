"""The one timer and the one table of all benchmarks."""

import argparse
import json
import platform
import statistics
import time
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from rich import box
from rich.console import Console
from rich.table import Table

from edgekit.cli.sheets import demo_photo
from edgekit.io.images import read_image
from edgekit.ops import runtime

Call = Callable[[], Any]
Row = dict[str, Any]


def photo(width: int, height: int) -> np.ndarray:
    """A real photo at any size: cropped or mirrored, so that its detail stays the same."""
    source = cv2.resize(read_image(demo_photo()), (481, 564), interpolation=cv2.INTER_AREA)
    return np.pad(source, ((0, height), (0, width), (0, 0)), "symmetric")[:height, :width].copy()


@cache
def _cache_sized() -> torch.Tensor:
    return torch.empty(2**28, dtype=torch.uint8, device="cuda")


def _once(call: Call, device: str) -> float:
    if device == "cpu":
        start = time.perf_counter()
        call()
        return time.perf_counter() - start
    before, after = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    _cache_sized().zero_()  # Empties L2.
    before.record()
    call()
    after.record()
    after.synchronize()
    return before.elapsed_time(after) / 1e3


def race(calls: dict[str, Call], device: str = "cpu", seconds: float = 1.0) -> dict[str, float]:
    """Each call's median time in milliseconds.

    The calls take turns over five rounds, so that a drifting machine treats them alike, and each
    gets about `seconds` in all. One that needs over a second a run is not warmed up.
    """
    times: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(5):
        for name, call in calls.items():
            if sum(times[name]) > 4 * seconds:
                continue
            first = _once(call, device)
            if first > 1:
                times[name].append(first)
                continue
            repeats = min(max(int(seconds / 5 / first), 1), 50)
            times[name] += [_once(call, device) for _ in range(repeats)]
    return {name: 1e3 * statistics.median(values) for name, values in times.items()}


def parser(description: str | None) -> argparse.ArgumentParser:
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument("--json", type=Path, help="write the rows to this file too")
    return arguments


def devices() -> list[str]:
    return ["cpu", "cuda"] if torch.cuda.is_available() else ["cpu"]


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.0f}" if value >= 100 else f"{value:.3g}"
    return str(value)


def report(tables: Iterable[tuple[str, Iterable[Row]]], path: Path | None) -> None:
    """Print and write each table as soon as it is measured."""
    console = Console(width=140, markup=False, highlight=False)
    measured = {}
    cpu = f"{platform.machine()}, {runtime.instruction_set}, {torch.get_num_threads()} threads"
    gpu = f", {torch.cuda.get_device_name()}" if torch.cuda.is_available() else ""
    console.print(f"{cpu}{gpu}; torch {torch.__version__}")
    for title, rows in tables:
        measured[title] = list(rows)
        columns = list({name: None for row in measured[title] for name in row})
        table = Table(*columns, box=box.MARKDOWN)
        for row in measured[title]:
            table.add_row(*(_cell(row.get(name, "")) for name in columns))
        console.print(title, table)
        if path:
            path.write_text(json.dumps(measured, indent=1))
