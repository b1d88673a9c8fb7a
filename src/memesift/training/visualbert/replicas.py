"""Brings the others to the checkpoint that the leader resumed from, as its folder may be on another machine."""

from collections.abc import Sequence
from io import BytesIO
from typing import TYPE_CHECKING

import torch

from memesift.training.distributed.context import DistributedContext

if TYPE_CHECKING:
    from torch.distributed.checkpoint.stateful import Stateful


def catch_up(team: DistributedContext, parts: Sequence["Stateful"]) -> None:
    if team.size == 1:
        return
    for part in parts:
        if team.leads:
            torch.save(part.state_dict(), state := BytesIO())
            team.broadcast(state.getvalue())
        else:
            part.load_state_dict(torch.load(BytesIO(team.broadcast()), map_location="cpu", weights_only=True))
    team.wait()
