"""Seats networks in packs by shape, replaces those that finish, and advances them together."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor

from hpsearch.core.machine import usable_memory
from hpsearch.core.problem import Problem, Weights
from hpsearch.engine.network import Start, Stop, Stretch
from hpsearch.engine.packed.pack import Data, Pack, Shape

# Members may fill this share of free memory. A pack keeps up to half its slots empty before it
# shrinks, and a rebuilt one exists beside the old for a moment.
_MEMORY_SHARE = 0.25


class PackedEngine:
    def __init__(self, problem: Problem, device: str) -> None:
        self._data = Data(problem, device)
        self._groups: dict[Shape, _Group] = {}
        free = torch.cuda.mem_get_info()[0] if device == "cuda" else usable_memory() // 4
        self.memory = free * _MEMORY_SHARE

    def bytes_for(self, start: Start) -> int:
        return Shape.of(start).slot_bytes(start.problem)

    @torch.no_grad()
    def advance(self, members: Sequence[Start], epochs: int, stop: Stop) -> dict[Start, Stretch]:
        """Train all `members` for `epochs`. New ones begin, and those no longer named are gone."""
        by_shape: dict[Shape, list[Start]] = {}
        for member in members:
            by_shape.setdefault(Shape.of(member), []).append(member)
        self._groups = {s: self._groups.get(s) or _Group(self._data, s) for s in by_shape}
        for shape, group in self._groups.items():
            group.seat(by_shape[shape])
        for _ in range(epochs):
            for group in self._groups.values():
                group.train_epoch(stop)
        if stop.value:
            return {}
        return {m: stretch for g in self._groups.values() for m, stretch in g.stretches().items()}


class _Group:
    """The members of one shape. On a GPU it has its own stream, so that small packs overlap."""

    def __init__(self, data: Data, shape: Shape) -> None:
        self._data, self._shape = data, shape
        self._stream = torch.cuda.Stream() if data.device == "cuda" else None
        if self._stream:
            self._stream.wait_stream(torch.cuda.current_stream())  # for the data
        self._pack: Pack | None = None
        self._slots: dict[Start, int] = {}
        self._losses: list[Tensor] = []
        self._history: list[Tensor] = []

    def seat(self, members: list[Start]) -> None:
        self._slots = {member: self._slots[member] for member in members if member in self._slots}
        needed = Counter(member.config.optimizer for member in members)
        with self._on_stream():
            pack = (
                self._pack if self._pack and _suits(self._pack, needed) else self._rebuild(needed)
            )
            taken = set(self._slots.values())
            free = {name: iter(sorted(set(s) - taken)) for name, s in pack.sections.items()}
            for member in members:
                if member not in self._slots:
                    self._slots[member] = next(free[member.config.optimizer])
                    pack.place(self._slots[member], member)

    def train_epoch(self, stop: Stop) -> None:
        assert self._pack
        with self._on_stream():
            for _ in range(self._shape.steps):
                if stop.value:
                    return
                self._step()
            self._losses.append(self._end_epoch().clone())
            if any(member.finalist for member in self._slots):
                self._history.append(self._pack.weights.clone())

    def stretches(self) -> dict[Start, Stretch]:
        """What each member did since the last call. This waits for the device."""
        with self._on_stream():
            losses = torch.stack(self._losses, dim=1).cpu().numpy()
        pack, history, self._losses, self._history = self._pack, self._history, [], []

        def weights(member: Start, slot: int, index: int) -> Weights:
            assert pack
            return pack.unpacked(history[index][slot], member)

        return {m: Stretch(losses[at], partial(weights, m, at)) for m, at in self._slots.items()}

    def _rebuild(self, needed: Counter[str]) -> Pack:
        pack = Pack(self._data, self._shape, needed)
        free = {name: iter(section) for name, section in pack.sections.items()}
        moved = {member: next(free[member.config.optimizer]) for member in self._slots}
        if self._pack and moved:
            pack.take_over(list(moved.values()), self._pack, list(self._slots.values()))
        self._pack, self._slots = pack, moved
        self._step, self._end_epoch = map(self._replayed, (pack.step, pack.end_epoch))
        return pack

    def _replayed(self, work: Callable[[], Any]) -> Callable[[], Any]:
        return _Graphed(work, self._stream) if self._stream else work

    def _on_stream(self) -> AbstractContextManager[Any]:
        return torch.cuda.stream(self._stream) if self._stream else nullcontext()


def _suits(pack: Pack, needed: Counter[str]) -> bool:
    has_room = all(count <= len(pack.sections.get(name, ())) for name, count in needed.items())
    return has_room and needed.total() * 2 > pack.slots


@dataclass
class _Graphed:
    """Runs `work` as it is once, which warms up cuBLAS, and from then on as a CUDA graph."""

    work: Callable[[], Any]
    stream: torch.cuda.Stream
    warm: bool = False
    graph: torch.cuda.CUDAGraph | None = None
    output: Any = None

    def __call__(self) -> Any:
        if not self.warm:
            self.warm = True
            return self.work()
        if self.graph is None:
            self.graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(
                self.graph, stream=self.stream, capture_error_mode="thread_local"
            ):
                self.output = self.work()  # recorded, not run
        self.graph.replay()
        return self.output
