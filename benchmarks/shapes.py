"""Times the hierarchy against higra's, and a drawing against its map. Needs `pip install higra`.

python benchmarks/shapes.py
"""

import resource
import subprocess
import sys
from collections.abc import Iterator
from functools import partial

import higra
import numpy as np
from timing import Row, parser, photo, race, report

import edgekit
from edgekit.shapes.svg import drawing
from edgekit.shapes.tree import terrain_of

_LARGE_HIERARCHY = """
import edgekit, numpy, sys, time
edges = numpy.frombuffer(sys.stdin.buffer.read(), numpy.float32).reshape(500, 750)
edges = numpy.pad(edges, ((0, 3500), (0, 5250)), "symmetric")
hierarchy = edgekit.hierarchy
start = time.perf_counter()
hierarchy(edges)
print(time.perf_counter() - start)
"""


def higra_hierarchy(edges: np.ndarray, grid: higra.UndirectedGraph) -> np.ndarray:
    """The strength at which each side between two pixels vanishes."""
    terrain = terrain_of(edges)
    # Under these weights, a pixel's lightest side leads to its lowest neighbour.
    basins = higra.labelisation_watershed(
        grid, higra.weight_graph(grid, terrain, higra.WeightFunction.mean)
    )
    graph = higra.make_region_adjacency_graph_from_labelisation(grid, basins)
    crests = higra.weight_graph(grid, edges, higra.WeightFunction.max)
    means = higra.rag_accumulate_on_edges(graph, higra.Accumulators.mean, crests)
    lengths = higra.attribute_edge_length(graph)
    tree, strengths = higra.binary_partition_tree_average_linkage(graph, means, lengths)
    return higra.saliency(tree, strengths)


def agreement(edges: np.ndarray, grid: higra.UndirectedGraph, threshold: float = 0.3) -> float:
    """Of the sides that either puts on a boundary, the share that both do."""
    theirs = higra_hierarchy(edges, grid) >= threshold
    labels = edgekit.regions(edges, threshold).ravel()
    first, second = grid.edge_list()
    ours = labels[first] != labels[second]
    return float((ours & theirs).sum() / (ours | theirs).sum())


def hierarchy_rows() -> Iterator[Row]:
    for width, height in ((481, 321), (1600, 1200)):
        edges = edgekit.nbed(photo(width, height), device="cpu")
        # Images of one size can share higra's grid, so it is not timed.
        grid = higra.get_4_adjacency_graph(edges.shape)
        times = race(
            {
                "edgekit": partial(edgekit.hierarchy, edges),
                "higra": partial(higra_hierarchy, edges, grid),
            }
        )
        ratio = times["higra"] / times["edgekit"]
        size = f"{width}×{height}"
        yield {"size": size, **times, "ratio": ratio, "agreement": agreement(edges, grid)}


def memory_rows() -> Iterator[Row]:
    edges = edgekit.nbed(photo(750, 500), device="cpu")
    command = [sys.executable, "-c", _LARGE_HIERARCHY]
    seconds = subprocess.run(command, input=edges.tobytes(), capture_output=True, check=True).stdout
    unit = 1 if sys.platform == "darwin" else 1024
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * unit
    yield {"size": "6000×4000", "seconds": float(seconds), "process's peak, GB": peak / 1e9}


def drawing_rows() -> Iterator[Row]:
    for width, height in ((481, 321), (4000, 3000)):
        picture = photo(width, height)
        detect = partial(edgekit.nbed, picture, device="cpu")
        edges = detect()
        draw = partial(drawing, edges, picture)
        calls = {"contours": partial(edgekit.contours, edges, picture), "SVG": draw, "map": detect}
        paths = draw().count("<path")
        yield {"size": f"{width}×{height}", "paths": paths, **race(calls, seconds=0.5)}


if __name__ == "__main__":
    arguments = parser(__doc__).parse_args()
    tables = {
        "Hierarchy of a large map": memory_rows(),
        "Hierarchy, ms": hierarchy_rows(),
        "Paths, ms": drawing_rows(),
    }
    report(tables.items(), arguments.json)
