"""Ctrl-C ends training inside an epoch, on every engine. That is counted in batches."""

import signal
import threading

import numpy as np
import pytest

import hpsearch
from hpsearch.engine.compiled.trainer import CompiledNetwork
from hpsearch.engine.packed.pack import Pack
from hpsearch.engine.reference import TorchNetwork
from tests.support import wait_for

# One epoch has thousands of batches, and each of them updates half a million weights.
ROWS = 10_000
LONG = {"units": 512, "depth": 3, "batch_size": 1, "epochs": 1, "lr": 1e-5}
LONG |= {"optimizer": "sgd", "activation": "tanh"}


def calls(monkeypatch, owner, method):
    """A list that gains the object at each call of this method."""
    callers, usual = [], getattr(owner, method)

    def noted(self, *arguments):
        callers.append(self)
        return usual(self, *arguments)

    monkeypatch.setattr(owner, method, noted)
    return callers


@pytest.fixture
def batches(engine, monkeypatch):
    """A function that says how many batches the engine has trained on."""
    if engine == "compiled":
        networks = calls(monkeypatch, CompiledNetwork, "advance")
        return lambda: sum(int(network._job["step"]) for network in set(networks))
    step = (Pack, "step") if engine == "packed" else (TorchNetwork, "_update")
    return calls(monkeypatch, *step).__len__


@pytest.mark.parametrize(("engine", "most"), [("compiled", 1000), ("torch", 100), ("packed", 30)])
def test_ctrl_c_leaves_the_rest_of_an_epoch_undone(engine, batches, most):
    before = []

    def interrupt():
        before.append(wait_for(batches))
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    table = np.random.default_rng(0).normal(size=(ROWS, 3))
    threads = set(threading.enumerate())
    threading.Thread(target=interrupt, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        hpsearch.run(table, target=1, space=LONG, folds=1, engine=engine)
    wait_for(lambda: not any("_work" in t.name for t in set(threading.enumerate()) - threads))
    assert batches() - before[0] < most
