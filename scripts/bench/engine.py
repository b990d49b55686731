"""The compiled engine on one core: beside PyTorch and scikit-learn, and against the core's peak.

python -m scripts.bench.engine
"""

import time
import warnings
from dataclasses import replace

import numpy as np
import torch
from sklearn.neural_network import MLPClassifier, MLPRegressor
from threadpoolctl import threadpool_limits

from hpsearch.core.config import ACTIVATIONS, BASE_LR
from hpsearch.core.objective import Stop
from hpsearch.engine.compiled.trainer import CompiledNetwork
from hpsearch.engine.network import FoldSetup
from scripts.bench import peer_optuna
from scripts.bench.common import experiment_of, show

CONFIGS = {"boston": 24, "iris": 48, "phishing": 9}


def start_of(experiment, **params):
    problem = experiment.dataset.problem
    return FoldSetup(problem, experiment.spec.config(params), problem.splits[0], False, 0)


def compiled(start):
    CompiledNetwork(start, Stop()).advance(start.config.epochs)


def pytorch(start, device="cpu"):
    problem, config, split = start.problem, start.config, start.split
    x, y = (torch.as_tensor(array, device=device) for array in (problem.x, problem.y))
    train, valid = (x[split.train], y[split.train]), (x[split.valid], y[split.valid])
    network = peer_optuna.mlp(problem.inputs, config.units, config.depth, problem.outputs).to(
        device
    )
    optimizer = peer_optuna.OPTIMIZERS[config.optimizer][1](network.parameters(), lr=config.lr)
    loss = peer_optuna.LOSSES[problem.loss]
    for _ in range(config.epochs):
        peer_optuna.train_epoch(network, optimizer, loss, *train, config.batch_size)
        with torch.no_grad():
            loss(network(valid[0]), valid[1]).item()


def sklearn(start):
    """It skips the validation after each epoch that the other two do."""
    problem, config, rows = start.problem, start.config, start.split.train
    y = problem.y[rows].argmax(axis=1) if problem.outputs > 1 else problem.y[rows, 0]
    (MLPRegressor if problem.loss == "mse" else MLPClassifier)(
        hidden_layer_sizes=[config.units] * config.depth,
        alpha=0,
        batch_size=config.batch_size,
        max_iter=config.epochs,
        n_iter_no_change=config.epochs,
    ).fit(problem.x[rows], y)


def seconds(work, *arguments):
    began = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - began


def against_peers():
    rows, trainers = (
        [["ms a trial", "compiled", "PyTorch", "scikit-learn", "times faster"]],
        (compiled, pytorch, sklearn),
    )
    for name, count in CONFIGS.items():
        experiment, rng = experiment_of(name), np.random.default_rng(0)
        # One draw from each `count`-th of the log range, so that a few cover it evenly.
        widths = 4 * 64 ** ((np.arange(count) + rng.random(count)) / count)
        depths = np.concatenate([rng.permutation([1, 2, 3]) for _ in range(count // 3)])
        starts = [
            start_of(experiment, units=round(u), depth=int(d))
            for u, d in zip(widths, depths, strict=True)
        ]
        for train in trainers:
            train(start_of(experiment, units=4, depth=1, epochs=2))  # warm up
        means = 1000 * np.mean(
            [[seconds(train, start) for train in trainers] for start in starts], axis=0
        )
        rows.append([name, *means, min(means[1:]) / means[0]])
    show(*rows)


def gigaflops(start):
    """Counting the matrix products alone, against the time of whole epochs."""
    sizes = [out * inputs for out, inputs in start.shapes]
    flops = 2 * (
        len(start.split.train) * (3 * sum(sizes) - sizes[0]) + len(start.split.valid) * sum(sizes)
    )
    network, epochs = CompiledNetwork(start, Stop()), max(1, int(2e9 // flops))
    return flops * epochs / min(seconds(network.advance, epochs) for _ in range(5)) / 1e9


def against_the_peak():
    square = np.ones((2048, 2048), np.float32)
    peak = 2 * 2048**3 / min(seconds(np.matmul, square, square) for _ in range(5)) / 1e9
    rows = [[f"% of {peak:.0f} GFLOP/s", "depth", "64 units", "128", "256"]]
    for name in ("boston", "phishing"):
        experiment = experiment_of(name)
        for depth in (1, 2, 3):
            rates = [
                gigaflops(start_of(experiment, units=units, depth=depth))
                for units in (64, 128, 256)
            ]
            rows.append([name, depth, *(round(100 * rate / peak) for rate in rates)])
    show(*rows)


def each_hyperparameter():
    experiment, shape = experiment_of("boston"), {"units": 64, "depth": 2}
    changes = [{"optimizer": name} for name in BASE_LR] + [
        {"activation": name} for name in ACTIVATIONS
    ]
    changes += [{"dropout": 0.2}, {"l1": 1e-4, "l2": 1e-4}, {"batch_size": 8}]
    usual = gigaflops(start_of(experiment, **shape))
    rows = [
        [str(change), usual / gigaflops(start_of(experiment, **shape, **change))]
        for change in changes
    ]
    show(["boston, 64 units, depth 2", "time / Adam and ReLU's"], *rows)


def each_loss():
    """On house prices, which every numeric loss accepts."""
    experiment, rng = experiment_of("boston"), np.random.default_rng(0)
    truth = experiment.dataset.truth
    problem = replace(experiment.dataset.problem, y=(truth / truth.mean()).astype(np.float32))
    changes = {name: {"loss": name} for name in ("msle", "poisson", "tweedie=1.5", "quantile=0.9")}
    changes["row weights"] = {"row_weights": rng.uniform(0.1, 1.9, len(truth)).astype(np.float32)}
    shapes = {"units": 8, "depth": 1}, {"units": 128, "depth": 3}

    def rates(**change):
        starts = (start_of(experiment, **shape) for shape in shapes)
        return np.array([gigaflops(replace(s, problem=replace(problem, **change))) for s in starts])

    rows = [[name, *rates() / rates(**change)] for name, change in changes.items()]
    show(["boston, time / MSE's", "8 units, depth 1", "128 units, depth 3"], *rows)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    with threadpool_limits(1):
        against_peers()
        against_the_peak()
        each_hyperparameter()
        each_loss()
