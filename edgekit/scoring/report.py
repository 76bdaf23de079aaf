"""A score as a table, as JSON, and as the official benchmark's three text files."""

import json
from pathlib import Path

import numpy as np

from edgekit.scoring.score import Score
from edgekit.system.errors import InputError
from edgekit.system.files import atomic


def as_table(score: Score, per_image: bool = False) -> list[str]:
    figures = {
        "ODS": score.ods,
        "OIS": score.ois,
        "AP": score.ap,
        "R50": score.r50,
        "threshold": score.best.threshold,
        "crispness": score.crispness,
    }
    lines = [
        "  ".join(f"{name:>6}" for name in figures),
        "  ".join(f"{value:{max(len(name), 6)}.4f}" for name, value in figures.items()),
        f"{len(score.names)} images, {len(score.thresholds)} thresholds, "
        f"tolerance {score.tolerance}, "
        + ("after the papers' NMS" if score.nms else "scored as given, without NMS"),
    ]
    if score.labels == "regions":
        lines.append("The labels are filled regions, so their outlines were taken as the edges")
    else:
        lines.append("The labels were taken as lines")
    if score.people:
        lines.append(f"The people score {score.people.f:.4f} against one another")
    if score.thinned_labels:
        lines.append(f"{score.thinned_labels} thick labels were thinned first")
    if per_image:
        lines += ["", "threshold  recall  precision       F  image"]
        lines += [
            f"{p.threshold:9.4f}  {p.recall:6.4f}  {p.precision:9.4f}  {p.f:6.4f}  {name}"
            for name, p in zip(score.names, score.images, strict=True)
        ]
    return lines


def as_json(score: Score) -> str:
    figures = ("ods", "ois", "ap", "r50", "crispness")
    fields = (*figures, "nms", "tolerance", "labels", "thinned_labels")
    columns = ("threshold", "recall", "precision", "f")
    report = {
        **{name: getattr(score, name) for name in fields},
        **{name: getattr(score.best, name) for name in columns[:3]},
        "people": score.people._asdict() if score.people else None,
        "worst": [{"name": score.names[i], **point._asdict()} for i, point in score.worst.items()],
        "curve": dict(zip(columns, score.curve.T.tolist(), strict=True)),
        "images": [
            {"name": n, **p._asdict()} for n, p in zip(score.names, score.images, strict=True)
        ],
    }
    return json.dumps(report, indent=1)


def write_files(score: Score, folder: Path) -> None:
    tables = {
        "eval_bdry.txt": [[*score.best, *score.best_per_image, score.ap]],
        "eval_bdry_thr.txt": score.curve.tolist(),
        "eval_bdry_img.txt": [[number, *point] for number, point in enumerate(score.images, 1)],
    }
    for name, rows in tables.items():
        with atomic(folder / name) as scratch:
            np.savetxt(scratch, rows, "%10g")
    with atomic(folder / "report.json") as scratch:
        scratch.write_text(as_json(score))


def read_curve(folder: Path) -> np.ndarray:
    """The curve in a report's folder, ours or the official benchmark's."""
    path = folder / "eval_bdry_thr.txt"
    try:
        return np.loadtxt(path, ndmin=2, usecols=range(4), encoding="utf-8-sig")
    except ValueError as error:
        raise InputError(f"{path}: expected four numbers a line: {error}") from None
