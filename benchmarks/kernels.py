"""Check each kernel's result, then time it beside its peers, on every device present."""

from collections.abc import Iterator
from copy import deepcopy
from functools import cache, partial
from importlib.util import find_spec

import peers
import torch
from timing import Call, Row, devices, parser, photo, race, report

import edgekit
from edgekit.ops import (
    BlockWeights,
    MetaWeights,
    edge_nms,
    halfdisc,
    halfdisc_chi2,
    meta_block,
    suppression,
)

#: Height, width, channels and the MLP's ratio, for a 481×321 image.
FAST_SHAPES = [(84, 124, 32, 2), (42, 62, 64, 2), (21, 31, 128, 2)]
PAPER_SHAPES = [(80, 120, 96, 4), (40, 60, 192, 4)]


def precision(device: str) -> torch.dtype:
    return torch.float32 if device == "cpu" else torch.bfloat16


@cache
def rates(device: str) -> tuple[float, float]:
    """This device's operations and bytes a millisecond, from a matrix product and a copy."""
    side, size = (2048, 2**26) if device == "cpu" else (8192, 2**30)
    matrix = torch.randn(side, side, dtype=precision(device), device=device)
    source, target = torch.ones(2, size, dtype=torch.uint8, device=device)
    times = race({"product": lambda: matrix @ matrix, "copy": lambda: target.copy_(source)}, device)
    return 2 * side**3 / times["product"], 2 * size / times["copy"]


def row(shape: str, calls: dict[str, Call], device: str, operations: int, traffic: int) -> Row:
    times = race(calls, device, seconds=0.6)
    ours = times.pop("edgekit")
    floor = max(operations / rates(device)[0], traffic / rates(device)[1])
    return {
        "shape": shape,
        "edgekit ms": ours,
        **{f"× {name}": time / ours for name, time in times.items()},
        "% of floor": 100 * floor / ours,
    }


def compiled(function: Call, device: str) -> Call:
    torch.compiler.reset()
    call = torch.compile(
        function, mode="reduce-overhead" if device == "cuda" else None, dynamic=False
    )
    for _ in range(3):
        call()
    return call


def meta_block_row(shape: tuple[int, ...], batch: int, device: str, compile_peer: bool) -> Row:
    height, width, channels, ratio = shape
    block = peers.timm_block(channels, ratio).to(
        device, precision(device), memory_format=torch.channels_last
    )
    x = torch.randn(batch, height, width, channels, device=device, dtype=precision(device))
    planes, weights = x.permute(0, 3, 1, 2), MetaWeights([BlockWeights.of(block)])
    exact = deepcopy(block).double()(planes.double())
    error = (meta_block(x, weights).permute(0, 3, 1, 2) - exact).abs().max()
    assert error <= 2 * (block(planes) - exact).abs().max() + 1e-5

    # timm's own layout is planar, but its block is faster with the channels last.
    planar = partial(deepcopy(block).to(memory_format=torch.contiguous_format), planes.contiguous())
    calls: dict[str, Call] = {
        "edgekit": partial(meta_block, x, weights),
        "timm": planar,
        "channels last": lambda: block(planes),
    }
    if compile_peer:
        calls["compiled"] = compiled(calls["channels last"], device)
    operations = 2 * x.numel() * (4 + 2 * ratio) * channels
    return row(f"{batch}×{height}×{width}×{channels}", calls, device, operations, 2 * x.nbytes)


def meta_block_rows(device: str, compile_peers: bool) -> Iterator[Row]:
    for shape in FAST_SHAPES + PAPER_SHAPES:
        for batch in (1,) if device == "cpu" else (1, 16):
            yield meta_block_row(shape, batch, device, compile_peers)


def halfdisc_rows(device: str, _: bool) -> Iterator[Row]:
    image = photo(481, 321)
    for bins, array in ((64, edgekit.pblite_stages(image).textons), (32, image[..., 1] // 8)):
        labels = torch.tensor(array, device=device)[None]
        ours = partial(halfdisc_chi2, labels, bins, check_labels=False)
        peer: dict[str, Call] = {"filter2D": partial(peers.mask_convolution, array, bins)}
        if device == "cuda":
            peer = {"conv2d": partial(halfdisc.plain, labels, bins, [5, 10, 20], 8, "none")}
        (theirs,) = peer.values()
        assert (ours() - torch.as_tensor(theirs())).abs().max() < 1e-3
        yield row(f"321×481, {bins} bins", {"edgekit": ours, **peer}, device, 0, ours().nbytes)


def edge_nms_rows(device: str, compile_peers: bool) -> Iterator[Row]:
    edges = torch.tensor(edgekit.nbed(photo(481, 321)), device=device)
    maps = edges.repeat(1 if device == "cpu" else 256, 1, 1)
    for protocol in ("thin", "bsds"):
        calls: dict[str, Call] = {
            "edgekit": partial(edge_nms, maps, protocol),
            "eager": partial(suppression.plain, maps, protocol),
        }
        assert ((calls["edgekit"]() - calls["eager"]()).abs() > 1e-5).float().mean() < 1e-3
        if compile_peers:
            calls["compiled"] = compiled(calls["eager"], device)
        if device == "cpu" and protocol == "bsds" and find_spec("pyEdgeEval"):
            from pyEdgeEval.preprocess import fast_nms

            calls["fast_nms"] = partial(fast_nms, edges.numpy())
        result = row(f"{len(maps)}×321×481, {protocol}", calls, device, 0, 2 * maps.nbytes)
        yield result | {"Gpixel/s": maps.numel() / result["edgekit ms"] / 1e6}


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--no-compile", action="store_true", help="leave out torch.compile")
    arguments.add_argument("--device", nargs="+", choices=devices(), default=devices())
    options = arguments.parse_args()
    kernels = {
        "meta block": meta_block_rows,
        "half-disc χ²": halfdisc_rows,
        "edge NMS": edge_nms_rows,
    }
    tables = (
        (f"{name}, {device}", rows(device, not options.no_compile))
        for device in options.device
        for name, rows in kernels.items()
    )
    with torch.no_grad():
        report(tables, options.json)


if __name__ == "__main__":
    main()
