"""Starting, validating and saving each kind of model that can be trained."""

from copy import deepcopy
from functools import partial
from pathlib import Path
from typing import Any

import torch

from edgekit.classical import learned
from edgekit.inference.inputs import detect
from edgekit.inference.precision import Runner
from edgekit.inference.scales import predict
from edgekit.io.datasets import Pair
from edgekit.io.weightfile import building
from edgekit.network import store
from edgekit.network.config import CONFIGS
from edgekit.network.foreign import load_pretrained_encoder
from edgekit.network.fusion import fuse
from edgekit.network.model import NBED
from edgekit.scoring.benchmark import evaluate
from edgekit.training.data import Windows
from edgekit.training.loop import Trainable

_DICTIONARY_WINDOWS = 128
_VALIDATION_THRESHOLDS = 33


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
            return store.load(recipe.weights)
        model = NBED(CONFIGS[recipe.config])
        if recipe.pretrained:
            load_pretrained_encoder(model, recipe.pretrained)
    # Start at the share of edges in a label, which the first steps would otherwise be spent on.
    if recipe.loss == "graded" and model.config.head == "plain":
        torch.nn.init.constant_(model.get_parameter("head.final.conv.bias"), -2.5)
    return model


def validation_ods(model: Trainable, pairs: list[Pair], device: torch.device) -> float:
    neural = isinstance(model, NBED)
    if isinstance(model, NBED):
        detector = partial(predict, Runner(fuse(deepcopy(model))))
    else:
        detector = partial(predict, model.boundaries, thin=True)
    images, labels = zip(*pairs, strict=True)
    run = partial(detect, detector, device=device)
    return evaluate(images, labels, nms=neural, thresholds=_VALIDATION_THRESHOLDS, detector=run).ods


def save_model(model: Trainable, path: Path, **card: Any) -> None:
    if isinstance(model, NBED):
        store.save(model, path, **card)
    else:
        learned.save(model, path, **card)
