"""Collective operations among the training processes. Unlike Accelerate's, they never unpickle what a peer sent."""

from collections.abc import Sequence
from dataclasses import dataclass
from io import BytesIO
from typing import Any, TypeVar

import numpy as np
import torch
import torch.distributed as dist
from numpy.typing import ArrayLike, NDArray

T = TypeVar("T")


@dataclass(frozen=True)
class DistributedContext:
    """Every process must make the same calls in the same order, and each call waits for them all."""

    rank: int = 0
    size: int = 1
    group: "dist.ProcessGroup | None" = None

    @property
    def is_leader(self) -> bool:
        return self.rank == 0

    def share(self, items: Sequence[T]) -> Sequence[T]:
        """Returns this process's part of `items`, without communicating."""
        return items[self.rank :: self.size]

    def sum(self, numbers: ArrayLike) -> NDArray[np.float64]:
        total = np.array(numbers, np.float64)
        if self.size > 1:
            dist.all_reduce(torch.from_numpy(total), group=self.group)
        return total

    def wait(self) -> None:
        self.sum(0)

    def broadcast(self, message: bytes = b"", source: int = 0) -> bytes:
        """Returns, in every process, the message that rank `source` passed."""
        if self.size == 1:
            return message
        is_source = self.rank == source
        length = int(self.sum(len(message) if is_source else 0))
        buffer = bytearray(message if is_source else length)
        if length:
            dist.broadcast(torch.frombuffer(buffer, dtype=torch.uint8), source, group=self.group)
        return bytes(buffer)

    def broadcast_state(self, part: Any) -> None:
        """Gives a network, optimizer or scheduler in every process the `state_dict` that it has in the first."""
        if not self.is_leader:
            part.load_state_dict(torch.load(BytesIO(self.broadcast()), map_location="cpu", weights_only=True))
        elif self.size > 1:
            torch.save(part.state_dict(), state := BytesIO())
            self.broadcast(state.getvalue())
        self.wait()


ALONE = DistributedContext()
