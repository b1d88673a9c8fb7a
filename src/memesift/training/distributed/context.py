"""The processes that train together, and what they can say to each other: bytes and sums, and never a pickle."""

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
    def leads(self) -> bool:
        return self.rank == 0

    def share(self, items: Sequence[T]) -> Sequence[T]:
        """This process's part. It asks nothing of the others."""
        return items[self.rank :: self.size]

    def sum(self, numbers: ArrayLike) -> NDArray[np.float64]:
        total = np.array(numbers, np.float64)
        if self.size > 1:
            dist.all_reduce(torch.from_numpy(total), group=self.group)
        return total

    def wait(self) -> None:
        self.sum(0)

    def broadcast(self, message: bytes = b"", speaker: int = 0) -> bytes:
        """The message that `speaker` gave."""
        if self.size == 1:
            return message
        speaks = self.rank == speaker
        length = int(self.sum(len(message) if speaks else 0))
        heard = bytearray(message if speaks else length)
        if length:
            dist.broadcast(torch.frombuffer(heard, dtype=torch.uint8), speaker, group=self.group)
        return bytes(heard)

    def broadcast_state(self, part: Any) -> None:
        """Gives a network, optimizer or scheduler in every process the `state_dict` that it has in the first."""
        if not self.leads:
            part.load_state_dict(torch.load(BytesIO(self.broadcast()), map_location="cpu", weights_only=True))
        elif self.size > 1:
            torch.save(part.state_dict(), state := BytesIO())
            self.broadcast(state.getvalue())
        self.wait()


ALONE = DistributedContext()
