"""This process's place among those that `torchrun` started."""

import os
from typing import NamedTuple


class Place(NamedTuple):
    rank: int = 0
    processes: int = 1
    #: The rank among this machine's processes; None outside `torchrun`.
    local_rank: int | None = None


#: Clusters set the last three for every job, but only torchrun also names its run.
_TORCHRUN_SETS = ("TORCHELASTIC_RUN_ID", "RANK", "WORLD_SIZE", "LOCAL_RANK")


def place() -> Place:
    if not all(name in os.environ for name in _TORCHRUN_SETS):
        return Place()
    return Place(
        rank=int(os.environ["RANK"]),
        processes=int(os.environ["WORLD_SIZE"]),
        local_rank=int(os.environ["LOCAL_RANK"]),
    )
