"""Data and checks that several test files use."""

import json
import os
import socket
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import optuna
import pandas as pd
import pytest

from hpsearch import HpsearchError, api

ROOT = Path(__file__).parent.parent

SMALL = {"units": "4..16", "epochs": 30}
QUICK = {"space": SMALL, "trials": 6, "finalists": 2}
QUICK_FLAGS = ("--param=units=4..16", "--param=epochs=30", "--trials=6", "--finalists=2")


class Ran(NamedTuple):
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def needs(found, what):
    """Skip without a program, except in CI, which installs them all."""
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} not found")
    return found


def onnx_session(model):
    if sys.version_info >= (3, 15):
        pytest.importorskip("onnxruntime", reason="ONNX Runtime has no build for this Python")
    import onnxruntime

    return onnxruntime.InferenceSession(model)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.03)
    return value


def finished(storage=None):
    with suppress(HpsearchError):
        return api.summary_of(None, storage).finished
    return 0


def essence(trials):
    """What must be equal in equal studies: all but the seconds."""
    return [(t.number, t.state, t.val_loss, t.epoch, t.params) for t in trials]


def stored(storage=None, name=None):
    return essence(api.summary_of(name, storage).trials)


def assert_optuna_agrees(storage, name):
    ours = api.summary_of(name, storage).trials
    theirs = optuna.load_study(study_name=name, storage=storage).trials
    assert [(t.number, t.value, t.params) for t in theirs] == [
        (t.number, t.val_loss, t.params) for t in ours
    ]
    assert all(trial.state.is_finished() for trial in theirs)


def customers(rows=200, seed=0):
    """A table with an id, numbers, categories, a date, and targets of each kind."""
    rng = np.random.default_rng(seed)
    age, plan = rng.integers(18, 80, rows), rng.choice(["Basic", "Plus plan", "Pro"], rows)
    spend = rng.lognormal(6, 1, rows).round(2)
    score = (age - 50) / 10 + (plan == "Pro") * 2 + rng.normal(0, 0.5, rows)
    return pd.DataFrame(
        {
            "customer": [f"C-{n:04}" for n in rng.permutation(rows)],
            "age": age,
            "spend": spend,
            "plan": plan,
            "joined": np.datetime64("2020-01-01") + rng.integers(0, 900, rows),
            "churn": np.where(score > 0.5, "Yes", "No"),
            "tier": np.array(["low", "mid", "top"])[np.digitize(score, [-0.5, 1.5])],
            "value": (100 + 10 * score).round(2),
            "visits": (np.log(spend) + rng.normal(0, 0.2, rows)).round(2),
            "older": (age + rng.normal(0, 3, rows) > 60).astype(int),
        }
    )


TARGETS = {
    "binary": ["churn"],
    "multiclass": ["tier"],
    "regression": ["value"],
    "multitarget": ["value", "visits"],
    "multilabel": ["churn", "older"],
}


def table_for(kind, rows=200, seed=0):
    return customers(rows, seed)[["customer", "age", "spend", "plan", "joined", *TARGETS[kind]]]
