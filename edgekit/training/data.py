"""The stream of training windows. Window n depends on the seed and n alone, so runs resume."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import count
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.utils.data import Dataset

from edgekit.io.images import read_image
from edgekit.io.labels import LabelKind, check_sizes, read_labels
from edgekit.system.errors import MISTAKES, refuse
from edgekit.training import augment, synthetic
from edgekit.training.augment import Layer
from edgekit.training.recipes import Augmentation, Recipe

#: Our networks mark the pixel before a step, half a pixel from it.
MAP_OFFSET = 0.5
_CACHE_BYTES = 2**31

#: Row n puts a label in the plane of the nth detail.
_PLANES = np.eye(3, dtype=np.float32)
_DEFAULT_PLANE = 1

#: An image, 3×H×W; its target, planes×H×W; and perhaps a frozen backbone's maps of the image.
Window = tuple[Tensor, ...]


class Loaded(NamedTuple):
    image: np.ndarray
    layers: list[Layer]


@dataclass
class Example:
    """An image with people's labels, a teacher's, or both."""

    image: Path
    labels: list[Path] = field(default_factory=list)
    taught: Path | None = None
    #: Labels of every edge, for the highest detail.
    full_labels: list[Path] = field(default_factory=list)
    label_kind: LabelKind = "lines"

    @property
    def files(self) -> list[Path]:
        return [self.image, *self.labels, *self.full_labels]


@lru_cache(maxsize=4)
def _shuffled(seed: int, epoch: int, size: int) -> np.ndarray:
    return np.random.default_rng((seed, 0, epoch)).permutation(size)


def _drawn_layers(example: Example, shape: tuple[int, ...], recipe: Recipe) -> list[Layer]:
    """What people drew, with a share of 1 in each plane that they drew."""
    layers = []
    if example.labels:
        people = read_labels(example.labels, kind=example.label_kind)
        check_sizes(str(example.image), shape, people, str(example.labels[0]))
        layers.append(Layer(np.mean(people, axis=0), recipe.label_offset, _PLANES[1]))
        if recipe.details:
            layers.append(Layer(min(people, key=np.sum), recipe.label_offset, _PLANES[0]))
    if example.full_labels:
        layers.append(Layer(np.mean(read_labels(example.full_labels), axis=0), 0, _PLANES[2]))
    return layers


def _layers(example: Example, shape: tuple[int, ...], recipe: Recipe) -> list[Layer]:
    layers = _drawn_layers(example, shape, recipe)
    if example.taught:
        maps = torch.from_numpy(np.load(example.taught)).float().numpy()  # NumPy widens slowly.
        planes = _PLANES if maps.ndim == 3 else _PLANES[[_DEFAULT_PLANE]]
        kept = 1 - recipe.teacher_share
        layers = [layer._replace(share=layer.share * kept) for layer in layers]
        rest = 1 - sum(layer.share for layer in layers)
        for label, plane in zip(maps.reshape(-1, *shape[:2]), planes, strict=True):
            layers.append(Layer(label, MAP_OFFSET, plane * rest))
    return layers


class Windows(Dataset[Window]):
    """An endless sequence of windows, one pass over the examples at a time."""

    def __init__(self, examples: list[Example], recipe: Recipe) -> None:
        self.examples = examples
        self.recipe = recipe
        # Labelled images are fewer and worth more than those that only a teacher has seen.
        mixed = not all(example.labels for example in examples)
        self.order = [
            index
            for index, example in enumerate(examples)
            for _ in range(2 if mixed and example.labels else 1)
        ]
        self._cache: dict[int, Loaded] = {}
        self._cached_bytes = 0

    def _load(self, index: int) -> Loaded:
        if index in self._cache:
            return self._cache[index]
        example = self.examples[index]
        image = np.ascontiguousarray(read_image(example.image))
        loaded = Loaded(image, _layers(example, image.shape, self.recipe))
        if self._cached_bytes < _CACHE_BYTES:
            self._cached_bytes += image.nbytes + sum(layer.label.nbytes for layer in loaded.layers)
            self._cache[index] = loaded
        return loaded

    def _example_at(self, number: int) -> int:
        epoch, place = divmod(number, len(self.order))
        return self.order[_shuffled(self.recipe.seed, epoch, len(self.order))[place]]

    def _window(self, index: int | None, plan: Augmentation, rng: Generator) -> Window:
        """A window of this example, or with None a synthetic one."""
        recipe = self.recipe
        if index is None:
            image, target = synthetic.draw(plan.window, rng)
        else:
            offset = min(recipe.label_offset, MAP_OFFSET)
            smooth = recipe.loss == "graded"
            image, target = augment.cut(*self._load(index), plan, rng, offset, smooth)
            image = image / np.float32(255) if image.dtype == np.uint8 else image.clip(0, 1)
        image = image ** float(rng.choice(plan.gammas))
        if plan.degrade:
            image = augment.degrade(image, rng)
        if not recipe.details:
            target = target[..., [_DEFAULT_PLANE]]
        return torch.from_numpy(image).permute(2, 0, 1), torch.from_numpy(target).permute(2, 0, 1)

    def __getitem__(self, number: int) -> Window:
        plan = self.recipe.augmentation
        rng = np.random.default_rng((self.recipe.seed, 1, number))
        index = None if rng.random() < plan.synthetic else self._example_at(number)
        return self._window(index, plan, rng)


def check(examples: list[Example]) -> None:
    """Read every file once, and name those that cannot be trained on."""
    problems = []
    for example in examples:
        try:
            shape = read_image(example.image).shape
            for label in example.labels + example.full_labels:
                kind = example.label_kind if label in example.labels else "lines"
                check_sizes(str(example.image), shape, read_labels(label, kind=kind), str(label))
        except MISTAKES as error:
            problems.append(str(error))
    refuse(problems)


def batches(first_step: int, batch: int, rank: int, ranks: int) -> Iterator[list[int]]:
    """The numbers of the windows that one process takes at each step."""
    for step in count(first_step):
        yield list(range(step * batch + rank, (step + 1) * batch, ranks))
