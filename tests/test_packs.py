"""Packs: their members stay apart, and their steps are fit for a GPU."""

import itertools
import weakref
from collections import Counter
from contextlib import nullcontext
from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from hpsearch.core.config import ACTIVATIONS, BASE_LR
from hpsearch.core.errors import MachineError
from hpsearch.core.linear import fit_linear
from hpsearch.core.objective import Stop
from hpsearch.core.problem import Split
from hpsearch.engine.packed import streams
from hpsearch.engine.packed.engine import PackedEngine
from hpsearch.engine.packed.layout import Shape
from hpsearch.engine.packed.pack import EXTRAS, Data, Pack
from tests.test_engines import (
    DEVICES,
    EPOCHS,
    LOSSES,
    MIXED,
    STRONG,
    assert_same,
    problem_of,
    reference,
    start_of,
)

pytestmark = pytest.mark.usefixtures("single_threaded")


def unlike_starts(problem, strong):
    """One for each optimizer, all of one shape. Each strong one has its own rates."""
    for key, optimizer in enumerate(BASE_LR):
        params = {"units": 5 + key, "optimizer": optimizer, "activation": "tanh"}
        if strong:
            params |= {name: value * key / 6 for name, value in STRONG.items() if name != "init"}
            params |= {"sines": 2 + key, "frequency": 0.5, "beta2": 0.9 + key / 100}
            params |= {"epochs": EPOCHS + key, "linear_path": key % 2, "l2": key % 3 / 100}
            params["lr"] = BASE_LR[optimizer] * (1 + key / 10)
        yield start_of(problem, key, **params)


@pytest.mark.parametrize("strong", [False, True])
@pytest.mark.parametrize("device", DEVICES)
def test_a_packed_network_is_untouched_by_its_neighbours_and_their_nans(device, strong):
    problem = problem_of("mse", roles=MIXED if strong else None)
    engine, stop = PackedEngine(problem, device), Stop()
    mixed, shared = list(unlike_starts(problem, strong)), {"optimizer": "sgd", "activation": "tanh"}
    exploding = start_of(problem, lr=1e12, **shared, **STRONG if strong else {})
    late = start_of(problem, 99, sines=3, **shared)
    assert len({Shape.of(start) for start in (exploding, late, *mixed)}) == 1
    assert np.isnan(engine.advance([exploding, *mixed], 3, stop)[exploding].losses[-1])
    stretches = engine.advance([late, *mixed], 5, stop)  # in the slot that held NaN
    for start in mixed:
        assert_same(stretches[start], reference(start), last=4)
    assert_same(engine.advance([late], 3, stop)[late], reference(late), last=2)  # in a smaller pack


def test_a_pack_takes_in_other_folds_and_a_newcomer_that_needs_more_of_it():
    problem = problem_of("mse", roles=MIXED)
    valid, train = np.split(np.arange(len(problem.x), dtype=np.int32), [12])
    linear = fit_linear(problem.x[:, problem.roles.linear], problem.y, train)
    problem = replace(problem, splits=(*problem.splits, Split(train, valid, (1,), linear)))
    first = start_of(problem, sines=2, linear_path=1)
    leaving = replace(start_of(problem, sines=2), finalist=False)
    late = replace(start_of(problem, **STRONG), split=problem.splits[1])
    engine, stop = PackedEngine(problem, "cpu"), Stop()
    engine.advance([leaving, first], 3, stop)
    assert_same(engine.advance([late, first], 5, stop)[first], reference(first), last=4)
    stretch = engine.advance([late], 3, stop)[late]
    assert_same(stretch, reference(late), last=2)
    assert stretch.weights(2).keys() == late.weights().keys()


def meta_pack(starts):
    data, shape = Data(starts[0].problem, "meta"), Shape.of(starts[0])
    pack = Pack(data, shape, Counter(start.config.optimizer for start in starts), EXTRAS)
    for slot, start in enumerate(starts):
        pack.place(slot, start)
    return pack


class Watch(TorchDispatchMode):
    """Notes the devices that operations touch, and the most bytes that they hold at once."""

    def __init__(self):
        super().__init__()
        self.devices, self.peak, self._made = set(), 0, weakref.WeakSet()

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        result = operation(*args, **kwargs or {})
        given, made = (
            [leaf for leaf in tree_leaves(tree) if isinstance(leaf, torch.Tensor)]
            for tree in ((args, kwargs), result)
        )
        self.devices.update(tensor.device.type for tensor in given + made)
        self._made |= {t.untyped_storage() for t in made} - {t.untyped_storage() for t in given}
        self.peak = max(self.peak, sum(storage.nbytes() for storage in self._made))
        return result


@pytest.mark.parametrize("strong", [False, True])
@pytest.mark.parametrize(("activation", "loss"), [*zip(itertools.cycle(ACTIVATIONS), LOSSES)])
def test_a_packs_step_never_involves_the_host_so_that_a_graph_can_capture_it(
    activation, loss, strong
):
    """The meta device holds no values, so reading one raises."""
    starts = unlike_starts(
        problem_of(loss, roles=MIXED if strong else None, weighted=strong), strong
    )
    pack = meta_pack([replace(s, config=replace(s.config, activation=activation)) for s in starts])
    with Watch() as watch:
        pack.step()
        pack.end_epoch()
    assert watch.devices == {"meta"}


@pytest.mark.parametrize(
    "params",
    [
        {"units": 2048, "optimizer": "adadelta"},
        {"units": 2048, "optimizer": "adamw"},
        {"units": 128, "depth": 4, "batch_size": 2000, "activation": "tanh"},
        {"sines": 256, "batch_size": 2000},
        {"depth": 0},
    ],
    ids=str,
)
def test_a_slot_needs_no_more_memory_than_its_estimate_and_not_far_less(params):
    problem = problem_of("cross_entropy", train=2000, roles=MIXED)
    problem = replace(problem, splits=(replace(problem.splits[0], valid=problem.splits[0].train),))
    pack = meta_pack([start_of(problem, **STRONG | params)])
    needed = 4 * pack.averages.nbytes
    for work in (pack.step, pack.end_epoch):
        with Watch() as watch:
            work()
        needed += watch.peak
    assert needed <= pack.layout.slot_bytes < 3 * needed


def test_no_graph_is_replayed_after_another_on_its_stream_has_freed_the_workspace(monkeypatch):
    """CUDA is played by a model of PyTorch's 32 streams and their cuBLAS workspaces."""
    pool = itertools.cycle([Mock(workspace=0) for _ in range(32)])
    graphs, replayed = weakref.WeakSet(), set()

    class Graph:
        stream = None

        def replay(self):
            assert self.workspace == self.stream.workspace
            replayed.add(self.stream)

        def reset(self):
            if self.stream:
                self.stream.workspace += 1
            self.stream = None

        __del__ = reset

    def capture(graph, stream, **_):
        graph.stream, graph.workspace = stream, stream.workspace
        graphs.add(graph)
        return nullcontext()

    cuda = Mock(Stream=pool.__next__, CUDAGraph=Graph, graph=capture, stream=nullcontext)
    monkeypatch.setattr(streams, "torch", Mock(cuda=cuda))
    lanes = streams.lanes.__wrapped__("cuda")
    monkeypatch.setattr("hpsearch.engine.packed.engine.lanes", lambda _: lanes)
    problem = problem_of("mse", train=80)
    starts = [start_of(problem, depth=0, batch_size=size) for size in range(40, 80)]
    joining = start_of(problem, depth=0, batch_size=45)
    engine = PackedEngine(problem, "cpu")
    for members in (starts, starts[3:], [joining, *starts[3:]]):
        engine.advance(members, 2, Stop())
    assert len(replayed) == 32
    engine.close()
    assert not graphs


def test_running_out_of_device_memory_is_the_machines_fault(monkeypatch):
    start = start_of(problem_of("mse"))
    engine = PackedEngine(start.problem, "cpu")
    monkeypatch.setattr(
        Pack, "step", Mock(side_effect=torch.OutOfMemoryError("CUDA out of memory"))
    )
    with pytest.raises(MachineError, match="ran out of memory"):
        engine.advance([start], 1, Stop())
