# Written by tools/write_stub.py from the `binding.cpp` files. Do not edit.
from collections.abc import Callable, Sequence
from typing import Literal, TypeAlias

from numpy import ndarray
from torch import Tensor

_Memory: TypeAlias = Tensor | ndarray | None
_Target: TypeAlias = tuple[str, int, int, int]

BUILD: str
CELL: int
COMBINE_BASIS: int
COMBINE_HIDDEN: int
COMBINE_INPUTS: int
COMBINE_ORIENTATIONS: int
COMBINE_OUTPUTS: int
DECODER_CHANNELS: int
EMULATED: bool
GPU_HEAD: int
INSTANCE_NORM_EPSILON: float
JOIN_ALONG: float
JOIN_FAR: float
JOIN_FLOOR: float
JOIN_GAIN: float
JOIN_HOLLOW: float
JOIN_LEAST_CURVATURE: float
JOIN_NEAR: float
JOIN_PULL: float
JOIN_REST: float
JOIN_SOFT_TRUST: float
JOIN_SUPPORT: float
JOIN_UNSUPPORTED: float
LARGE_TILE: int
LAYER_NORM_EPSILON: float
LEAST_PEAK: float
MAX_CPU_FILTER_SIDE: int
MAX_DIMENSIONS: int
MAX_FILTER_SIDE: int
MAX_ORIENTATIONS: int
MAX_RADII: int
MAX_RADIUS: int
MOST_TILE_WARPS: int
NMS_CLIMB_FLOOR: float
NMS_CLIMB_RATIO: float
NMS_CLIMB_STEPS: int
NMS_SADDLE_DROP: float
PEAK_WORDS: int
SLABS: int
SMALL_TILE: int
WHY_NO_CUDA: str

def attend(
    target: _Target,
    /,
    *,
    queries: _Memory,
    memory: _Memory,
    attended: _Memory,
    batch: int,
    height: int,
    width: int,
    channels: int,
    pool: int,
    precision: Literal["float32", "bfloat16", "float16"],
) -> None: ...
def attention(
    target: _Target,
    /,
    *,
    input: _Memory,
    output: _Memory,
    workspace: _Memory,
    weights: _Memory,
    batch: int,
    height: int,
    width: int,
    channels: int,
    hidden: int,
    blocks: int,
    head: int,
    pool: int,
    gelu: bool,
    outsiders: int,
    arithmetic: Literal["float32", "bfloat16", "int8"],
) -> None: ...
def attention_step(
    target: _Target,
    /,
    *,
    input: _Memory,
    attended: _Memory,
    output: _Memory,
    queries: _Memory,
    memory: _Memory,
    ending: _Memory,
    next: _Memory,
    tokens: int,
    channels: int,
    hidden: int,
    precision: Literal["float32", "bfloat16", "float16"],
) -> None: ...
def attention_workspace(
    *,
    tokens: int,
    channels: int,
) -> int: ...
def average_linkage(
    *,
    edges: _Memory,
    basins: _Memory,
    height: int,
    width: int,
    count: int,
    pairs: _Memory,
    strengths: _Memory,
    areas: _Memory,
    contour_map: _Memory,
    stop: _Memory,
) -> None: ...
def avx512_has(
    *,
    arithmetic: Literal["float32", "bfloat16", "int8"],
) -> bool: ...
def channel_norm(
    target: _Target,
    /,
    *,
    input: _Memory,
    gain: _Memory,
    output: _Memory,
    count: int,
    channels: int,
    precision: Literal["float32", "bfloat16", "float16"],
) -> None: ...
def combine(
    target: _Target,
    /,
    *,
    derivatives: _Memory,
    steering: _Memory,
    cues: _Memory,
    coarse: _Memory,
    first: _Memory,
    first_bias: _Memory,
    second: _Memory,
    second_bias: _Memory,
    output: _Memory,
    batch: int,
    height: int,
    width: int,
    orientations: int,
    basis: int,
    filters: int,
    cue_count: int,
    handed: int,
    hidden: int,
    outputs: int,
) -> None: ...
def conv(
    target: _Target,
    /,
    *,
    input: _Memory,
    weights: _Memory,
    bias: _Memory,
    coarse: _Memory,
    output: _Memory,
    batch: int,
    height: int,
    width: int,
    inputs: int,
    out_height: int,
    out_width: int,
    outputs: int,
    kernel: int,
    stride: int,
    padding: int,
    relu: bool,
    precision: Literal["float32", "bfloat16", "float16"],
    arithmetic: Literal["float32", "bfloat16", "int8"],
) -> None: ...
def conv_gradient(
    target: _Target,
    /,
    *,
    input: _Memory,
    gradient: _Memory,
    sums: _Memory,
    batch: int,
    height: int,
    width: int,
    inputs: int,
    out_height: int,
    out_width: int,
    outputs: int,
    kernel: int,
    stride: int,
    parts: int,
) -> None: ...
def correlate(
    target: _Target,
    /,
    *,
    input: _Memory,
    taps: _Memory,
    sources: _Memory,
    output: _Memory,
    batch: int,
    planes: int,
    height: int,
    width: int,
    filters: int,
    side: int,
) -> None: ...
def count_matches(
    target: _Target,
    /,
    *,
    levels: _Memory,
    truths: _Memory,
    counts: _Memory,
    people: int,
    height: int,
    width: int,
    thresholds: int,
    radius: float,
    stop: _Memory,
) -> None: ...
def cuda_architecture(
    *,
    device: int,
) -> int: ...
def cuda_launches() -> int: ...
def cuda_multiprocessors(
    *,
    device: int,
) -> int: ...
def cuda_problem(
    *,
    device: int,
) -> str: ...
def cuda_shared_bytes(
    *,
    device: int,
) -> int: ...
def cue_labels(
    target: _Target,
    /,
    *,
    planes: _Memory,
    finer: _Memory,
    dictionary: _Memory,
    labels: _Memory,
    batch: int,
    height: int,
    width: int,
    derivatives: int,
    features: Sequence[int],
    textons: int,
    bins: int,
    colour_knee: float,
    feature_knee: float,
) -> None: ...
def depthwise(
    target: _Target,
    /,
    *,
    input: _Memory,
    taps: _Memory,
    output: _Memory,
    partner: _Memory,
    sums: _Memory,
    batch: int,
    height: int,
    width: int,
    channels: int,
) -> None: ...
def edge_nms(
    target: _Target,
    /,
    *,
    input: _Memory,
    output: _Memory,
    terrain: _Memory,
    batch: int,
    height: int,
    width: int,
    protocol: Literal["thin", "crests", "bsds"],
) -> None: ...
def expanded_size(
    *,
    batch: int,
    height: int,
    width: int,
    channels: int,
) -> int: ...
def fit_curves(
    *,
    points: _Memory,
    starts: _Memory,
    count: int,
    tolerance: float,
    curves: _Memory,
) -> bytearray: ...
def halfdisc(
    target: _Target,
    /,
    *,
    labels: _Memory,
    wedges: _Memory,
    output: _Memory,
    batch: int,
    height: int,
    width: int,
    bins: int,
    orientations: int,
    radii: int,
    radius: Sequence[int],
    reach: int,
    reduction: Literal["none", "mean", "max"],
) -> None: ...
def halve(
    target: _Target,
    /,
    *,
    pixels: Tensor,
    output: _Memory,
    batch: int,
    height: int,
    width: int,
    bytes: bool,
) -> None: ...
def hysteresis(
    *,
    edges: _Memory,
    height: int,
    width: int,
    low: float,
) -> None: ...
def instance_norm(
    target: _Target,
    /,
    *,
    input: _Memory,
    output: _Memory,
    moments: _Memory,
    pixels: int,
    batch: int,
    channels: int,
    precision: Literal["float32", "bfloat16", "float16"],
) -> None: ...
def instruction_sets() -> str: ...
def join(
    target: _Target,
    /,
    *,
    coarse: _Memory,
    fine: _Memory,
    sharpness: _Memory,
    output: _Memory,
    batch: int,
    height: int,
    width: int,
    coarse_height: int,
    coarse_width: int,
    step_y: float,
    step_x: float,
    weight: float,
    reach: float,
) -> None: ...
def match(
    target: _Target,
    /,
    *,
    predicted: _Memory,
    truth: _Memory,
    pairs: _Memory,
    height: int,
    width: int,
    radius: float,
    stop: _Memory,
) -> None: ...
def matrix_size(
    *,
    arithmetic: Literal["float32", "bfloat16", "int8"],
    depth: int,
    columns: int,
) -> int: ...
def merge(
    target: _Target,
    /,
    *,
    fine: _Memory,
    coarse: _Memory,
    bias: _Memory,
    output: _Memory,
    batch: int,
    height: int,
    width: int,
    channels: int,
    coarse_height: int,
    coarse_width: int,
    coarse_channels: int,
    merge: Literal["sum", "concatenation"],
    relu: bool,
    precision: Literal["float32", "bfloat16", "float16"],
) -> None: ...
def meta_block(
    target: _Target,
    /,
    *,
    input: _Memory,
    output: _Memory,
    workspace: _Memory,
    matrices: _Memory,
    filters: _Memory,
    batch: int,
    height: int,
    width: int,
    channels: int,
    hidden: int,
    blocks: int,
    tile_pixels: int,
    tile_warps: int,
    precision: Literal["float32", "bfloat16", "float16"],
    arithmetic: Literal["float32", "bfloat16", "int8"],
) -> None: ...
def narrow_matrix(
    target: _Target,
    /,
    *,
    panels: _Memory,
    output: _Memory,
    depth: int,
    columns: int,
    arithmetic: Literal["float32", "bfloat16", "int8"],
    linear: bool,
) -> None: ...
def nearest(
    target: _Target,
    /,
    *,
    points: _Memory,
    centres: _Memory,
    labels: _Memory,
    count: int,
    dimensions: int,
    clusters: int,
) -> None: ...
def opponent(
    target: _Target,
    /,
    *,
    pixels: Tensor,
    matrix: _Memory,
    output: _Memory,
    batch: int,
    height: int,
    width: int,
    out_height: int,
    out_width: int,
    bytes: bool,
) -> None: ...
def peak_products(
    target: _Target,
    /,
    *,
    rounds: int,
    arithmetic: Literal["float32", "bfloat16", "int8"],
) -> None: ...
def plan_tour(
    *,
    ends: _Memory,
    count: int,
    tour: _Memory,
) -> None: ...
def prepare(
    target: _Target,
    /,
    *,
    pixels: Tensor,
    output: _Memory,
    batch: int,
    height: int,
    width: int,
    padded_height: int,
    padded_width: int,
    out_height: int,
    out_width: int,
    margin: int,
    bytes: bool,
    scale: Sequence[float],
    shift: Sequence[float],
    precision: Literal["float32", "bfloat16", "float16"],
) -> None: ...
def record(*, function: Callable[[], Tensor]) -> tuple[object, Tensor]: ...
def refine_contours(
    *,
    points: _Memory,
    starts: _Memory,
    count: int,
    edges: _Memory,
    bytes: _Memory,
    floats: _Memory,
    height: int,
    width: int,
    stop: _Memory,
) -> None: ...
def replay(*, steps: object, threads: int) -> None: ...
def roughness(
    target: _Target,
    /,
    *,
    pixels: Tensor,
    output: _Memory,
    batch: int,
    height: int,
    width: int,
    bytes: bool,
) -> None: ...
def sharpen(
    target: _Target,
    /,
    *,
    logits: Tensor,
    output: _Memory,
    batch: int,
    height: int,
    width: int,
    power: int,
    precision: Literal["float32", "bfloat16", "float16"],
) -> None: ...
def shrink(
    target: _Target,
    /,
    *,
    input: _Memory,
    output: _Memory,
    planes: int,
    height: int,
    width: int,
) -> None: ...
def star(
    target: _Target,
    /,
    *,
    input: _Memory,
    gradient: _Memory,
    output: _Memory,
    sums: _Memory,
    count: int,
    parts: int,
    scale: float,
    bias: float,
) -> None: ...
def strongest(
    target: _Target,
    /,
    *,
    logits: _Memory,
    output: _Memory,
    batch: int,
    planes: int,
    padded_height: int,
    padded_width: int,
    height: int,
    width: int,
) -> None: ...
def thin(
    *,
    map: _Memory,
    height: int,
    width: int,
    stop: _Memory,
) -> None: ...
def tile_shared_bytes(
    *,
    pixels: int,
    channels: int,
    wide: int,
) -> int: ...
def trace_contours(
    *,
    mask: _Memory,
    edges: _Memory,
    height: int,
    width: int,
    min_length: float,
    stop: _Memory,
) -> bytearray: ...
def watershed(
    *,
    terrain: _Memory,
    basins: _Memory,
    height: int,
    width: int,
    stop: _Memory,
) -> None: ...
def winograd(
    target: _Target,
    /,
    *,
    fine: _Memory,
    coarse: _Memory,
    weights: _Memory,
    bias: _Memory,
    output: _Memory,
    sums: _Memory,
    batch: int,
    height: int,
    width: int,
    channels: int,
    coarse_height: int,
    coarse_width: int,
    coarse_channels: int,
    outputs: int,
    norm: Literal["bias", "instance"],
) -> None: ...
