"""`edgekit info --check`: every kernel against its plain form, on the machine at hand.

The detectors run on a small photo, and each kernel that they launch is repeated by its plain form,
on the CPU in float64. So a kernel is checked on the shapes and the values that it really gets.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import torch
from torch import Tensor

import edgekit
from edgekit.classical import baselines
from edgekit.cli.sheets import demo_photo
from edgekit.inference import pyramid
from edgekit.inference.precision import narrow_dtypes
from edgekit.io.images import read_image
from edgekit.io.weightfile import building
from edgekit.network.config import CONFIGS
from edgekit.network.fused import FusedNBED
from edgekit.network.model import NBED
from edgekit.ops import BlockWeights, MetaWeights, decoder, meta_block, runtime, tiles

#: The largest error allowed, as a share of a result's largest value, by the narrowest type in use.
_TOLERANCES = {torch.int8: 8e-2, torch.bfloat16: 4e-2, torch.float16: 5e-3, torch.float32: 2e-4}
#: Where a result is a label or a kept pixel, rounding may flip this share of the values.
_FLIPS = 0.005
#: The paper's network, narrowed, for the layers that the shipped networks lack.
_NARROW_PAPER = replace(
    CONFIGS["paper"],
    stage_widths=(16, 32, 32),
    sepconv_depths=(1, 0, 0),
    attention_depth=1,
    decoder_widths=(8, 8, 16, 16),
)


def _name(dtype: torch.dtype) -> Any:
    return str(dtype).removeprefix("torch.")


@dataclass
class Finding:
    """How one kernel did in one type."""

    kernel: str
    dtype: torch.dtype
    #: Whether its results are labels or kept pixels, whose error is the share that flipped.
    discrete: bool
    runs: int = 0
    error: float = 0

    @property
    def allowed(self) -> float:
        return _FLIPS if self.discrete else _TOLERANCES[self.dtype]

    @property
    def passed(self) -> bool:
        return self.error <= self.allowed

    def __str__(self) -> str:
        measure = "flipped" if self.discrete else "error"
        return (
            f"{self.kernel:15} {_name(self.dtype):9} {self.runs:3} runs, "
            f"{measure:7} {self.error:.1e} of {self.allowed:.0e} allowed  "
            + ("ok" if self.passed else "FAILED")
        )


def _exact(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_exact(part) for part in value]
    if not isinstance(value, Tensor):
        return value
    return value.cpu().double() if value.is_floating_point() else value.cpu()


def _errors(launch: runtime.Launch) -> Tensor:
    with runtime.observed(None):
        exact = launch.plain(*_exact(launch.args)).double()
    scale = exact.abs().max().clamp(min=torch.finfo(torch.float32).tiny)
    return ((launch.result.cpu() - exact).abs() / scale).nan_to_num(torch.inf)


def _narrowest_type(launch: runtime.Launch) -> torch.dtype:
    """Of the input, the result and, on a CPU, the products."""
    names = {_name(launch.args[0].dtype), _name(launch.result.dtype)}
    names.update(argument for argument in launch.args if isinstance(argument, str))
    return next((dtype for dtype in _TOLERANCES if _name(dtype) in names), torch.float32)


def findings_of(launches: Iterable[runtime.Launch]) -> list[Finding]:
    """A finding for each kernel among these, and each type that it ran in."""
    findings: dict[tuple[str, torch.dtype], Finding] = {}
    for launch in launches:
        dtype = _narrowest_type(launch)
        discrete = launch.stem == "suppression" or not launch.result.is_floating_point()
        finding = findings.setdefault((launch.name, dtype), Finding(launch.name, dtype, discrete))
        errors = _errors(launch)
        error = (errors > _TOLERANCES[dtype]).double().mean() if discrete else errors.max()
        finding.runs += 1
        finding.error = max(finding.error, error.item())
    return sorted(findings.values(), key=lambda finding: finding.kernel)


def _dtypes(device: torch.device) -> list[torch.dtype]:
    status = runtime.gpu_status(device)
    if status is None:
        return [torch.float32, *narrow_dtypes(device)]
    return [dtype for dtype in runtime.HALF_TYPES if status.multiplies(dtype)]


def _network_calls(pixels: Tensor, dtype: torch.dtype) -> Iterator[Callable[[], object]]:
    device = pixels.device
    yield partial(edgekit.nbed, pixels, thin=True, precision=_name(dtype))
    with building():
        paper: Any = NBED(_NARROW_PAPER)
    yield partial(FusedNBED(paper.to(device), dtype), pixels)
    if status := runtime.gpu_status(device):
        # What only large inputs and wide layers reach.
        block = paper.encoders["semantic"].stages[0][0].to(dtype)
        shape = 2 * status.multiprocessors, 8, tiles.LARGE // 8, 16
        x = torch.randn(shape, generator=torch.Generator().manual_seed(0)).to(device, dtype)
        yield partial(meta_block, x, MetaWeights([BlockWeights.of(block)]))
        yield partial(decoder.add_coarse, x, x[:, ::2, ::2], x[0, 0, 0], True)


def _calls(device: torch.device) -> Iterator[Callable[[], object]]:
    photo = read_image(demo_photo())[60:330:8, 110:400:8]
    pixels = torch.tensor(photo, device=device).permute(2, 0, 1)[None]
    for dtype in _dtypes(device):
        yield from _network_calls(pixels, dtype)
    yield partial(edgekit.pblite, pixels)
    yield partial(pyramid.through_levels, baselines.sobel, pixels, depth=1.5)
    yield partial(edgekit.pblite, pixels, recipe="classic", textons=8, radii=(4,), orientations=12)
    yield partial(edgekit.nms, pixels[:, 0] / 255, protocol="bsds")


def launches_of(calls: Iterable[Callable[[], object]]) -> list[runtime.Launch]:
    """The kernels that these calls run, with copies of their tensors, which callers may change."""
    launches: list[runtime.Launch] = []

    def record(launch: runtime.Launch) -> None:
        args = tuple(arg.clone() if isinstance(arg, Tensor) else arg for arg in launch.args)
        launches.append(launch._replace(args=args, result=launch.result.clone()))

    with torch.no_grad(), runtime.observed(record):
        for call in calls:
            call()
    return launches


def check(device: torch.device) -> list[Finding]:
    """The findings of every kernel that runs on this device."""
    launches = launches_of(_calls(device))
    return findings_of(launch for launch in launches if launch.result.device == device)
