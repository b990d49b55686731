"""Overheads, scaling and kills, on whole commands.

python -m scripts.bench.service start scaling many kills dask

Name only some of them to run just those.
"""

import random
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC
from statistics import median

import numpy as np
import optuna

from hpsearch import HpsearchError, api
from hpsearch.core.request import parse_request
from hpsearch.core.trial import COMPLETE, Result
from hpsearch.search.history import History
from hpsearch.search.samplers import Sampler
from hpsearch.store.database import Database
from hpsearch.store.ledger import Ledger
from hpsearch.store.location import Location
from scripts.bench.common import HPSEARCH, run_command, scratch, show, timed

TINY = ["--param=units=4..16", "--param=epochs=3", "--folds=1", "--finalists=0"]


def start():
    with scratch() as folder:
        began, search = time.time(), timed(run_command("boston", seed=1000, finalists=0), folder)
        study = optuna.load_study(
            study_name="boston-tpe", storage=f"sqlite:///{folder}/hpsearch.db"
        )
        first = study.trials[0].datetime_start.astimezone(UTC).timestamp() - began
        compiling = timed(
            ["env", f"HPSEARCH_CACHE={folder}", *run_command("iris", trials=1, finalists=0)]
        )
    whole = timed(run_command("boston", seed=1000))
    show(
        ["hpsearch --help, s", median(timed([HPSEARCH, "--help"]).seconds for _ in range(9))],
        ["the first trial starts, s", first],
        ["a first run, with compiling, s", compiling.seconds],
        ["boston, the search alone, s", search.seconds],
        ["boston, with the model and its test, s", whole.seconds],
        ["boston, MB", whole.megabytes],
        ["Ctrl-C during phishing, s", median(map(interrupting, (1.0, 1.5, 2.0)))],
        ["storing a trial with a 200-epoch curve, ms", storing()],
    )


def interrupting(delay):
    command = run_command("phishing", seed=1000, trials=1000)
    with scratch() as folder, subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE) as run:
        time.sleep(delay)
        began = time.perf_counter()
        run.send_signal(signal.SIGINT)
        assert run.wait() == 130
        return time.perf_counter() - began


def storing(batches=60, size=16):
    plan = api.plan_of(parse_request("boston", {"sampler": "random", "pruner": "none"}))
    history, seconds = History(plan.spec), 0
    sampler = Sampler(history)
    with scratch() as folder, Database(Location.of(folder / "a.db"), create=True) as database:
        ledger, results = Ledger(database, plan.enter(database)), []
        for _ in range(batches):
            numbers = range(len(history), len(history) + size)
            for _ in numbers:
                history.add_point(sampler.propose())
            began = time.perf_counter()
            ledger.exchange(results, list(map(history.point, numbers)), size)
            seconds += time.perf_counter() - began
            results = [
                Result(n, COMPLETE, (1.0,), 200, np.linspace(2, 1, 200), 99, 0.1) for n in numbers
            ]
    return 1000 * seconds / len(history)


def together(command, count):
    with scratch() as folder, ThreadPoolExecutor() as threads:
        pinned = [["taskset", "-c", core, *command, "--jobs=1"] for core in range(count)]
        return max(run.seconds for run in threads.map(lambda each: timed(each, folder), pinned))


def scaling():
    rows = [["boston", "one core, s", "two threads, times", "two processes, times"]]
    for label, options in (
        ("200 by tpe", {"trials": 200}),
        ("60 at random, unpruned", {"trials": 60, "sampler": "random", "pruner": "none"}),
    ):
        command = run_command("boston", seed=1000, finalists=0, **options)
        one = together(command, 1)
        rows.append(
            [label, one, one / timed([*command, "--jobs=2"]).seconds, one / together(command, 2)]
        )
    show(*rows)


def many():
    rows = [["", "trials", "seconds", "a second", "MB", "best, s", "report, s"]]
    for trials in (5000, 20_000):
        with scratch() as folder:
            run = timed([*run_command("iris", sampler="random", trials=trials), *TINY], folder)
            reading = [timed([HPSEARCH, command], folder).seconds for command in ("best", "report")]
        rows.append(
            ["tiny, at random", trials, run.seconds, trials / run.seconds, run.megabytes, *reading]
        )
    for trials in (100, 2000):
        run = timed(run_command("iris", seed=1000, trials=trials, finalists=0))
        rows.append(
            ["iris by tpe", trials, run.seconds, trials / run.seconds, run.megabytes, None, None]
        )
    show(*rows)


def finished(folder):
    with suppress(HpsearchError):
        return [
            t
            for t in api.summary_of(None, folder / "hpsearch.db").trials
            if t.state != "unfinished"
        ]
    return []


def kills(count=200):
    """Two processes share a study, and each is killed again and again while it is at work."""
    command = [*run_command("boston", trials=10**6, finalists=0, jobs=1), "--param=units=4..32"]

    def harass(folder, moments):
        for _ in range(count // 2):
            with subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE) as process:
                process.stderr.readline()  # the study is open
                time.sleep(moments.uniform(0, 0.8))
                assert process.poll() is None, process.stderr.read()
                process.kill()

    with scratch() as folder, scratch() as quiet, ThreadPoolExecutor() as threads:
        list(threads.map(harass, [folder] * 2, map(random.Random, range(2))))
        total = len(api.summary_of(None, folder / "hpsearch.db").trials)
        list(
            threads.map(lambda each: timed([*command, f"--trials={total}"], each), (folder, quiet))
        )
        a, b = (
            [(t.state, t.val_loss, t.epoch, t.params) for t in finished(f)] for f in (folder, quiet)
        )
    show(["kills", "trials", "equal to the quiet study"], [count, len(a), a == b])


def dask():
    from distributed import LocalCluster

    command = run_command("phishing", seed=1000, finalists=0)
    with LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as cluster:
        remote = [*command, f"--cluster={cluster.scheduler_address}"]
        timed([*remote, "--trials=4"])  # the workers load hpsearch
        pairs = [(timed(command).seconds, timed(remote).seconds) for _ in range(3)]
    show(["phishing", "threads, s", "Dask, s"], ["median of 3", *np.median(pairs, axis=0)])


if __name__ == "__main__":
    parts = {part.__name__: part for part in (start, scaling, many, kills, dask)}
    for name in sys.argv[1:] or parts:
        parts[name]()
