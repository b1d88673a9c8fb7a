"""Runs a frozen network fast on one device, in one precision. It has no knowledge of memes."""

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

_CPU_BATCH = 4


class Job(NamedTuple, Generic[T, R]):
    compute: Callable[[Sequence[T]], Sequence[R]]
    """It returns one output for each input. Several threads may call it at once."""
    inputs: Sequence[T]
    batchable: bool = False
    """Whether a CPU may batch the inputs without changing their outputs.

    That holds if they are small and of one shape, and the only batched product is fused attention.
    """


@dataclass(frozen=True)
class Engine:
    device: torch.device
    precision: Precision = "fp32"
    _gpu_passes: cuda.Passes = field(default_factory=cuda.Passes, compare=False, repr=False)

    @property
    def emulates(self) -> bool:
        return self.precision not in ("fp32", *native_precisions(self.device))

    def build(self, network: nn.Module, scales: Mapping[str, Tensor] | None = None) -> None:
        """Optimises the network in place. It still takes and returns fp32, but can no longer be trained or saved."""
        layers.rebuild(network.eval().requires_grad_(False), self.device, self.precision, scales or {})

    def suffix(self, scales: Mapping[str, Tensor] | None = None) -> str:
        """Returns the suffix of an encoder's name in the cache, which keeps the features of two precisions apart."""
        if self.precision != "int8":
            return "" if self.precision == "fp32" else f"-{self.precision}" + "-emulated" * self.emulates
        digest = hashlib.sha256(str(int8.METHOD).encode())
        for _, tensor in sorted((scales or {}).items()):
            digest.update(tensor.numpy().data)
        return f"-int8-{digest.hexdigest()[:8]}"

    def prepare(self, function: Callable[[T], R], inputs: Sequence[T]) -> list[R]:
        """Runs preprocessing, such as resizing. It uses the thread pool only with a GPU, when the pool is idle."""
        return thread_pool().map(function, inputs) if self.device.type == "cuda" else list(map(function, inputs))

    def fixed_size(self, forward: Callable[[Tensor], Tensor]) -> Callable[[Tensor], Tensor]:
        """On a GPU, wraps a function whose input rows all have one shape in CUDA graphs. Inputs stay on the CPU."""
        return cuda.Graphed(forward, self.device) if self.device.type == "cuda" else forward

    def run(self, *jobs: Job[Any, R]) -> list[list[R]]:
        """Returns each job's outputs. Put the slowest job first, so that no core is left to finish alone."""
        if self.device.type == "cuda":
            return [self._gpu_passes.run(torch.inference_mode()(job.compute), job.inputs) for job in jobs]
        passes = [partial(job.compute, some) for job in jobs for some in self._passes(job)]
        outputs = chain.from_iterable(thread_pool().map(torch.inference_mode()(call), passes))
        return [list(islice(outputs, len(job.inputs))) for job in jobs]

    def finite(self, features: Features) -> Features:
        """Returns the features, or raises a ModelError if they overflowed, so that those never reach a cache."""
        if self.precision != "fp32" and not np.isfinite(features).all():
            raise ModelError(f"An encoder overflows in {self.precision}. Set MEMESIFT_PRECISION=fp32.")
        return features

    def _passes(self, job: Job[T, Any]) -> list[Sequence[T]]:
        """Splits a job into batches for a CPU. Most inputs go alone, so that an output never depends on its batch.

        Padding, and the blocks of a bf16 product, change the order in which a sum is taken. Rounding to a low precision
        then magnifies the difference.
        """
        size = _CPU_BATCH if job.batchable and self.precision in ("int8", "fp32") else 1
        return [job.inputs[start : start + size] for start in range(0, len(job.inputs), size)]
