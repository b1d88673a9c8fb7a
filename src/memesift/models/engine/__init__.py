"""Makes a frozen network fast on one device, in one precision. It knows nothing of memes."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, islice
from operator import call
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from memesift.models.cache import Features
from memesift.models.devices import native_precisions
from memesift.models.engine import cuda, int8, layers
from memesift.models.engine.thread_pool import thread_pool
from memesift.schema.card import Precision
from memesift.schema.errors import ModelError

T = TypeVar("T")
R = TypeVar("R")

_A_PASS = 4


class Job(NamedTuple, Generic[T, R]):
    compute: Callable[[Sequence[T]], Sequence[R]]
    """An output for each input. Several threads may call it at once."""
    inputs: Sequence[T]
    batchable: bool = False
    """Whether they are small, of one shape, and meet no batched product but fused attention, which goes by heads."""


@dataclass(frozen=True)
class Engine:
    device: torch.device
    precision: Precision = "fp32"
    _gpu_passes: cuda.Passes = field(default_factory=cuda.Passes, compare=False, repr=False)

    @property
    def emulates(self) -> bool:
        return self.precision not in ("fp32", *native_precisions(self.device))

    def build(self, network: nn.Module, scales: Mapping[str, Tensor] | None = None) -> None:
        """Changes it in place, so that it can no longer be trained or saved. It still takes and gives fp32."""
        layers.rebuild(network.eval().requires_grad_(False), self.device, self.precision, scales or {})

    def suffix(self, scales: Mapping[str, Tensor] | None = None) -> str:
        """For an encoder's identity, so that the features of two precisions never mix."""
        if self.precision != "int8":
            return "" if self.precision == "fp32" else f"-{self.precision}" + "-emulated" * self.emulates
        digest = hashlib.sha256(str(int8.METHOD).encode())
        for _, tensor in sorted((scales or {}).items()):
            digest.update(tensor.numpy().data)
        return f"-int8-{digest.hexdigest()[:8]}"

    def prepare(self, function: Callable[[T], R], inputs: Sequence[T]) -> list[R]:
        """The CPU's part of a job, such as resizing. For a GPU, the lanes are free to share it."""
        return thread_pool().map(function, inputs) if self.device.type == "cuda" else list(map(function, inputs))

    def fixed_size(self, forward: Callable[[Tensor], Tensor]) -> Callable[[Tensor], Tensor]:
        """For a function of rows that all have one shape. It takes them on the CPU."""
        return cuda.Graphed(forward, self.device) if self.device.type == "cuda" else forward

    def run(self, *jobs: Job[Any, R]) -> list[list[R]]:
        """Each job's outputs. Put the slowest job first, so that no core is left to finish alone."""
        if self.device.type == "cuda":
            return [self._gpu_passes.run(torch.inference_mode()(job.compute), job.inputs) for job in jobs]
        passes = [partial(job.compute, some) for job in jobs for some in self._passes(job)]
        outputs = chain.from_iterable(thread_pool().map(torch.inference_mode()(call), passes))
        return [list(islice(outputs, len(job.inputs))) for job in jobs]

    def finite(self, features: Features) -> Features:
        """What has overflowed must not reach a cache."""
        if self.precision != "fp32" and not np.isfinite(features).all():
            raise ModelError(f"An encoder overflows in {self.precision}. Set MEMESIFT_PRECISION=fp32.")
        return features

    def _passes(self, job: Job[T, Any]) -> list[Sequence[T]]:
        """Rounding makes much of a sum's last digit, so no sum may be taken in another order for a neighbour's sake.

        Padding would do that, and so would the blocks of a bf16 product. So on a CPU most inputs go alone.
        """
        size = _A_PASS if job.batchable and self.precision in ("int8", "fp32") else 1
        return [job.inputs[start : start + size] for start in range(0, len(job.inputs), size)]
