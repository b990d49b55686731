"""Seats networks in packs by shape, replaces those that finish, and advances them together."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial

import numpy as np
import torch
from torch import Tensor

from hpsearch.core.errors import MachineError
from hpsearch.core.machine import usable_memory
from hpsearch.core.objective import Stop
from hpsearch.core.problem import Problem, Weights
from hpsearch.engine.network import Epochs, FoldSetup
from hpsearch.engine.packed.layout import Layout, Shape
from hpsearch.engine.packed.pack import Data, Pack, extras_of
from hpsearch.engine.packed.streams import exclusive, lanes

# Members may fill this share of free memory. A pack keeps up to half its slots empty before it
# shrinks, a rebuilt one exists beside the old for a moment, and each stream has a workspace.
_MEMORY_SHARE = 0.25
# As PyTorch's GPU allocator and CUDA, then cuBLAS, and then the CPU's allocator say it.
_OUT_OF_MEMORY = ("out of memory", "CUBLAS_STATUS_ALLOC_FAILED", "can't allocate memory")


class PackedEngine:
    def __init__(self, problem: Problem, device: str) -> None:
        self._device = device
        self._groups: dict[Shape, _Group] = {}
        with self._using_the_device():
            self._data = Data(problem, device)
            if device == "cuda":
                torch.cuda.synchronize()  # other streams will read the data
            free = torch.cuda.mem_get_info()[0] if device == "cuda" else usable_memory() // 4
        self.memory = free * _MEMORY_SHARE

    def bytes_for(self, start: FoldSetup, epochs: int) -> int:
        """To advance it by up to `epochs` at a time. A finalist's weights are kept after each."""
        layout = Layout(Shape.of(start), start.problem)
        return layout.slot_bytes + start.finalist * epochs * 4 * layout.size

    @torch.no_grad()
    def advance(
        self, members: Sequence[FoldSetup], epochs: int, stop: Stop
    ) -> dict[FoldSetup, Epochs]:
        """Train all `members` for `epochs`. New ones begin, and those no longer named are gone."""
        with self._using_the_device():
            self._seat(members)
            groups = self._groups.values()
            for _ in range(epochs):
                for group in groups:
                    group.train_epoch(stop)
            return {} if stop.value else {m: s for g in groups for m, s in g.stretches().items()}

    def close(self) -> None:
        """Let go of every member, and of the graphs that hold their memory."""
        with exclusive(self._device):
            self._seat([])

    def _seat(self, members: Sequence[FoldSetup]) -> None:
        by_shape: dict[Shape, list[FoldSetup]] = {}
        for member in members:
            by_shape.setdefault(Shape.of(member), []).append(member)
        for shape in self._groups.keys() - by_shape.keys():
            self._groups.pop(shape).close()
        for shape, alike in by_shape.items():
            if shape not in self._groups:
                self._groups[shape] = _Group(self._data, shape)
            self._groups[shape].seat(alike)

    @contextmanager
    def _using_the_device(self) -> Iterator[None]:
        with exclusive(self._device):
            try:
                yield
            except Exception as error:
                self.close()  # the packs are part of the way through a step
                if not any(words in str(error) for words in _OUT_OF_MEMORY):
                    raise
                raise MachineError(
                    f"--device {self._device} ran out of memory; stop other programs that use it, "
                    "search fewer units or smaller batches, or use --device cpu --engine compiled"
                ) from error


class _Group:
    """The members of one shape. On a GPU groups are spread over streams, so small packs overlap."""

    def __init__(self, data: Data, shape: Shape) -> None:
        self._data, self._shape = data, shape
        self._lane = min(lanes(data.device), key=lambda lane: lane.packs)
        self._lane.packs += 1
        self._pack: Pack | None = None
        self._slots: dict[FoldSetup, int] = {}
        self._losses: list[Tensor] = []
        self._history: list[Tensor] = []  # for each epoch, (finalists, size)

    def seat(self, members: list[FoldSetup]) -> None:
        self._slots = {member: self._slots[member] for member in members if member in self._slots}
        needed, extras = Counter(m.config.optimizer for m in members), extras_of(members)
        with self._lane.current():
            pack = self._pack
            if not (pack and _suits(pack, needed) and extras <= pack.extras):
                pack = self._rebuild(needed, extras)
            taken = set(self._slots.values())
            free = {name: iter(sorted(set(s) - taken)) for name, s in pack.sections.items()}
            for member in members:
                if member not in self._slots:
                    self._slots[member] = next(free[member.config.optimizer])
                    pack.place(self._slots[member], member)
            self._finalists = [member for member in members if member.finalist]
            kept = np.array([self._slots[member] for member in self._finalists], np.int64)
            self._finalists_slots = self._data.tensor(kept)

    def train_epoch(self, stop: Stop) -> None:
        assert self._pack
        with self._lane.current():
            for _ in range(self._shape.steps):
                if stop.value:
                    return
                self._lane.run(self._pack.step)
            self._losses.append(self._lane.run(self._pack.end_epoch).clone())
            if self._finalists:
                self._history.append(self._pack.averages[self._finalists_slots])

    def stretches(self) -> dict[FoldSetup, Epochs]:
        """What each member did since the last call. This waits for the device."""
        assert self._pack
        with self._lane.current():
            losses = torch.stack(self._losses, dim=1).cpu().numpy()
        layout, history, finalists = self._pack.layout, self._history, self._finalists
        self._losses, self._history = [], []

        def weights(member: FoldSetup, index: int) -> Weights:
            with exclusive(self._data.device):
                vector = history[index][finalists.index(member)].cpu().numpy()
            return layout.unpacked(vector, member.config)

        return {m: Epochs(losses[at], partial(weights, m)) for m, at in self._slots.items()}

    def close(self) -> None:
        self._lane.packs -= 1
        self._lane.drop_graphs()
        self._pack = None

    def _rebuild(self, needed: Counter[str], extras: frozenset[str]) -> Pack:
        if self._pack:
            self._lane.drop_graphs()
        pack = Pack(self._data, self._shape, needed, extras)
        free = {name: iter(section) for name, section in pack.sections.items()}
        moved = {member: next(free[member.config.optimizer]) for member in self._slots}
        if self._pack and moved:
            pack.take_over(list(moved.values()), self._pack, list(self._slots.values()))
        self._pack, self._slots = pack, moved
        return pack


def _suits(pack: Pack, needed: Counter[str]) -> bool:
    has_room = all(count <= len(pack.sections.get(name, ())) for name, count in needed.items())
    return has_room and needed.total() * 2 > pack.slots
