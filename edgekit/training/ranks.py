"""This process's place among those that `torchrun` started."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta

import numpy as np
import torch
import torch.distributed as dist

from edgekit.system import launcher


@dataclass(frozen=True)
class Ranks:
    device: torch.device
    rank: int = 0
    count: int = 1

    @property
    def first(self) -> bool:
        return self.rank == 0

    @contextmanager
    def seeded(self, seed: int, step: int) -> Iterator[None]:
        """Make this device's draws depend on the step and the rank alone, so that runs resume."""
        entropy = int(np.random.default_rng((seed, 2, step, self.rank)).integers(2**63))
        kind = self.device.type
        with torch.random.fork_rng([] if kind == "cpu" else [self.device], device_type=kind):
            state = torch.Generator(self.device).manual_seed(entropy).get_state()
            if kind == "cpu":
                torch.set_rng_state(state)
            else:
                torch.get_device_module(kind).set_rng_state(state, self.device)
            yield

    def mean(self, *values: float) -> list[float]:
        """Each value's mean over the processes, all of which wait here."""
        if self.count == 1:
            return list(values)
        totals = torch.tensor(values, dtype=torch.float64, device=self.device)
        dist.all_reduce(totals)
        return (totals / self.count).tolist()


@contextmanager
def join_ranks(device: torch.device) -> Iterator[Ranks]:
    if launcher.place().processes == 1:
        yield Ranks(device)
        return
    if device.type == "cuda":
        torch.cuda.set_device(device)
    ours = not dist.is_initialized()
    if ours:  # The others wait while one process validates.
        dist.init_process_group(
            "nccl" if device.type == "cuda" else "gloo", timeout=timedelta(hours=2)
        )
    try:
        yield Ranks(device, dist.get_rank(), dist.get_world_size())
        # Gloo aborts if its threads still hold tensors when Python exits. A barrier holds none, and
        # the collection frees what DistributedDataParallel keeps of the group.
        dist.barrier()
        gc.collect()
    finally:
        if ours:
            dist.destroy_process_group()
