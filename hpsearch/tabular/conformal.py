"""Conformal prediction: calibrating a model's intervals on its out-of-fold errors."""

from dataclasses import replace

import numpy as np

from hpsearch.core.problem import Array
from hpsearch.data.dataset import Dataset
from hpsearch.model.intervals import Intervals
from hpsearch.model.model import Model

_TAILS = np.append(np.linspace(0.5, 0.01, 99), [0.005, 0.002, 0.001, 0])


def with_intervals(model: Model, dataset: Dataset, rows: Array, outputs: Array) -> Model:
    """`outputs` are for those tuning `rows`, from networks that were not trained on them."""
    given = dataset.problem.row_weights
    weights = np.ones(len(rows)) if given is None else given[rows].astype(np.float64)
    pairs = zip(outputs.T, dataset.truth[rows].T, strict=True)
    return replace(model, intervals=tuple(_calibrated(*pair, weights) for pair in pairs))


def _calibrated(predicted: Array, truth: Array, weights: Array) -> Intervals:
    levels = np.stack([_TAILS, 1 - _TAILS], axis=1)
    errors = np.quantile(truth - predicted, levels, weights=weights, method="inverted_cdf")
    rows = float(weights.sum() ** 2 / (weights**2).sum())
    return Intervals(np.zeros(1), errors[..., None], 1 - 2 * _TAILS, rows)
