"""Tuning the user's own objective, beside stock Optuna: `python -m scripts.bench.tuning`.

`quality` counts the trials that match Optuna's result, and `speed` times an empty function.
"""

import argparse
import json
import logging
import math
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import optuna
from scipy.stats import mannwhitneyu

import hpsearch
from scripts.bench.common import HPSEARCH, scratch, show, timed
from scripts.bench.tuning_objectives import DESIGN, REPORTED, Case

TRIALS = 80
Run = dict[str, Any]  # each trial's `values`, None unless it is complete; and the total `reports`

EMPTY = 'def objective(trial):\n    return trial.suggest_float("x", -1, 1) ** 2\n'
# Each is a process of its own, and prints the seconds from its study's start to its end.
OURS = """import time, hpsearch
from empty import objective
began = time.perf_counter()
hpsearch.tune(objective, trials={trials}, sampler="{sampler}", storage="a.db")
print(time.perf_counter() - began)"""
THEIRS = """import time, optuna
from empty import objective
optuna.logging.set_verbosity(optuna.logging.WARNING)
began = time.perf_counter()
study = optuna.create_study(storage="sqlite:///a.db", sampler=optuna.samplers.{sampler}(seed=0))
study.optimize(objective, n_trials={trials})
print(time.perf_counter() - began)"""


def stock_run(case: Case, seed: int) -> Run:
    sampler = optuna.samplers.TPESampler(seed=seed)
    study = optuna.create_study(direction=case.direction, sampler=sampler)
    study.optimize(case.objective, n_trials=TRIALS)
    return {
        "values": [t.value if t.state.name == "COMPLETE" else None for t in study.trials],
        "reports": sum(len(trial.intermediate_values) for trial in study.trials),
    }


def our_run(case: Case, seed: int, sampler: str) -> Run:
    with scratch() as folder:
        options = {"direction": case.direction, "sampler": sampler, "storage": folder / "a.db"}
        trials = hpsearch.tune(case.objective, trials=TRIALS, seed=seed, **options).trials
    return {
        "values": [trial.value if trial.state == "complete" else None for trial in trials],
        "reports": sum(len(trial.details.steps) for trial in trials if trial.details),
    }


def cached(path: Path | None, run: Callable[..., Run], *arguments: Any) -> Run:
    if path and path.exists():
        return json.loads(path.read_text())
    made = run(*arguments)
    if path:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(made))
    return made


def best_so_far(runs: list[Run], sign: int) -> np.ndarray:
    """Losses, by seed and then by trial."""
    losses = [[math.inf if v is None else sign * v for v in run["values"]] for run in runs]
    return np.minimum.accumulate(losses, axis=1)


def compared(ours: list[Run], stock: list[Run], sign: int) -> list[Any]:
    """First, the trials after which our median over seeds is as good as stock's at the end."""
    mine, theirs = best_so_far(ours, sign), best_so_far(stock, sign)[:, -1]
    matches = np.flatnonzero(np.median(mine, axis=0) <= np.median(theirs))
    finals = [f"{sign * np.median(each):.5g}" for each in (mine[:, -1], theirs)]
    p = mannwhitneyu(mine[:, -1], theirs).pvalue
    is_lower = mannwhitneyu(mine[:, -1], theirs, alternative="less").pvalue < 0.5
    verdict = f"{'level' if not p < 0.05 else 'better' if is_lower else 'WORSE'} (p={p:.2f})"
    reports = [round(np.mean([run["reports"] for run in runs])) for runs in (ours, stock)]
    steps = "{} / {}".format(*reports) if any(reports) else ""
    return [int(matches[0]) + 1 if len(matches) else math.inf, *finals, verdict, steps]


def quality(given: argparse.Namespace) -> None:
    cases, kind = (DESIGN, "design") if given.design else (REPORTED, "reported")
    seeds = range(first := 0 if given.design else 100, first + given.seeds)
    rows = []
    for name in given.only or cases:
        case, folder = cases[name], given.cache and given.cache / kind / name
        stock = [cached(folder and folder / f"{s}.json", stock_run, case, s) for s in seeds]
        ours = [our_run(case, seed, given.sampler) for seed in seeds]
        rows.append([name, *compared(ours, stock, 1 if case.direction == "minimize" else -1)])
        print(*rows[-1], file=sys.stderr, flush=True)
    head = ["Objective", "Trials to match", f"Ours at {TRIALS}", "Optuna's", "Ours is", "Reports"]
    show(head, *([str(cell) for cell in row] for row in rows))
    print("Median of the trials to match:", np.median([row[1] for row in rows]))


def speed(given: argparse.Namespace) -> None:
    """Trials a second with SQLite. The command line, and Optuna beside it, include starting."""
    rows, trials = [], given.trials
    for sampler, peer in {"random": "RandomSampler", "tpe": "TPESampler", "auto": None}.items():
        if peer:
            theirs = _empty([sys.executable, "-c", THEIRS.format(sampler=peer, trials=trials)])
        ours = _empty([sys.executable, "-c", OURS.format(sampler=sampler, trials=trials)])
        options = [f"--trials={trials}", f"--sampler={sampler}", "--json"]
        command = _empty([HPSEARCH, "tune", "empty.py:objective", *options])
        pairs = (float(ours.output), float(theirs.output)), (command.seconds, theirs.seconds)
        cells = [f"{trials / a:.0f} / {trials / b:.0f} = {b / a:.1f}x" for a, b in pairs]
        rows.append([sampler, *cells])
    show(["Sampler", "Python / Optuna", "Command line / Optuna"], *rows)


def _empty(command: list[str]) -> Any:
    with scratch() as folder:
        (folder / "empty.py").write_text(EMPTY)
        return timed(command, folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["quality", "speed"])
    parser.add_argument("--sampler", default="auto")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--only", nargs="+", choices=list(REPORTED), metavar="OBJECTIVE")
    parser.add_argument("--design", action="store_true", help="other tables and seeds")
    parser.add_argument("--cache", type=Path, help="a folder to keep Optuna's runs in")
    parser.add_argument("--trials", type=int, default=1000, help="for speed")
    given = parser.parse_args()
    logging.disable()
    warnings.simplefilter("ignore")
    {"quality": quality, "speed": speed}[given.what](given)


if __name__ == "__main__":
    main()
