"""What a training run does, and the named presets."""

from dataclasses import dataclass, replace
from typing import Literal


@dataclass(frozen=True)
class Augmentation:
    """How a training window is cut from an image. Each sample draws its own choices."""

    window: tuple[int, int]
    vertical_flips: bool = False
    #: The number of evenly spaced angles, and the share of windows that take one.
    angles: int = 1
    turned: float = 1.0
    scales: tuple[float, ...] = (1.0,)
    #: Zoom until the window just fits in the turned image, in place of a random crop.
    fit: bool = False
    gammas: tuple[float, ...] = (1.0,)
    #: Change colours; make some windows grey, dark, noisy, blurred or blocky.
    degrade: bool = False
    #: The share of windows that are drawings, screens or flat fields made on the spot.
    synthetic: float = 0.0


@dataclass(frozen=True)
class Recipe:
    """Everything about a run but its data."""

    #: The NBED configuration, or `pblite`, to start afresh, unless there are `weights` to tune.
    config: str
    augmentation: Augmentation
    weights: str | None = None
    #: A timm model whose weights start the semantic encoder.
    pretrained: str | None = None
    #: `graded` is cross-entropy on the people's mean; `balanced` is the paper's.
    loss: Literal["graded", "balanced"] = "graded"
    #: The paper's λ.
    balance: float = 1.1
    optimizer: Literal["muon", "adam"] = "muon"
    rate: float = 3e-3
    weight_decay: float = 0.05
    #: The share of a frozen backbone's channels that each window goes without.
    dropout: float = 0.0
    #: `linear` warms up, holds and falls to 0; `steps` falls tenfold twice, as in the paper.
    schedule: Literal["linear", "steps"] = "linear"
    #: Windows in one step, over all processes.
    batch: int = 8
    #: The budget: `minutes` if given, else `steps`, else `passes` over the labelled images.
    minutes: float | None = None
    steps: int | None = None
    passes: int | None = None
    #: How far right of and below a label's pixel the boundary lies.
    label_offset: float = 0.0
    #: With a teacher: its share of a labelled image's target, and the sizes whose maps it averages.
    teacher_share: float = 0.7
    teacher_scales: tuple[float, ...] = (1,)
    #: SepConv blocks to add to each stage of the starting network.
    added_blocks: tuple[int, int, int] = (0, 0, 0)
    #: Learn a plane for each of the details 0, 0.5 and 1.
    details: bool = False
    #: If not 0, a frozen backbone sees this many fixed copies of each image once, at the
    #: augmentation's scales in turn, and windows are cut from its stored maps.
    views: int = 0
    seed: int = 0


def _paper(augmentation: Augmentation, copies: int, balance: float) -> Recipe:
    """Six epochs, each of which sees every image in as many copies as the paper's table 2 has."""
    return Recipe(
        "paper",
        augmentation,
        pretrained="caformer_m36.sail_in22k_ft_in1k_384",
        loss="balanced",
        balance=balance,
        optimizer="adam",
        rate=1e-4,
        weight_decay=5e-4,
        schedule="steps",
        batch=4,
        passes=6 * copies,
    )


_VARIED = Augmentation(
    (192, 192),
    angles=72,
    turned=0.4,
    scales=(0.7, 0.8, 0.9, 1.0, 1.0, 1.0, 1.0, 1.1, 1.2, 1.3, 1.4),
    degrade=True,
    synthetic=0.04,
)
_THREE_SCALES = (0.5, 1.0, 1.5)
# Averaged over BSDS500's training images, the gradient peaks this far from the labels.
_BSDS_OFFSET = 0.9
_ACCURATE = Recipe(
    "accurate",
    replace(_VARIED, window=(256, 256), turned=0.3),
    weight_decay=0.2,
    dropout=0.25,
    batch=6,
    steps=2600,
    label_offset=_BSDS_OFFSET,
)
# Larger windows, less often turned or scaled, leave a small network more for upright photos.
_FAST_FINISH = Recipe(
    "fast",
    replace(
        _VARIED,
        window=(224, 224),
        turned=0.15,
        scales=(0.8, 0.9, 1.0, 1.0, 1.0, 1.0, 1.0, 1.1, 1.25),
        synthetic=0.06,
    ),
    weights="fast",
    rate=2.5e-3,
    steps=8300,
    label_offset=_BSDS_OFFSET,
    details=True,
)

PRESETS: dict[str, Recipe] = {
    "finetune": Recipe(
        "fast", replace(_VARIED, degrade=False, synthetic=0.0), "fast", rate=1e-3, steps=1000
    ),
    "fast": Recipe("fast", _VARIED, rate=4e-3, batch=12, steps=11_500, label_offset=_BSDS_OFFSET),
    "accurate": _ACCURATE,
    # Windows that are more like whole, upright photos, as the backbone sees them in use.
    "accurate-finish": replace(
        _ACCURATE,
        augmentation=replace(
            _VARIED, window=(320, 320), turned=0.1, scales=(0.9, 1.0, 1.0, 1.0, 1.0, 1.1, 1.2)
        ),
        weights="accurate",
        rate=7e-4,
        dropout=0.1,
        batch=4,
        steps=1000,
    ),
    "best": Recipe(
        "best",
        Augmentation((192, 192), scales=(1.0, 0.8), degrade=True, synthetic=0.06),
        weight_decay=0.2,
        dropout=0.25,
        steps=800,
        label_offset=_BSDS_OFFSET,
        details=True,
        views=2,
    ),
    # The last stages of the shipped students, which need a teacher of three details.
    "fast-distil": Recipe(
        "fast",
        replace(_VARIED, synthetic=0.07),
        weights="fast",
        rate=2.5e-3,
        batch=10,
        steps=4000,
        label_offset=_BSDS_OFFSET,
        details=True,
    ),
    "fast-finish": _FAST_FINISH,
    # The pictures of `tools/make_copies.py` are turned and scaled already.
    "fast-copies": replace(
        _FAST_FINISH,
        augmentation=replace(
            _FAST_FINISH.augmentation,
            turned=0.1,
            scales=(0.85, 0.92, 1.0, 1.0, 1.0, 1.0, 1.0, 1.1, 1.2),
            synthetic=0.05,
        ),
        rate=2e-3,
        steps=7600,
    ),
    "accurate-distil": Recipe(
        "accurate",
        Augmentation((192, 192), scales=(1.0, 1.1), degrade=True, synthetic=0.06),
        weights="accurate",
        rate=1.5e-3,
        weight_decay=0.1,
        dropout=0.1,
        steps=3600,
        label_offset=_BSDS_OFFSET,
        details=True,
        views=2,
    ),
    "pblite": Recipe(
        "pblite",
        replace(_VARIED, turned=0.0, scales=(1.0,), degrade=False, synthetic=0.02),
        rate=2e-2,
        weight_decay=0.0,
        batch=4,
        steps=1800,
        label_offset=_BSDS_OFFSET,
    ),
    "paper-bsds": _paper(
        Augmentation((321, 481), vertical_flips=True, angles=25, fit=True), 4 * 25, 1.1
    ),
    "paper-nyud": _paper(Augmentation((400, 400), angles=4, scales=_THREE_SCALES), 2 * 3 * 4, 1.3),
    "paper-biped": _paper(
        Augmentation((400, 400), angles=16, scales=_THREE_SCALES, gammas=(0.3, 0.6, 1.0)),
        2 * 3 * 16 * 3,
        1.1,
    ),
}
