"""Check each kernel's result, then time it beside its peers, on every device present."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from copy import deepcopy
from functools import cache, partial
from importlib.util import find_spec
from itertools import product
from typing import NamedTuple

import numpy as np
import peers
import torch
from timing import Call, Row, devices, parser, photo, race, report

import edgekit
from edgekit.cli import selfcheck
from edgekit.ops import (
    BlockWeights,
    MetaWeights,
    edge_nms,
    halfdisc,
    halfdisc_chi2,
    meta_block,
    packing,
    runtime,
    suppression,
)
from edgekit.ops.runtime import Arithmetic

PEAK_ROUNDS = 5000


class Setting(NamedTuple):
    device: str
    compile_peers: bool
    #: Check the results on small inputs, and time nothing.
    only_check: bool

    @property
    def on_gpu(self) -> bool:
        return not runtime.on_cpu(torch.device(self.device))

    @property
    def dtype(self) -> torch.dtype:
        return torch.float16 if self.on_gpu else torch.float32

    def photo(self) -> np.ndarray:
        whole = photo(481, 321)
        return whole[::5, ::5].copy() if self.only_check else whole


class Case(NamedTuple):
    """One input, on which edgekit's result has been checked."""

    shape: str
    #: `edgekit` and its peers.
    calls: dict[str, Call]
    #: The matrix operations and the bytes that no method can avoid, where they are known.
    operations: int = 0
    traffic: int = 0
    arithmetic: Arithmetic = "float32"


class Stage(NamedTuple):
    """A stage of meta blocks, for a 481×321 image."""

    height: int
    width: int
    channels: int
    mlp_ratio: int


FAST_STAGES = [Stage(84, 124, 32, 2), Stage(42, 62, 64, 2), Stage(21, 31, 128, 2)]
PAPER_STAGES = [Stage(80, 120, 96, 4), Stage(40, 60, 192, 4)]


class Rates(NamedTuple):
    """What a device does in a millisecond."""

    operations: float
    bytes: float


@cache
def rates(setting: Setting, arithmetic: Arithmetic) -> Rates:
    """On a CPU, torch's own product can be far from the peak, so the kernel's tile measures it."""
    size = 2**30 if setting.on_gpu else 2**26
    source, target = torch.ones(2, size, dtype=torch.uint8, device=setting.device)
    multiply: Call
    if setting.on_gpu:
        matrix = torch.randn(8192, 8192, dtype=setting.dtype, device=setting.device)
        multiply = partial(torch.mm, matrix, matrix)
        products = len(matrix) ** 3
    else:
        multiply = partial(packing.peak_products, arithmetic, PEAK_ROUNDS)
        products = multiply()
    times = race({"product": multiply, "copy": lambda: target.copy_(source)}, setting.device)
    return Rates(2 * products / times["product"], 2 * size / times["copy"])


def row(case: Case, setting: Setting) -> Row:
    if setting.only_check:
        return {"shape": case.shape, "result": "right"}
    times = race(case.calls, setting.device, seconds=0.6)
    ours = times.pop("edgekit")
    cells = {"shape": case.shape, "edgekit ms": ours}
    cells |= {f"× {name}": time / ours for name, time in times.items()}
    if case.traffic:
        rate = rates(setting, case.arithmetic)
        floor = max(case.operations / rate.operations, case.traffic / rate.bytes)
        cells["% of floor"] = 100 * floor / ours
    return cells


def compiled(function: Call, setting: Setting) -> Call:
    torch.compiler.reset()
    mode = "reduce-overhead" if setting.on_gpu else None
    call = torch.compile(function, mode=mode, dynamic=False)
    for _ in range(3):
        call()
    return call


def metablock_case(stage: Stage, batch: int, setting: Setting, arithmetic: Arithmetic) -> Case:
    block = peers.timm_block(stage.channels, stage.mlp_ratio)
    block.to(setting.device, setting.dtype, memory_format=torch.channels_last)
    weights = MetaWeights([BlockWeights.of(block)], arithmetic)
    shape = batch, stage.height, stage.width, stage.channels
    x = torch.randn(shape, device=setting.device, dtype=setting.dtype)
    planes = x.permute(0, 3, 1, 2)
    exact = deepcopy(block).double()(planes.double())
    error = (meta_block(x, weights).permute(0, 3, 1, 2) - exact).abs().max()
    rounding = 1e-5 if arithmetic == "float32" else 0.02 * exact.abs().max()
    assert error <= 2 * (block(planes) - exact).abs().max() + rounding

    # timm's own layout is planar, but its block is faster with the channels last.
    planar = deepcopy(block).to(memory_format=torch.contiguous_format)
    calls: dict[str, Call] = {
        "edgekit": partial(meta_block, x, weights),
        "timm": partial(planar, planes.contiguous()),
        "channels last": lambda: block(planes),
    }
    if setting.compile_peers:
        calls["compiled"] = compiled(calls["channels last"], setting)
    if setting.compile_peers and not setting.on_gpu and "bfloat16" in runtime.gainful_arithmetics():
        narrow = partial(deepcopy(block).bfloat16(), planes.bfloat16())
        calls["compiled, bfloat16"] = compiled(narrow, setting)
    label = "×".join(map(str, shape)) + ("" if setting.on_gpu else f", {arithmetic}")
    operations = 2 * x.numel() * (4 + 2 * stage.mlp_ratio) * stage.channels
    return Case(label, calls, operations, 2 * x.nbytes, arithmetic)


def metablock_cases(setting: Setting) -> Iterator[Case]:
    arithmetics: list[Arithmetic] = ["float32"]
    if not setting.on_gpu:
        arithmetics += runtime.gainful_arithmetics()
    for stage, arithmetic in product(FAST_STAGES + PAPER_STAGES, arithmetics):
        if setting.only_check:
            small = stage._replace(height=stage.height // 5, width=stage.width // 5)
            yield metablock_case(small, 1, setting, arithmetic)
        else:
            for batch in (1, 16) if setting.on_gpu else (1,):
                yield metablock_case(stage, batch, setting, arithmetic)


def halfdisc_cases(setting: Setting) -> Iterator[Case]:
    image = setting.photo()
    for bins, array in ((64, edgekit.pblite_stages(image).textons), (32, image[..., 1] // 8)):
        labels = torch.tensor(array, device=setting.device)[None]
        ours = partial(halfdisc_chi2, labels, bins, check_labels=False)
        peer: dict[str, Call] = {"filter2D": partial(peers.mask_convolution, array, bins)}
        if setting.device == "cuda":
            peer = {"conv2d": partial(halfdisc.plain, labels, bins, [5, 10, 20], 8, "none")}
        (theirs,) = peer.values()
        result = ours()
        assert (result - torch.as_tensor(theirs())).abs().max() < 1e-3
        height, width = array.shape
        calls = {"edgekit": ours, **peer}
        yield Case(f"{height}×{width}, {bins} bins", calls, traffic=result.nbytes)


def suppression_cases(setting: Setting) -> Iterator[Case]:
    edges = torch.tensor(edgekit.nbed(setting.photo()), device=setting.device)
    maps = edges.repeat(64 if setting.device == "cuda" else 1, 1, 1)
    for protocol in ("thin", "crests", "bsds"):
        calls: dict[str, Call] = {
            "edgekit": partial(edge_nms, maps, protocol),
            "eager": partial(suppression.plain, maps, protocol),
        }
        assert ((calls["edgekit"]() - calls["eager"]()).abs() > 1e-5).float().mean() < 2e-3
        if setting.compile_peers:
            calls["compiled"] = compiled(calls["eager"], setting)
        if setting.device == "cpu" and protocol == "bsds" and find_spec("pyEdgeEval"):
            from pyEdgeEval.preprocess import fast_nms

            calls["fast_nms"] = partial(fast_nms, edges.numpy())
        yield Case(f"{'×'.join(map(str, maps.shape))}, {protocol}", calls, traffic=2 * maps.nbytes)


#: The kernels that have peers of their own, by the name of their folder in `csrc`.
WITH_PEERS: dict[str, Callable[[Setting], Iterator[Case]]] = {
    "metablock": metablock_cases,
    "halfdisc": halfdisc_cases,
    "suppression": suppression_cases,
}


def _repeat(launches: list[runtime.Launch], form: str) -> None:
    for launch in launches:
        getattr(launch, form)(*launch.args)


def other_cases(setting: Setting) -> Iterator[Case]:
    """The other kernels, as the default detectors use them, beside their plain forms."""
    launches = selfcheck.launches_of(
        partial(detector, setting.photo(), device=setting.device)
        for detector in (edgekit.nbed, edgekit.pblite)
    )
    by_op = defaultdict(list)
    for launch in launches:
        if launch.stem not in WITH_PEERS:
            by_op[launch.stem, launch.name].append(launch)
    for (stem, name), group in sorted(by_op.items()):
        assert all(finding.passed for finding in selfcheck.findings_of(group))
        calls = {
            "edgekit": partial(_repeat, group, "op"),
            "plain": partial(_repeat, group, "plain"),
        }
        yield Case(f"{stem}: {len(group)} × {name}", calls)


def main() -> None:
    tables = WITH_PEERS | {"others": other_cases}
    arguments = parser(__doc__)
    arguments.add_argument("--only", nargs="+", choices=tables, default=tables)
    arguments.add_argument("--device", nargs="+", choices=devices(), default=devices())
    arguments.add_argument("--no-compile", action="store_true", help="leave out torch.compile")
    arguments.add_argument("--check", action="store_true", help="use small inputs; time nothing")
    options = arguments.parse_args()
    # The emulator's times would mean nothing.
    only_check = options.check or bool(runtime.EMULATED_GPUS)
    compile_peers = not (options.no_compile or only_check)
    settings = [Setting(device, compile_peers, only_check) for device in options.device]
    measured = (
        (f"{name}, {setting.device}", [row(case, setting) for case in tables[name](setting)])
        for setting in settings
        for name in options.only
    )
    with torch.no_grad():
        report(measured, options.json)


if __name__ == "__main__":
    main()
