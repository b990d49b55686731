"""The trials needed to match stock TPE's loss at 100, on one engine and the same folds.

    python -m scripts.bench.trials boston iris phishing

Stock is Optuna's TPESampler and SuccessiveHalvingPruner, with one log range of learning rates that
spans all of hpsearch's.
"""

import argparse
import logging
import math
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from statistics import geometric_mean

import optuna

import hpsearch
from hpsearch.core.objective import Stop
from hpsearch.core.trial import Trial
from hpsearch.engine.compiled.trainer import CompiledNetwork
from hpsearch.tabular.objective import Folds
from hpsearch.tabular.training import Training
from scripts.bench.common import experiment_of, scratch, show, source_of


def objective(experiment, trial):
    space = experiment.spec.space.shown
    params = {
        "units": trial.suggest_int("units", 4, 256, log=True),
        "depth": trial.suggest_int("depth", 1, 3),
        "optimizer": trial.suggest_categorical("optimizer", space["optimizer"].values),
        "lr": trial.suggest_float("lr", space["lr"].low, space["lr"].high, log=True),
    }
    return trained(experiment, trial, params)


def trained(experiment, trial, params):
    spec = experiment.spec
    pauses = dict.fromkeys(spec.steering.rungs, math.inf)  # Optuna's pruner decides at each
    seed, folds = (spec.seed, trial.number, 99), tuple(range(spec.folds))
    ours = spec.trial(Trial(trial.number, params, seed, pauses))
    training = Training(experiment.dataset.problem, ours, None)
    networks = Folds(training, CompiledNetwork, Stop())
    while True:
        for fold in folds:
            networks.advance(fold)
        if training.state:
            return training.result().value or math.inf
        trial.report(training.best_loss, training.epochs_done)
        if trial.should_prune():
            raise optuna.TrialPruned


def compare(name, seed):
    """Stock's best loss at 100 trials, and hpsearch's after each of its own."""
    logging.disable()
    experiment = experiment_of(name, seed=seed)
    pruner = optuna.pruners.SuccessiveHalvingPruner(
        experiment.spec.steering.rungs[0], reduction_factor=3
    )
    stock = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed), pruner=pruner)
    stock.optimize(partial(objective, experiment), 100)
    source, options = source_of(name)
    with scratch() as folder:
        ours = hpsearch.run(
            source, seed=seed, finalists=0, jobs=1, storage=folder / "a.db", **options
        )
    bests = [
        min((r.val_loss for r in ours.best if r.number <= n), default=math.inf) for n in range(100)
    ]
    return stock.best_value, bests


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="+")
    parser.add_argument("--seeds", type=int, default=10)
    arguments = parser.parse_args()
    rows = [["", "trials to match", "loss / stock's at 25", "at 50", "at 100"]]
    for name in arguments.names:
        with ProcessPoolExecutor() as pool:
            runs = list(pool.map(partial(compare, name), range(1000, 1000 + arguments.seeds)))
        ratios = [geometric_mean(bests[n] / stock for stock, bests in runs) for n in range(100)]
        needed = next((n for n, ratio in enumerate(ratios, 1) if ratio <= 1), "over 100")
        rows.append([name, needed, ratios[24], ratios[49], ratios[99]])
    show(*rows)


if __name__ == "__main__":
    main()
