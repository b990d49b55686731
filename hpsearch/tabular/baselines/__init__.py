"""What the network has to beat: the models that a user would otherwise fit to the raw columns."""

from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from hpsearch.core.problem import Array
from hpsearch.data.dataset import Dataset
from hpsearch.tabular.baselines.boosting import fit_boosting
from hpsearch.tabular.baselines.linear import fit_linear
from hpsearch.tabular.baselines.table import Fit, Table

DESCRIPTIONS = {
    "boosting": "scikit-learn's histogram gradient boosting on the raw columns, with the same loss "
    "(Poisson for Tweedie), stopped early; up to three tree sizes are averaged",
    "linear": "ridge, logistic, quantile, Poisson or Tweedie regression, as the loss asks, on the "
    "standardised raw columns, with one-hot categories and a penalty chosen on held-out rows",
    "constant": "the one guess with the least loss on the tuning rows, such as their mean, their "
    "median for MAE, or each class's share of them",
}

_SHARED_CELLS = 10**6  # below this, threads only get in the way of the finalists' training
_ABOVE, _BELOW = 10, 1e-3  # how far past the tuning rows' targets an exponential may go


@dataclass(frozen=True, eq=False)
class Baselines:
    outputs: dict[str, Array]  # (test rows, outputs), by name
    linear_weights: dict[str, float] | None  # by input, where there is one output
    # Only for two classes: some tuning rows' numbers, and (rows, 1) out-of-fold probabilities.
    held_out: dict[str, tuple[Array, Array]]


def fit_baselines(dataset: Dataset, seed: int, threads: int) -> Baselines:
    """Fit to the tuning rows and predict the test rows. `threads` changes only the speed."""
    table = Table.of(dataset)
    is_large = len(table.truth) * len(dataset.columns) >= _SHARED_CELLS
    # A matrix product's rounding depends on its threads, and a tree's does not.
    with threadpool_limits({"blas": 1, "openmp": threads if is_large else 1}):
        linear, weights = fit_linear(table)
        fits = {
            "constant": _constant(table),
            "linear": linear,
            "boosting": fit_boosting(table, seed),
        }
    outputs = {name: _in_range(fit.outputs, dataset) for name, fit in fits.items()}
    held_out = {name: fit.held_out for name, fit in fits.items() if fit.held_out}
    return Baselines(outputs, weights, held_out)


def _constant(table: Table) -> Fit:
    rows = len(table.truth)
    held_out = (np.arange(rows), np.tile(table.constant, (rows, 1))) if table.is_binary else None
    return Fit(np.tile(table.constant, (table.test_rows, 1)), held_out)


def _in_range(outputs: Array, dataset: Dataset) -> Array:
    """In the target's own units. Under a link, one outlying input could otherwise ruin a score."""
    target, truth = dataset.encoding.target, dataset.truth
    if not target.is_numeric:
        return outputs
    if target.link == "identity":
        return np.maximum(outputs, target.floor)
    most = _ABOVE * truth.max(axis=0)
    if target.link == "log1p":
        return np.expm1(outputs.clip(0, np.log1p(most)))
    least = np.where(truth > 0, truth, truth.mean(axis=0)).min(axis=0)
    return outputs.clip(_BELOW * least, most)
