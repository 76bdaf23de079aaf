"""Fast boundary detection. Torch is imported when a function is first used."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from edgekit import ops
    from edgekit.batch.streaming import stream
    from edgekit.detectors import canny, condition, load, nbed, nms, pblite, pblite_stages, sobel
    from edgekit.network.onnx_export import export
    from edgekit.scoring.benchmark import evaluate
    from edgekit.scoring.regions import evaluate_regions
    from edgekit.shapes.segmentation import hierarchy, regions
    from edgekit.shapes.tracing import Contour, contours
    from edgekit.training.run import train

__version__ = "0.3.0"
__all__ = [
    "Contour",
    "canny",
    "condition",
    "contours",
    "evaluate",
    "evaluate_regions",
    "export",
    "hierarchy",
    "load",
    "nbed",
    "nms",
    "ops",
    "pblite",
    "pblite_stages",
    "regions",
    "sobel",
    "stream",
    "train",
]
_HOMES = {
    "Contour": "shapes.tracing",
    "contours": "shapes.tracing",
    "evaluate": "scoring.benchmark",
    "evaluate_regions": "scoring.regions",
    "export": "network.onnx_export",
    "hierarchy": "shapes.segmentation",
    "regions": "shapes.segmentation",
    "stream": "batch.streaming",
    "train": "training.run",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'edgekit' has no attribute {name!r}")
    if name == "ops":
        return import_module("edgekit.ops")
    globals()[name] = getattr(import_module(f"edgekit.{_HOMES.get(name, 'detectors')}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
