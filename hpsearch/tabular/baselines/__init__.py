"""What the network has to beat: the models that a user would otherwise fit to the raw columns."""

from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from hpsearch.core.problem import Array
from hpsearch.data.dataset import Dataset
from hpsearch.tabular.baselines.boosting import fit_boosting
from hpsearch.tabular.baselines.linear import fit_linear
from hpsearch.tabular.baselines.table import Table

DESCRIPTIONS = {
    "boosting": "scikit-learn's histogram gradient boosting on the raw columns, stopped early; "
    "up to three tree sizes are averaged",
    "linear": "ridge or logistic regression on the standardised raw columns, with one-hot "
    "categories and a penalty chosen on held-out rows",
    "constant": "the tuning rows' mean, their median for MAE, or each class's share of them",
}

_SHARED_CELLS = 10**6  # below this, threads only get in the way of the finalists' training


@dataclass(frozen=True, eq=False)
class Baselines:
    outputs: dict[str, Array]  # (test rows, outputs), by name
    linear_weights: dict[str, float] | None  # by input, where there is one output


def fit_baselines(dataset: Dataset, seed: int, threads: int) -> Baselines:
    """Fit to the tuning rows and predict the test rows. `threads` changes only the speed."""
    table = Table.of(dataset)
    is_large = len(table.truth) * len(dataset.columns) >= _SHARED_CELLS
    # A matrix product's rounding depends on its threads, and a tree's does not.
    with threadpool_limits({"blas": 1, "openmp": threads if is_large else 1}):
        linear, weights = fit_linear(table)
        outputs = {
            "constant": np.tile(table.constant, (table.test_rows, 1)),
            "linear": linear,
            "boosting": fit_boosting(table, seed),
        }
    if table.is_numeric:
        floor = dataset.encoding.target.floor
        outputs = {name: np.maximum(each, floor) for name, each in outputs.items()}
    return Baselines(outputs, weights)
