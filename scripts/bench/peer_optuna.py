"""The careful script that hpsearch competes with: `python peer_optuna.py DATA.npz SEED`.

Optuna's TPE and successive halving on SQLite, one process a core, fused optimizers where PyTorch
has them, and a report every fifth epoch. It is given hpsearch's encoded rows, folds, space,
relative learning rate, initializer and patience, and imports nothing of hpsearch.
"""

import json
import math
import multiprocessing
import os
import sys
import time
from functools import partial
from itertools import pairwise

import numpy as np
import optuna
import torch
from torch import nn, optim
from torch.nn import functional

OPTIMIZERS = {
    "sgd": (0.03, partial(optim.SGD, fused=True)),
    "momentum": (0.003, partial(optim.SGD, momentum=0.9, fused=True)),
    "rmsprop": (0.001, optim.RMSprop),
    "adadelta": (0.3, optim.Adadelta),
    "adam": (0.001, partial(optim.Adam, fused=True)),
    "adamax": (0.002, optim.Adamax),
}
LOSSES = {
    "mse": functional.mse_loss,
    "binary_cross_entropy": functional.binary_cross_entropy_with_logits,
    "cross_entropy": functional.cross_entropy,
}
TRIALS, REPORT_EVERY, PATIENCE = 100, 5, 50


def mlp(inputs, units, depth, outputs):
    layers = []
    for fan_in, fan_out in pairwise([inputs, *[units] * depth, outputs]):
        layer = nn.Linear(fan_in, fan_out)
        nn.init.xavier_normal_(layer.weight)
        nn.init.zeros_(layer.bias)
        layers += [layer, nn.ReLU()]
    return nn.Sequential(*layers[:-1])


def train_epoch(network, optimizer, loss, x, y, batch_size):
    order = torch.randperm(len(x), device=x.device)
    for rows, targets in zip(x[order].split(batch_size), y[order].split(batch_size), strict=True):
        optimizer.zero_grad()
        loss(network(rows), targets).backward()
        optimizer.step()


def objective(data, folds, trial):
    units = trial.suggest_int("units", 4, 256, log=True)
    depth = trial.suggest_int("depth", 1, 3)
    base, make_optimizer = OPTIMIZERS[trial.suggest_categorical("optimizer", list(OPTIMIZERS))]
    lr = base * trial.suggest_float("lr_multiple", 0.03, 30, log=True)
    networks = [mlp(data["x"].shape[1], units, depth, data["y"].shape[1]) for _ in folds]
    optimizers = [make_optimizer(network.parameters(), lr=lr) for network in networks]
    loss, best, best_epoch = LOSSES[str(data["loss"])], math.inf, 0
    for epoch in range(1, int(data["epochs"]) + 1):
        total = 0.0
        for network, optimizer, (x, y, x_valid, y_valid) in zip(
            networks, optimizers, folds, strict=True
        ):
            train_epoch(network, optimizer, loss, x, y, int(data["batch_size"]))
            with torch.no_grad():
                total += loss(network(x_valid), y_valid).item()
        value = total / len(folds) * float(data["unit"])
        if not math.isfinite(value):
            raise optuna.TrialPruned  # so that TPE learns from it
        if value < best:
            best, best_epoch = value, epoch
        if epoch - best_epoch >= PATIENCE:
            break
        if epoch % REPORT_EVERY == 0:
            trial.report(best, epoch)
            if trial.should_prune():
                raise optuna.TrialPruned
    trial.set_user_attr("finished", time.time())
    return best


def work(data, seed):
    torch.manual_seed(seed)
    x, y = torch.from_numpy(data["x"]), torch.from_numpy(data["y"])
    folds = [(x[~valid], y[~valid], x[valid], y[valid]) for valid in data["valid"]]
    first_rung = REPORT_EVERY * max(1, round(int(data["epochs"]) / 27 / REPORT_EVERY))
    study = optuna.load_study(
        study_name="peer",
        storage="sqlite:///peer.db",
        sampler=optuna.samplers.TPESampler(seed=seed),
        pruner=optuna.pruners.SuccessiveHalvingPruner(first_rung, reduction_factor=3),
    )
    enough = optuna.study.MaxTrialsCallback(TRIALS, states=None)
    study.optimize(partial(objective, data, folds), callbacks=[enough])


def main(path, seed):
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    data = dict(np.load(path))
    study = optuna.create_study(study_name="peer", storage="sqlite:///peer.db")
    fork, cores = multiprocessing.get_context("fork"), len(os.sched_getaffinity(0))
    workers = [fork.Process(target=work, args=(data, seed * cores + n)) for n in range(cores)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    complete = study.get_trials(states=[optuna.trial.TrialState.COMPLETE])
    print(json.dumps([(trial.user_attrs["finished"], trial.value) for trial in complete]))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
