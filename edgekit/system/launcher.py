"""This process's place among those that `torchrun` started."""

import os
from typing import NamedTuple


class Place(NamedTuple):
    rank: int = 0
    processes: int = 1
    #: The rank among this machine's processes; None outside `torchrun`.
    local_rank: int | None = None


def place() -> Place:
    # Clusters set WORLD_SIZE and RANK for every job, but only torchrun names its run.
    if "TORCHELASTIC_RUN_ID" not in os.environ:
        return Place()
    return Place(
        rank=int(os.environ["RANK"]),
        processes=int(os.environ["WORLD_SIZE"]),
        local_rank=int(os.environ["LOCAL_RANK"]),
    )
