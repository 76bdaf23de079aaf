"""A map's contours as an SVG drawing for a pen plotter, a cutter or an editor."""

import math

import numpy as np

from edgekit.ops.contours import fit_curves, plan_tour
from edgekit.shapes.tracing import DEFAULT_MIN_LENGTH, DEFAULT_THRESHOLD, polylines

#: How far a path may stray from its contour, in pixels.
_TOLERANCE = 0.5
#: A line is one pixel wide in a picture with up to this diagonal, and wider in step beyond it.
_DIAGONAL_PER_WIDTH = 1500


def _path(curves: np.ndarray) -> str:
    # In SVG a pixel's corner has whole coordinates, and not its centre.
    start = (curves[0, 0] + 0.5).tolist()
    controls = (curves[:, 1:] + 0.5).ravel().tolist()
    template = "M{:.2f} {:.2f}" + "C{:.2f} {:.2f} {:.2f} {:.2f} {:.2f} {:.2f}" * len(curves)
    closing = "Z" if start == controls[-2:] else ""
    return f'<path d="{template.format(*start, *controls)}{closing}"/>'


def drawing(edges: np.ndarray, picture: np.ndarray | None, threshold: float | None = None) -> str:
    """The text of an SVG file, with a unit for each pixel and its paths in the order of drawing.

    Args:
        edges: An H×W float32 map.
        picture: H×W×3, uint8 or float32, on whose edges the paths are placed.
        threshold: The least value of a pixel on a line.
    """
    height, width = edges.shape
    stroke_width = max(math.hypot(width, height) / _DIAGONAL_PER_WIDTH, 1)
    threshold = DEFAULT_THRESHOLD if threshold is None else threshold
    lines, _ = polylines(edges, picture, threshold, DEFAULT_MIN_LENGTH)
    curves = fit_curves(lines, _TOLERANCE)
    paths = [
        _path(curves[number][::-1, ::-1] if is_reversed else curves[number])
        for number, is_reversed in plan_tour(lines)
    ]
    size = f'width="{width}" height="{height}" viewBox="0 0 {width} {height}"'
    pen = f'stroke="black" stroke-width="{stroke_width:.2g}" stroke-linecap="round"'
    head = [f'<svg xmlns="http://www.w3.org/2000/svg" {size}>', f'<g fill="none" {pen}>']
    return "\n".join([*head, *paths, "</g>", "</svg>", ""])
