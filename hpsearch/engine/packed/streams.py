"""CUDA streams, and the graphs that are captured on them.

A graph holds the address of its stream's cuBLAS workspace, and PyTorch frees that workspace when
any graph of that stream is destroyed. PyTorch also has only 32 streams, for the whole process, and
hands them out in turn. So packs share streams, and a stream's graphs are destroyed all together.
"""

import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any

import torch

_STREAMS = 32  # any more would be these again

# Engines in one process share the streams, and only one capture may be under way.
_CUDA_LOCK = threading.RLock()


class Lane:
    """Where packs run. This one is for the CPU, and runs their work as it is."""

    def __init__(self) -> None:
        self.packs = 0

    def current(self) -> AbstractContextManager[Any]:
        return nullcontext()

    def run(self, work: Callable[[], Any]) -> Any:
        return work()

    def drop_graphs(self) -> None:
        """Call this before a pack that ran here is let go."""


class CudaLane(Lane):
    """Runs work as it is once, which makes the workspace, and from then on as a graph."""

    def __init__(self) -> None:
        super().__init__()
        self._stream = torch.cuda.Stream()
        self._warm: set[Callable[[], Any]] = set()
        self._graphs: dict[Callable[[], Any], torch.cuda.CUDAGraph] = {}
        self._outputs: dict[Callable[[], Any], Any] = {}

    def current(self) -> AbstractContextManager[Any]:
        return torch.cuda.stream(self._stream)

    def run(self, work: Callable[[], Any]) -> Any:
        if work not in self._warm:
            self._warm.add(work)
            return work()
        if work not in self._graphs:
            graph = self._graphs[work] = torch.cuda.CUDAGraph()
            with torch.cuda.graph(graph, stream=self._stream, capture_error_mode="thread_local"):
                self._outputs[work] = work()  # recorded, not run
        self._graphs[work].replay()
        return self._outputs[work]

    def drop_graphs(self) -> None:
        self._stream.synchronize()
        self._outputs.clear()
        # Reset now: a traceback may hold a graph, and its later end would free the next workspace.
        while self._graphs:
            self._graphs.popitem()[1].reset()
        self._warm.clear()


@cache
def lanes(device: str) -> list[Lane]:
    return [CudaLane() for _ in range(_STREAMS)] if device == "cuda" else [Lane()]


def exclusive(device: str) -> AbstractContextManager[Any]:
    """Hold this to use the device's lanes."""
    return _CUDA_LOCK if device == "cuda" else nullcontext()
