"""The training loop: budgets, checkpoints, the log, mixed precision and several processes."""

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
from edgekit.system.progress import ProgressLines, progress_bar
from edgekit.training import log, losses
from edgekit.training.checkpoint import CHECKPOINT, Checkpoint, Origin, save_checkpoint
from edgekit.training.data import Windows, batches
from edgekit.training.optimizers import make_optimizers, rate_factor
from edgekit.training.ranks import Ranks

CHECKPOINT_SECONDS = 60.0
LOG_STEPS = 50
VALIDATIONS = 5

Trainable = NBED | LearnedPb


class Run:
    """A training run that lives in a folder."""

    def __init__(
        self,
        model: Trainable,
        windows: Windows,
        origin: Origin,
        folder: Path,
        ranks: Ranks,
        half: bool,
    ) -> None:
        self.model = model.to(ranks.device)
        nn.utils.convert_conv2d_weight_memory_format(model, torch.channels_last)
        self.windows = windows
        self.recipe = windows.recipe
        self.origin = origin
        self.ranks = ranks
        self.half = half
        self.checkpoint = folder / CHECKPOINT
        self.log = folder / "log.jsonl"
        self.optimizers = make_optimizers(model, self.recipe)
        self.peak_rates = [group["lr"] for group in self.groups()]
        self.step = 0
        self.seconds = 0.0

    def groups(self) -> list[dict[str, Any]]:
        return [group for optimizer in self.optimizers for group in optimizer.param_groups]

    def resume(self, saved: Checkpoint) -> None:
        restore(self.model, saved.model, self.checkpoint, "this run")
        for optimizer, state in zip(self.optimizers, saved.optimizers, strict=True):
            optimizer.load_state_dict(state)
        self.step = saved.step
        self.seconds = saved.seconds
        if self.ranks.first:
            log.rewind(self.log, self.step)

    def _save(self) -> None:
        state = trained_state(self.model)
        if not all(tensor.isfinite().all() for tensor in state.values()):
            raise self._diverged()
        if self.ranks.first:
            checkpoint = Checkpoint(
                recipe=self.recipe,
                origin=self.origin,
                config=asdict(self.model.config) if isinstance(self.model, NBED) else None,
                model=state,
                optimizers=[optimizer.state_dict() for optimizer in self.optimizers],
                step=self.step,
                seconds=self.seconds,
            )
            save_checkpoint(self.checkpoint, checkpoint)

    def _diverged(self) -> FloatingPointError:
        return FloatingPointError(
            f"the loss or the weights turned NaN or infinite at step {self.step}; "
            f"{self.checkpoint} holds the last good state. Try a lower rate"
        )

    def _log(self, **fields: Any) -> None:
        if self.ranks.first:
            row = {"step": self.step, "seconds": round(self.seconds, 1), **fields}
            log.append_row(self.log, row)

    @property
    def progress(self) -> float:
        """The share of the budget that is spent."""
        recipe = self.recipe
        if recipe.minutes:
            return self.seconds / (60 * recipe.minutes)
        windows = (recipe.passes or 0) * len(self.windows.order)
        return self.step / (recipe.steps or math.ceil(windows / recipe.batch))

    def _advance(self, objective: nn.Module, *batch: Tensor) -> Tensor:
        device = self.ranks.device
        factor = rate_factor(self.recipe.schedule, self.progress)
        for group, rate in zip(self.groups(), self.peak_rates, strict=True):
            group["lr"] = rate * factor
        with torch.enable_grad(), self.ranks.seeded(self.recipe.seed, self.step):
            with torch.autocast(device.type, torch.bfloat16, enabled=self.half):
                loss = objective(*(tensor.to(device, non_blocking=True) for tensor in batch))
            loss.backward()
        for optimizer in self.optimizers:
            optimizer.step()
            optimizer.zero_grad()
        return loss.detach()

    def _loader(self, workers: int) -> DataLoader[Any]:
        ranks = self.ranks
        return DataLoader(
            self.windows,
            batch_sampler=batches(self.step, self.recipe.batch, ranks.rank, ranks.count),
            num_workers=workers,
            pin_memory=ranks.device.type == "cuda",
            generator=torch.Generator(),  # Its own, so that it draws nothing from the caller's.
        )

    def _validate(self, validate: Callable[[], float]) -> float:
        """The first process's ODS, which the others wait for."""
        (share,) = self.ranks.mean(validate() if self.ranks.first else 0)
        ods = share * self.ranks.count
        self._log(ods=ods)
        return ods

    def finish(self, validate: Callable[[], float] | None, workers: int) -> None:
        """Train until the budget is spent."""
        ranks = self.ranks
        objective: nn.Module = losses.Objective(self.model.train(), self.recipe)
        if ranks.count > 1:
            objective = DistributedDataParallel(objective)
        self._save()
        saved_at = self.seconds
        first_step = self.step + 1
        recent_losses = []
        validation = ""
        lines = ProgressLines(ranks.first)
        with progress_bar(ranks.first) as bar:
            task = bar.add_task("training", total=1)
            clock = time.monotonic()
            for batch in self._loader(workers):
                before = self.progress
                if before >= 1:
                    break
                own_loss = self._advance(objective, *batch).item()
                # Every process acts on the same means, so that all stop at the same step.
                loss, seconds = ranks.mean(own_loss, time.monotonic() - clock)
                clock = time.monotonic()
                if not math.isfinite(loss):
                    raise self._diverged()
                self.step += 1
                self.seconds += seconds
                done = self.progress >= 1

                recent_losses.append(loss)
                if done or self.step % LOG_STEPS == 0:
                    mean_loss = sum(recent_losses) / len(recent_losses)
                    self._log(loss=mean_loss, rate=self.groups()[0]["lr"])
                    recent_losses.clear()
                if done or self.seconds - saved_at > CHECKPOINT_SECONDS:
                    self._save()
                    saved_at = self.seconds
                if validate and int(self.progress * VALIDATIONS) > int(before * VALIDATIONS):
                    validation = f", ODS {self._validate(validate):.3f}"
                    clock = time.monotonic()  # Validation is not charged to the budget.

                text = f"step {self.step}, loss {loss:.4g}{validation}"
                bar.update(task, completed=self.progress, description=text)
                share = min(self.progress, 1)
                lines.update(f"{share:.0%}, {text}", now=done or self.step == first_step)
        self.model.eval()
