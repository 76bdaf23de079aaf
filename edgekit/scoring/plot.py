"""The field's precision-recall plot."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from edgekit.scoring.score import best_point
from edgekit.system.files import PathLike, atomic


def save_plot(curves: dict[str, np.ndarray], path: PathLike) -> None:
    """Draw named `Score.curve`s over iso-F curves, with a dot at each one's best threshold."""
    figure = Figure(figsize=(6.4, 6.4), layout="constrained")
    axes = figure.subplots()
    for f in np.arange(1, 10) / 10:
        recall = np.linspace(f / (2 - f), 1, 200)
        axes.plot(recall, f * recall / (2 * recall - f), color="0.85", linewidth=0.8)
        axes.text(1.01, f / (2 - f), f"F={f:.1f}", color="0.5", fontsize=8, va="center")

    best = {name: best_point(curve) for name, curve in curves.items()}
    lines, labels = [], []
    for name in sorted(curves, key=lambda name: -best[name].f):
        # Thresholds that leave next to nothing have a precision that means nothing.
        _, recall, precision, _ = curves[name][curves[name][:, 1] >= 0.01].T
        lines += axes.plot(recall, precision, linewidth=1.8)
        axes.plot(best[name].recall, best[name].precision, "o", color=lines[-1].get_color())
        labels.append(f"[F={best[name].f:.3f}] {name}")
    for text in axes.legend(lines, labels, loc="lower left").get_texts():
        text.set_parse_math(False)
    ticks = np.linspace(0, 1, 11)
    axes.set(xlim=(0, 1), ylim=(0, 1), xticks=ticks, yticks=ticks, aspect="equal")
    axes.set(xlabel="Recall", ylabel="Precision")
    with atomic(Path(path)) as scratch:
        figure.savefig(scratch, dpi=110)
