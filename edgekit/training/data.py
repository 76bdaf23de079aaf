"""The stream of training windows. Window n depends on the seed and n alone, so runs resume."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import count
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from edgekit.io.images import read_image
from edgekit.io.labels import check_sizes, read_labels
from edgekit.system.errors import MISTAKES, refuse
from edgekit.training import augment, synthetic
from edgekit.training.recipes import Recipe

#: Our networks mark the pixel before a step, half a pixel from it.
MAP_OFFSET = 0.5
_CACHE_BYTES = 2**31

Loaded = tuple[np.ndarray, list[tuple[np.ndarray, float, float]]]


@dataclass
class Example:
    """An image with people's labels, a teacher's, or both."""

    image: Path
    labels: list[Path] = field(default_factory=list)
    taught: Path | None = None

    @property
    def files(self) -> list[Path]:
        return [self.image, *self.labels]


@lru_cache(maxsize=4)
def _shuffled(seed: int, epoch: int, size: int) -> np.ndarray:
    return np.random.default_rng((seed, 0, epoch)).permutation(size)


class Windows(Dataset[tuple[Tensor, Tensor]]):
    """An endless sequence of (3×H×W image, 1×H×W target), one pass over the examples at a time."""

    def __init__(self, examples: list[Example], recipe: Recipe) -> None:
        self.examples, self.recipe = examples, recipe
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
        share = 0.0 if not example.taught else self.recipe.teacher_share if example.labels else 1.0
        layers = []
        if example.labels:
            people = read_labels(example.labels)
            check_sizes(str(example.image), image.shape, people, str(example.labels[0]))
            layers.append((np.mean(people, axis=0), self.recipe.label_offset, 1 - share))
        if example.taught:
            layers.append((np.load(example.taught).astype(np.float32), MAP_OFFSET, share))
        if self._cached_bytes < _CACHE_BYTES:
            self._cached_bytes += image.nbytes + sum(layer[0].nbytes for layer in layers)
            self._cache[index] = image, layers
        return image, layers

    def __getitem__(self, number: int) -> tuple[Tensor, Tensor]:
        recipe, plan = self.recipe, self.recipe.augmentation
        rng = np.random.default_rng((recipe.seed, 1, number))
        if rng.random() < plan.synthetic:
            image, target = synthetic.draw(plan.window, rng)
        else:
            epoch, place = divmod(number, len(self.order))
            index = self.order[_shuffled(recipe.seed, epoch, len(self.order))[place]]
            offset, smooth = min(recipe.label_offset, MAP_OFFSET), recipe.loss == "graded"
            image, target = augment.cut(*self._load(index), plan, rng, offset, smooth)
            image = image / np.float32(255) if image.dtype == np.uint8 else image.clip(0, 1)
        image = image ** float(rng.choice(plan.gammas))
        if plan.degrade:
            image = augment.degrade(image, rng)
        return torch.from_numpy(image).permute(2, 0, 1), torch.from_numpy(target)[None]


def check(examples: list[Example]) -> None:
    """Read every file once, and name those that cannot be trained on."""
    problems = []
    for example in examples:
        try:
            shape = read_image(example.image).shape
            for label in example.labels:
                check_sizes(str(example.image), shape, read_labels(label), str(label))
        except MISTAKES as error:
            problems.append(str(error))
    refuse(problems)


def batches(first_step: int, batch: int, rank: int, ranks: int) -> Iterator[list[int]]:
    """The numbers of the windows that one process takes at each step."""
    for step in count(first_step):
        yield list(range(step * batch + rank, (step + 1) * batch, ranks))
