"""Starting, validating and saving each kind of model that can be trained."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import torch

from edgekit.classical import learned
from edgekit.inference.inputs import detect
from edgekit.inference.precision import Runner
from edgekit.inference.tiling import tiled
from edgekit.io.datasets import Pair
from edgekit.io.labels import LabelKind
from edgekit.io.weightfile import building
from edgekit.network import store
from edgekit.network.blocks import MetaBlock, SepConv
from edgekit.network.config import CONFIGS
from edgekit.network.detail import DEFAULT_DETAIL, with_every_detail
from edgekit.network.foreign import load_pretrained_encoder
from edgekit.network.fused import FusedNBED
from edgekit.network.heads import PlainHead
from edgekit.network.model import NBED
from edgekit.ops import edge_nms
from edgekit.ops.pixels import BatchDetector
from edgekit.scoring.benchmark import evaluate
from edgekit.system.errors import InputError
from edgekit.training.data import Windows
from edgekit.training.loop import Trainable
from edgekit.training.recipes import Recipe

_DICTIONARY_WINDOWS = 128
_VALIDATION_THRESHOLDS = 33


def _deepen(model: NBED, added: tuple[int, ...]) -> None:
    """Add SepConv blocks to each stage, which change nothing until they have learned."""
    config = model.config
    stages: Any = model.get_submodule("encoders.semantic.stages")
    depths = []
    for stage, width, depth, count in zip(
        stages, config.stage_widths, config.sepconv_depths, added, strict=True
    ):
        for _ in range(count):
            mixer = SepConv(width)
            block = MetaBlock(width, config.mlp_ratio, mixer)
            torch.nn.init.zeros_(mixer.pwconv2.weight)
            torch.nn.init.zeros_(block.mlp.fc2.weight)
            stage.insert(depth, block)
        depths.append(depth + count)
    model.config = replace(config, sepconv_depths=(depths[0], depths[1], depths[2]))


def _trained_network(weights: str, details: bool) -> NBED:
    model = store.load_every_detail(weights) if details else store.load(weights)
    if details and model.config.planes == 1:
        if not isinstance(model.head, PlainHead):
            raise InputError(f"{weights} has a head that cannot learn levels of detail")
        model.head = with_every_detail(model.head)
        model.config = replace(model.config, planes=3)
    return model


def _fresh_network(recipe: Recipe) -> NBED:
    model = NBED(replace(CONFIGS[recipe.config], planes=3 if recipe.details else 1))
    if recipe.pretrained:
        load_pretrained_encoder(model, recipe.pretrained)
    # Start at the share of edges in a label, which the first steps would otherwise be spent on.
    if recipe.loss == "graded" and model.config.head == "plain":
        torch.nn.init.constant_(model.get_parameter("head.final.conv.bias"), -2.5)
    return model


def starting_model(windows: Windows) -> Trainable:
    recipe = windows.recipe
    with building(recipe.seed):
        if recipe.config == "pblite":
            if recipe.weights:
                return learned.load(recipe.weights)
            combiner = learned.LearnedPb()
            combiner.fit_textons(torch.stack([windows[i][0] for i in range(_DICTIONARY_WINDOWS)]))
            return combiner
        if recipe.weights:
            model = _trained_network(recipe.weights, recipe.details)
        else:
            model = _fresh_network(recipe)
        if any(recipe.added_blocks):
            _deepen(model, recipe.added_blocks)
    return model


def _detector(model: Trainable) -> BatchDetector:
    """The model as it is now, at the default detail."""
    if not isinstance(model, NBED):
        return lambda pixels: edge_nms(tiled(model.boundaries, pixels), "crests")
    fused = FusedNBED(model)
    if model.config.planes > 1:
        fused = fused.at_detail(DEFAULT_DETAIL)
    return partial(tiled, Runner(fused))


def validation_ods(
    model: Trainable, pairs: list[Pair], kind: LabelKind, device: torch.device
) -> float:
    images, labels = zip(*pairs, strict=True)
    run = partial(detect, _detector(model), device=device)
    thick = isinstance(model, NBED)
    score = evaluate(
        images, labels, nms=thick, thresholds=_VALIDATION_THRESHOLDS, detector=run, labels=kind
    )
    return score.ods


def save_model(model: Trainable, path: Path, **card: Any) -> None:
    if isinstance(model, NBED):
        store.save(model, path, **card)
    else:
        learned.save(model, path, **card)
