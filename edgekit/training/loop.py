"""The training loop: budgets, checkpoints, the log, mixed precision and several processes."""

import json
import math
import time
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel
from torch.utils.data import DataLoader

from edgekit.classical.learned import LearnedPb
from edgekit.io.weightfile import restore, trained_state
from edgekit.network.model import NBED
from edgekit.system.errors import InputError
from edgekit.system.files import digest
from edgekit.system.progress import progress_bar
from edgekit.training import losses
from edgekit.training.checkpoint import load_checkpoint, save_checkpoint
from edgekit.training.data import Windows, batches
from edgekit.training.optimizers import make_optimizers, rate_factor
from edgekit.training.ranks import Ranks
from edgekit.training.recipes import Recipe

CHECKPOINT = "checkpoint.pt"
CHECKPOINT_SECONDS = 60.0
LOG_STEPS = 50
VALIDATIONS = 5

Trainable = NBED | LearnedPb


class Objective(nn.Module):
    """The model and its loss as one module, for DistributedDataParallel."""

    def __init__(self, model: Trainable, recipe: Recipe) -> None:
        super().__init__()
        self.model, self.recipe = model, recipe
        for module in model.modules():
            if isinstance(module, nn.Dropout2d):
                module.p = recipe.dropout

    def forward(self, images: Tensor, targets: Tensor) -> Tensor:
        logits = self.model.logits(images).float()
        if self.recipe.loss == "balanced":
            return losses.balanced(logits, targets, self.recipe.balance)
        return losses.graded(logits, targets)


class Run:
    """A training run that lives in a folder, and goes on from the checkpoint there."""

    def __init__(
        self, model: Trainable, windows: Windows, folder: Path, ranks: Ranks, half: bool
    ) -> None:
        self.model = model.to(ranks.device)
        nn.utils.convert_conv2d_weight_memory_format(model, torch.channels_last)
        self.windows, self.recipe = windows, windows.recipe
        self.folder, self.ranks, self.half = folder, ranks, half
        self.optimizers = make_optimizers(model, self.recipe)
        self.rates = [group["lr"] for group in self.groups()]
        self.step, self.seconds = 0, 0.0
        self.checkpoint = folder / CHECKPOINT
        #: What must be the same for a checkpoint to be this run's.
        self.identity = {
            **asdict(self.recipe),
            "data": digest(*(file for example in windows.examples for file in example.files)),
            "teacher": next((e.taught.parent.name for e in windows.examples if e.taught), None),
        }
        if self.checkpoint.exists():
            self._resume()

    def groups(self) -> list[dict[str, Any]]:
        return [group for optimizer in self.optimizers for group in optimizer.param_groups]

    def _resume(self) -> None:
        saved = load_checkpoint(self.checkpoint)
        changed = [key for key, value in saved["identity"].items() if self.identity[key] != value]
        if changed:
            raise InputError(
                f"{self.checkpoint} is from a run with other {', '.join(changed)}; "
                "repeat that run's command to resume it, or choose another output folder"
            )
        restore(self.model, saved["model"], self.checkpoint, "run")
        for optimizer, state in zip(self.optimizers, saved["optimizers"], strict=True):
            optimizer.load_state_dict(state)
        self.step, self.seconds = saved["step"], saved["seconds"]

    def _save(self) -> None:
        state = trained_state(self.model)
        if not all(tensor.isfinite().all() for tensor in state.values()):
            raise self._diverged()
        if self.ranks.first:
            contents = {
                "identity": self.identity,
                "config": asdict(self.model.config) if isinstance(self.model, NBED) else None,
                "model": state,
                "optimizers": [optimizer.state_dict() for optimizer in self.optimizers],
                "step": self.step,
                "seconds": self.seconds,
            }
            save_checkpoint(self.checkpoint, contents)

    def _diverged(self) -> FloatingPointError:
        return FloatingPointError(
            f"the loss or the weights turned NaN or infinite at step {self.step}; "
            f"{self.checkpoint} holds the last good state. Try a lower rate"
        )

    def _log(self, **fields: Any) -> None:
        if self.ranks.first:
            with (self.folder / "log.jsonl").open("a") as file:
                row = {"step": self.step, "seconds": round(self.seconds, 1), **fields}
                print(json.dumps(row), file=file)

    @property
    def progress(self) -> float:
        recipe = self.recipe
        if recipe.minutes:
            return self.seconds / (60 * recipe.minutes)
        seen = (recipe.passes or 0) * len(self.windows.order)
        return self.step / (recipe.steps or math.ceil(seen / recipe.batch))

    def _advance(self, objective: nn.Module, images: Tensor, targets: Tensor) -> Tensor:
        device = self.ranks.device
        factor = rate_factor(self.recipe.schedule, self.progress)
        for group, rate in zip(self.groups(), self.rates, strict=True):
            group["lr"] = rate * factor
        with torch.enable_grad(), self.ranks.seeded(self.recipe.seed, self.step):
            with torch.autocast(device.type, torch.bfloat16, enabled=self.half):
                loss = objective(*(t.to(device, non_blocking=True) for t in (images, targets)))
            loss.backward()
        for optimizer in self.optimizers:
            optimizer.step()
            optimizer.zero_grad()
        return loss.detach()

    def finish(self, validate: Callable[[], float] | None, workers: int) -> None:
        """Train until the budget is spent."""
        ranks = self.ranks
        objective: nn.Module = Objective(self.model.train(), self.recipe)
        if ranks.count > 1:
            objective = DistributedDataParallel(objective)
        loader = DataLoader(
            self.windows,
            batch_sampler=batches(self.step, self.recipe.batch, ranks.rank, ranks.count),
            num_workers=workers,
            pin_memory=ranks.device.type == "cuda",
            generator=torch.Generator(),
        )
        self._save()
        recent, saved_at, status = [], self.seconds, ""
        with progress_bar(ranks.first) as bar:
            task, clock = bar.add_task("training", total=1), time.monotonic()
            for images, targets in loader:
                if (before := self.progress) >= 1:
                    break
                mine = self._advance(objective, images, targets).item()
                # Every process acts on the same means, so that all stop at the same step.
                loss, seconds = ranks.mean(mine, time.monotonic() - clock)
                clock = time.monotonic()
                if not math.isfinite(loss):
                    raise self._diverged()
                self.step, self.seconds = self.step + 1, self.seconds + seconds
                recent.append(loss)
                done = self.progress >= 1
                if done or self.step % LOG_STEPS == 0:
                    self._log(loss=sum(recent) / len(recent), rate=self.groups()[0]["lr"])
                    recent.clear()
                if done or self.seconds - saved_at > CHECKPOINT_SECONDS:
                    self._save()
                    saved_at = self.seconds
                if validate and int(self.progress * VALIDATIONS) > int(before * VALIDATIONS):
                    (ods,) = ranks.mean(validate() * ranks.count if ranks.first else 0)
                    self._log(ods=ods)
                    status, clock = f", ODS {ods:.3f}", time.monotonic()
                text = f"step {self.step}, loss {loss:.4g}{status}"
                bar.update(task, completed=self.progress, description=text)
        self.model.eval()
