"""Keeps a GPU busy with large batches, CUDA graphs and asynchronous copies."""

import logging
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

import torch
from torch import Tensor

log = logging.getLogger(__name__)

T = TypeVar("T")
R = TypeVar("R")

_LARGEST_PASS = 64
_GROW_AFTER = 1000  # passes of the full size
_WARM_UPS = 2


class Passes:
    """Splits inputs into passes of a size that fits the GPU's memory, and remembers that size between calls.

    A pass that runs out of memory is tried again at half the size. The size doubles again after many good passes,
    because the shortage may have ended, as it does after a swap of versions or a retrain on the same GPU.
    """

    def __init__(self) -> None:
        self._size = _LARGEST_PASS
        self._good_passes = 0

    def run(self, compute: Callable[[Sequence[T]], Sequence[R]], inputs: Sequence[T]) -> list[R]:
        outputs: list[R] = []
        while some := inputs[len(outputs) : len(outputs) + self._size]:
            try:
                outputs += compute(some)
            except torch.OutOfMemoryError:
                if len(some) == 1:
                    raise
                self._size, self._good_passes = len(some) // 2, 0
                log.warning("The GPU is out of memory, so batches are split into passes of %d.", self._size)
            else:
                self._good_passes += len(some) == self._size
                if self._good_passes == _GROW_AFTER:
                    self._size, self._good_passes = min(2 * self._size, _LARGEST_PASS), 0
        return outputs


class _Graph(NamedTuple):
    graph: torch.cuda.CUDAGraph
    inputs: Tensor
    outputs: Tensor


class Graphed:
    """Runs a function as a CUDA graph. A batch is padded to a power of two, so that only a few graphs are needed."""

    def __init__(self, forward: Callable[[Tensor], Tensor], device: torch.device) -> None:
        self._forward = forward
        self._device = device
        self._graphs: dict[int, _Graph | None] = {}
        self._side_stream = torch.cuda.Stream(device)
        self._memory = torch.cuda.graph_pool_handle()  # the graphs can share it, as every result is copied out

    def __call__(self, rows: Tensor) -> Tensor:
        with torch.cuda.device(self._device):
            rows, size = rows.pin_memory().to(self._device, non_blocking=True), 1 << (len(rows) - 1).bit_length()
            if size not in self._graphs:
                try:
                    self._graphs[size] = self._capture(rows[:1].expand(size, *rows.shape[1:]).clone())
                except torch.OutOfMemoryError:  # the smaller passes that come next need the room
                    self._graphs, self._memory = {}, torch.cuda.graph_pool_handle()
                    raise
            if (captured := self._graphs[size]) is None:
                return self._forward(rows)
            captured.inputs[: len(rows)] = rows
            captured.graph.replay()
            return captured.outputs[: len(rows)].clone()

    def _capture(self, inputs: Tensor) -> _Graph | None:
        """Returns None for a network that waits on the CPU midway, which a graph cannot record."""
        graph, side_stream = torch.cuda.CUDAGraph(), self._side_stream
        side_stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side_stream):
            for _ in range(_WARM_UPS):
                self._forward(inputs)
            try:
                with torch.cuda.graph(graph, self._memory, side_stream, capture_error_mode="thread_local"):
                    return _Graph(graph, inputs, self._forward(inputs))
            except torch.OutOfMemoryError:
                raise
            except RuntimeError as error:
                self._memory = torch.cuda.graph_pool_handle()  # a pool that no graph holds cannot be used again
                log.warning("A CUDA graph cannot be made, so passes of %d are slower: %s", len(inputs), error)
                return None
