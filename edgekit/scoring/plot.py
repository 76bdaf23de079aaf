"""The field's precision-recall plot."""

from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from edgekit.scoring.score import Agreement, Score, best_point
from edgekit.system.files import PathLike, atomic

#: Thresholds that leave less recall than this have a precision that means nothing.
_LEAST_RECALL = 0.01


def plain_text(name: str) -> str:
    """A name with its control characters and stray bytes spelled out."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in name)


def _draw_iso_f(axes: Axes) -> None:
    for f in np.arange(1, 10) / 10:
        least = f / (2 - f)
        recall = np.linspace(least, 1, 200)
        axes.plot(recall, f * recall / (2 * recall - f), color="0.85", linewidth=0.8)
        axes.text(1.01, least, f"F={f:.1f}", color="0.5", fontsize=8, va="center")


def save_plot(
    curves: dict[str, np.ndarray], *paths: PathLike, people: Agreement | None = None
) -> None:
    """Draw named `Score.curve`s over iso-F curves, with a dot at each one's best threshold."""
    figure = Figure(figsize=(6.4, 6.4), layout="constrained")
    axes = figure.subplots()
    _draw_iso_f(axes)
    lines = []
    captions = []
    if people:
        lines += axes.plot(people.recall, people.precision, "D", color="black", clip_on=False)
        captions.append(f"[F={people.f:.3f}] people")
    best = {name: best_point(curve) for name, curve in curves.items()}
    for name in sorted(curves, key=lambda name: -best[name].f):
        _, recall, precision, _ = curves[name].T
        shown = recall >= _LEAST_RECALL
        lines += axes.plot(recall[shown], precision[shown], linewidth=1.8)
        colour = lines[-1].get_color()
        axes.plot(best[name].recall, best[name].precision, "o", color=colour, clip_on=False)
        captions.append(f"[F={best[name].f:.3f}] {plain_text(name)}")
    for text in axes.legend(lines, captions, loc="lower left").get_texts():
        text.set_parse_math(False)
    ticks = np.linspace(0, 1, 11)
    axes.set(xlim=(0, 1), ylim=(0, 1), xticks=ticks, yticks=ticks, aspect="equal")
    axes.set(xlabel="Recall", ylabel="Precision")
    # Publishers refuse PDFs with Type 3 fonts, which are matplotlib's default.
    with matplotlib.rc_context({"pdf.fonttype": 42}):
        for path in paths:
            with atomic(Path(path)) as scratch:
                figure.savefig(scratch, dpi=110)


def save_report_plots(score: Score, others: dict[str, np.ndarray], folder: Path) -> None:
    """Each curve is named after its report's folder, with the whole path if two are alike."""
    curves = {**others, str(folder): score.curve}
    short = {Path(name).resolve().name: curve for name, curve in curves.items()}
    named = short if len(short) == len(curves) else curves
    save_plot(named, folder / "pr_curve.png", folder / "pr_curve.pdf", people=score.people)
