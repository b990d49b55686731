"""Check and time the packed engine on a GPU, beside a PyTorch loop and the compiled engine.

    python -m scripts.bench.gpu                        # needs a CUDA build of PyTorch
    python -m scripts.bench.gpu --device cpu --configs 8 --rows 3000   # a dry run of the script

Every epoch of every configuration is trained. The loop is timed on a sample of them.
"""

import argparse
import time
from contextlib import closing
from dataclasses import replace

import numpy as np
import torch

from hpsearch import api
from hpsearch.core.machine import usable_cores
from hpsearch.core.request import parse_request
from hpsearch.core.trial import Trial
from hpsearch.engine import rules
from hpsearch.engine.network import FoldSetup
from hpsearch.search.workers.threads import ThreadPool
from hpsearch.tabular.objective import NetworkObjective
from hpsearch.tabular.packs import PackPool
from scripts.bench.common import experiment_of, show
from scripts.bench.engine import pytorch, seconds
from scripts.bench.width import made_up

LOOP_SAMPLE = 16


def random_trials(experiment, count, **fixed):
    space, rng = experiment.spec.space, np.random.default_rng(0)
    points = (space.at(rng.random(len(space.dimensions))) for _ in range(count))
    return [
        replace(
            experiment.spec.trial(Trial(n, space.params(p) | fixed, (0, n))),
            folds=(0,),
            patience=0,
            finalist=False,
        )
        for n, p in enumerate(points)
    ]


def trained(pool, trials):
    with closing(pool):
        began, futures = time.perf_counter(), [pool.submit(trial) for trial in trials]
        return [future.result() for future in futures], time.perf_counter() - began


def pools(experiment, device, count):
    problem = experiment.dataset.problem
    yield PackPool(problem, device, count)
    with (objective := NetworkObjective(problem)).opened():
        yield ThreadPool(objective, usable_cores())


def check(device):
    experiment = experiment_of("boston")
    fixed = {"epochs": 5, "activation": "tanh", "dropout": 0.1, "l2": 1e-4, "lr": 0.002}
    strong = {"sines": 8, "scale_lr": 4.0, "sparsity": 0.1, "weight_decay": 0.1, "beta2": 0.95}
    strong |= {"warmup": 0.1, "cooldown": 0.5, "averaging": 0.2, "linear_path": 1}
    trials = random_trials(experiment, 24, **fixed) + random_trials(
        experiment, 24, **fixed, **strong
    )
    packed, compiled = (
        [r.curve for r in trained(pool, trials)[0]] for pool in pools(experiment, device, 48)
    )
    np.testing.assert_allclose(packed, compiled, rtol=2e-3)
    print(f"The packed engine on {device} agrees with the compiled one.\n")


def floor(experiment, trials):
    """TFLOP of products, and TB that weights, gradients and optimizer state must move."""
    problem, flops, moved = experiment.dataset.problem, 0, 0
    rows = len(problem.splits[0].train)
    for config in (trial.config for trial in trials):
        parameters = config.parameters(problem.roles, problem.outputs)
        flops += config.epochs * parameters * (6 * rows + 2 * len(problem.splits[0].valid))
        passes = 6 + 2 * rules.OPTIMIZERS[config.optimizer].slots
        moved += config.epochs * -(-rows // config.batch_size) * parameters * 4 * passes
    return flops / 1e12, moved / 1e12


def peaks(device):
    """The device's TFLOP/s on a large float32 product, and its TB/s on a large copy."""
    size = 8192 if device == "cuda" else 1024
    square, long = torch.ones(size, size, device=device), torch.ones(4 * size**2, device=device)

    def best_seconds(work):
        return min(seconds(lambda: work().flatten()[0].item()) for _ in range(5))

    product, copy = best_seconds(lambda: square @ square), best_seconds(long.clone)
    return 2 * size**3 / product / 1e12, 2 * long.nbytes / copy / 1e12


def race(experiment, trials, device):
    packed, compiled = (trained(pool, trials)[1] for pool in pools(experiment, device, len(trials)))
    starts = [FoldSetup.of(experiment.dataset.problem, trial, 0) for trial in trials[:LOOP_SAMPLE]]
    loop = np.mean([seconds(pytorch, start, device) for start in starts]) * len(trials)
    least = max(np.divide(floor(experiment, trials), peaks(device)))
    return packed, loop / packed, compiled / packed, packed / least


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--configs", type=int, default=1024)
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--floor", action="store_true", help="only print the arithmetic")
    given, header = parser.parse_args(), ["", "TFLOP", "TB"]
    if not given.floor:
        if given.device == "cuda" and not torch.cuda.is_available():
            parser.error("PyTorch sees no GPU")
        check(given.device)
        header += ["packed, s", "rate / loop's", "rate / compiled's", "time / floor"]
    experiments = {name: experiment_of(name) for name in ("boston", "phishing")}
    experiments["table"] = api.plan_of(
        parse_request(made_up(given.rows, 50), {"target": "y", "space": "core"})
    ).experiment
    rows = []
    for name, experiment in experiments.items():
        trials = random_trials(experiment, given.configs)
        timings = () if given.floor else race(experiment, trials, given.device)
        rows.append([name, *floor(experiment, trials), *timings])
    show(header, *rows)


if __name__ == "__main__":
    main()
