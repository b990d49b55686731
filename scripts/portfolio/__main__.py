"""Learn hpsearch/core/portfolio.csv, or portfolio-large.csv.

    python -m scripts.portfolio CACHE_FOLDER [--large]

Each generation trains some candidates on every tuning table: at first random ones, and then changed
copies of those that have been picked. The portfolio is built greedily. Its next entry is the
candidate that lowers the ensembles' losses most, less a charge for its time.
"""

import argparse
import csv
import math
from pathlib import Path

import numpy as np

from hpsearch.core import portfolio, presets
from hpsearch.core.dimensions import Choice, Range
from hpsearch.tabular.losses import row_losses
from hpsearch.tabular.weighting import choose_weights
from scripts.portfolio.tables import LARGE, SMALL
from scripts.portfolio.trials import Bench

# By whether the tables are large:
ENTRIES, GENERATIONS = (
    {False: 16, True: 6},
    {False: (32, 20, 20, 20, 20, 20), True: (16, 10, 10, 10)},
)
# What a second of training on each table must lower the mean log loss by. Later entries gain less.
CHARGES = 0.03 / np.arange(1, 17) ** 1.3
SHARES = np.array([0.1, 0.25, 0.5, 1])  # that a candidate is tried at, beside the ensemble so far
UNIT = 1000  # epochs and batch size of a made-up table, of which an entry holds multiples
DIMENSIONS = {
    name: dimension
    for name, dimension in presets.dimensions(
        presets.STRONG, presets.Defaults(UNIT, UNIT, 1)
    ).items()
    if name not in ("filters", "kernel_size") and len(dimension.gridded().values) > 1
}
# These tend to be wanted together, by a noisy table, or not at all.
REGULARIZERS = ("dropout", "weight_decay", "sparsity")


def entry_at(positions):
    entry = {n: d.at(p) for (n, d), p in zip(DIMENSIONS.items(), positions, strict=True)}
    entry |= {name: entry[name] / UNIT for name in portfolio.RELATIVE}
    rounded = {n for n, d in DIMENSIONS.items() if isinstance(d, Range)}
    return {n: float(f"{v:.2g}") if n in rounded else v for n, v in entry.items()}


def random_positions(rng):
    positions, noisiness = rng.beta(1.5, 1.5, len(DIMENSIONS)), rng.random()
    for index in map(list(DIMENSIONS).index, REGULARIZERS):
        positions[index] = noisiness + rng.normal(0, 0.2)
    positions[list(DIMENSIONS).index("dropout")] -= 0.25
    return positions.clip(0, 0.999)


def changed(positions, rng):
    steps = [0.35 if isinstance(dimension, Choice) else 0.25 for dimension in DIMENSIONS.values()]
    moves = rng.normal(0, steps) * (rng.random(len(steps)) < 0.4)
    return (positions + moves).clip(0, 0.999)


class Ensembles:
    """One table's outcomes, and the ensemble of those picked so far."""

    def __init__(self, bench, outcomes):
        dataset, self.outcomes = bench.experiment.dataset, outcomes
        self._loss = "mse" if dataset.problem.loss == "mse" else "cross_entropy"
        truths = dataset.truth, dataset.test.truth
        self._truths = truths if self._loss == "mse" else [np.ones((len(t), 1)) for t in truths]
        self._outputs = None
        self.picked([])

    def picked(self, numbers):
        outcomes = sorted(
            filter(None, (self.outcomes[n] for n in numbers)), key=lambda o: o.val_loss
        )
        if outcomes:
            parts = [o.out_of_fold for o in outcomes], [o.held_out for o in outcomes]
            weights = choose_weights(
                lambda mean: row_losses(self._loss, self._truths[0], mean).mean(), parts[0]
            )
            self._outputs = [np.tensordot(weights, part, 1) for part in parts]

    def log_losses(self, outputs=None):
        """Out of fold, and held out."""
        pairs = zip(self._truths, outputs or self._outputs, strict=True)
        return [math.log(row_losses(self._loss, truth, each).mean()) for truth, each in pairs]

    def log_loss_with(self, number):
        """Both kinds of row count, since either is noisy. Only the first chooses the share."""
        if not (outcome := self.outcomes[number]):
            return np.mean(self.log_losses()) if self._outputs else math.inf
        new = outcome.out_of_fold, outcome.held_out
        old = self._outputs or new
        mixes = ([(1 - s) * a + s * b for a, b in zip(old, new, strict=True)] for s in (0, *SHARES))
        return np.mean(min(map(self.log_losses, mixes)))


def pick(benches, entries, is_large):
    tables = [Ensembles(bench, [bench.outcome(entry) for entry in entries]) for bench in benches]
    numbers, picked = range(len(entries)), []
    seconds = [np.mean([o.seconds for t in tables if (o := t.outcomes[n])]) for n in numbers]
    print("entry  candidate  seconds  mean log loss: out of fold, held out")
    for charge in CHARGES[: ENTRIES[is_large]]:
        # A large table trains only two entries. The linear path can go far wrong on one wild row,
        # so they must differ in it.
        barred = entries[picked[0]]["linear_path"] if is_large and len(picked) == 1 else None
        scores = {
            n: np.mean([table.log_loss_with(n) for table in tables]) + charge * seconds[n]
            for n in numbers
            if n not in picked and entries[n]["linear_path"] != barred
        }
        picked.append(min(scores, key=scores.get))
        for table in tables:
            table.picked(picked)
        losses = np.mean([table.log_losses() for table in tables], axis=0)
        spent = sum(seconds[n] for n in picked)
        print(f"{len(picked):5} {picked[-1]:10} {spent:8.2f} ", losses.round(4), flush=True)
    return picked


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cache", type=Path)
    parser.add_argument("--large", action="store_true")
    arguments, rng = parser.parse_args(), np.random.default_rng(0)
    is_large, candidates, picked = arguments.large, [], []
    benches = [Bench(name, arguments.cache, is_large) for name in (LARGE if is_large else SMALL)]
    path = Path(portfolio.__file__).with_name(
        "portfolio-large.csv" if is_large else "portfolio.csv"
    )
    for size in GENERATIONS[is_large]:
        if picked:
            parents = [picked[int(len(picked) * rng.random() ** 2)] for _ in range(size)]
            candidates += [changed(candidates[parent], rng) for parent in parents]
        else:
            candidates = [random_positions(rng) for _ in range(size)]
        entries = list(map(entry_at, candidates))
        picked = pick(benches, entries, is_large)
        with path.open("w", newline="") as file:
            writer = csv.DictWriter(file, DIMENSIONS, lineterminator="\n")
            writer.writeheader()
            writer.writerows(entries[number] for number in picked)


if __name__ == "__main__":
    main()
