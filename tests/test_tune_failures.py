"""The user's own Python going wrong, in this process and in workers."""

import asyncio
import math
import os
import signal
import sys
from pathlib import Path

import optuna
import pytest

import hpsearch
from hpsearch import SearchError, api
from hpsearch.core.request import parse_request
from hpsearch.search.history import History
from tests.subjects import assert_all_end, is_gone


def throw(error):
    raise error


def diverge(trial):
    trial.report(0.1, 0)
    trial.report(math.nan, 1)
    raise optuna.TrialPruned


def run_file(cli, text, *flags, status=0):
    Path("train.py").write_text(text)
    return cli("tune", "train.py:objective", "--sampler=random", *flags, status=status)


def test_each_way_of_failing_costs_one_trial_and_shows_its_error(storage):
    ways = [
        (lambda trial: 1 / 0, "ZeroDivisionError: division by zero"),
        (lambda trial: throw(MemoryError()), "MemoryError"),
        (lambda trial: throw(asyncio.CancelledError()), "CancelledError"),
        (lambda trial: throw(OSError("a\0b \udcff")), r"a\x00b \udcff"),
        (lambda trial: sys.exit(2), "SystemExit: 2"),
        (lambda trial: math.nan, "it gave nan"),
        (diverge, "it gave nan"),
        (lambda trial: -math.inf, "it gave -inf"),
        (lambda trial: None, "None, which is not a number"),
        (lambda trial: 10**400, "not a number"),
        (lambda trial: (1, 2), "--direction"),
        (lambda trial: trial.suggest_float("y", 0, 1, log=True), "must start above 0"),
        (lambda trial: trial.study.best_value, "has its directions, but no best_value"),
    ]

    def objective(trial):
        x = trial.suggest_float("x", 0, 1)
        return ways[trial.number // 2][0](trial) if trial.number % 2 else x

    result = hpsearch.tune(objective, sampler="random", trials=2 * len(ways))
    assert len(result.best) == len(ways)
    for theirs, (_, said) in zip(result.study.trials[1::2], ways, strict=True):
        assert (theirs.state.name, list(theirs.params)) == ("FAIL", ["x"])
        assert said in theirs.user_attrs["error"]
    assert "1 trial failed: ZeroDivisionError" in repr(result)


def test_the_sampler_keeps_away_from_failures():
    def objective(trial):
        x = trial.suggest_float("x", 0, 1)
        return math.nan if trial.suggest_categorical("size", ["fits", "too big"]) != "fits" else x

    late = hpsearch.tune(objective, sampler="tpe", trials=60).trials[20:]
    assert sum(trial.state == "failed" for trial in late) < 12


def test_when_the_first_few_all_fail_it_stops_with_the_traceback(cli):
    err = run_file(cli, "def objective(trial):\n    return {}['loss']", status=1).err
    assert 'train.py", line 2, in objective' in err
    assert "KeyError: 'loss'" in err
    assert "hpsearch/custom" not in err
    assert api.summary_of(None, None).finished < 20
    with pytest.raises(SearchError, match="Traceback"):
        hpsearch.tune(lambda trial: 1 / 0, sampler="random")


DEATHS = """
import ctypes, os, signal, time

def objective(trial):
    x = trial.suggest_float("x", 0, 1)
    if trial.number % 2:
        if not (child := os.fork()):  # as a data loader does. It holds the worker's pipes
            time.sleep(600)
        print(os.getpid(), child, file=open("pids", "a"))
    if trial.number == 1:
        ctypes.string_at(0)
    if trial.number == 3:
        os.kill(os.getpid(), signal.SIGKILL)
    if trial.number == 5:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        time.sleep(600)
    return x
"""


def test_a_segfault_a_kill_and_a_timeout_each_cost_one_trial_and_leave_no_process(cli):
    out = " ".join(run_file(cli, DEATHS, "--trials=7", "--timeout=1s").out.split())
    trials = api.summary_of(None, None).trials
    assert [trial.state for trial in trials] == ["complete", "failed"] * 3 + ["complete"]
    for trial, said in zip(trials[1::2], ("segmentation", "memory", "timeout of 1 s"), strict=True):
        assert said in trial.error
        assert trial.error in out
        assert list(trial.params) == ["x"]  # so that the sampler can keep away
    assert_all_end(list(map(int, Path("pids").read_text().split())))


SCRIPT = """
import atexit, multiprocessing, os, time
from pathlib import Path
from loky import process_executor

process_executor._MEMORY_LEAK_CHECK_DELAY = 0
multiprocessing.set_start_method("fork")
atexit.register(Path("left").touch)
log, data = open("log", "w"), b"x" * 30_000_000

def objective(trial):
    print("chatter")
    log.write(f"{os.getpid()} ")
    with multiprocessing.Pool(1) as pool:
        return pool.apply(abs, [trial.suggest_float("x", -1, 1)])
"""


def test_a_worker_keeps_its_data_and_starts_and_ends_as_a_script_would(spawn):
    Path("train.py").write_text(SCRIPT)
    run = "tune", "train.py:objective", "--sampler=random", "--trials=3", "--json"
    out, err = spawn(*run, env={"LOKY_MAX_MEMORY_LEAK_SIZE": "1e7"}).communicate(timeout=120)
    assert '"complete": 3' in out, err
    assert ("chatter" in out, err.count("chatter")) == (False, 3)
    assert Path("left").exists()
    first, *others = Path("log").read_text().split()
    assert others == [first, first]
    assert is_gone(int(first))


def test_a_worker_that_dies_between_trials_costs_none():
    Path("train.py").write_text("import os\ndef objective(trial): return os.getpid()")
    plan = api.plan_of(parse_request("train.py:objective", {"sampler": "random"}))
    (history := History(plan.spec)).add_point({})
    with plan.experiment.open_pool() as pool:
        pid = int(pool.submit(history.trial(0)).result().value)
        os.kill(pid, signal.SIGKILL)
        assert_all_end([pid])
        assert pool.submit(history.trial(0)).result().state == "complete"


NETWORK = """
import ctypes, os, time
from pathlib import Path
from torch import nn

def build(params, inputs, outputs):
    if os.getpid() != int(os.environ["DRIVER"]):
        Path(f"worker-{os.getpid()}").touch()
        deadline = time.monotonic() + 100
        while len(list(Path().glob("worker-*"))) < 2:
            assert time.monotonic() < deadline, "no other network trains beside this one"
            time.sleep(0.01)
        if params["units"] == 13:
            ctypes.string_at(0)
    return nn.Linear(inputs, outputs)
"""


def test_custom_networks_train_two_at_once_in_workers_and_survive_a_segfault(cli, monkeypatch):
    Path("crashing_network.py").write_text(NETWORK)
    monkeypatch.setenv("DRIVER", str(os.getpid()))
    monkeypatch.setattr(sys, "path", [*sys.path])
    space = "--param=units=4,13", "--param=lr=0.01", "--param=optimizer=adam", "--param=depth=1"
    flags = "--param=epochs=2", "--sampler=grid", "--folds=1", "--finalists=0", "--jobs=2"
    cli("run", "iris", "--network=crashing_network:build", *space, *flags)
    errors = {trial.params["units"]: trial.error for trial in api.summary_of(None, None).trials}
    assert errors == {4: None, 13: "its process was killed by SIGSEGV, a segmentation fault"}
