"""The loss of each prediction. `truth` and `outputs` are (rows, outputs), as in `Model.outputs`."""

import numpy as np

from hpsearch.core.losses import Loss
from hpsearch.core.problem import Array

_SUREST = 1e-7  # no probability counts as closer to 0 or 1 than this
_LEAST_MEAN = 1e-30


def row_losses(loss: str, truth: Array, outputs: Array) -> Array:
    """(rows,). The Poisson and Tweedie losses are deviances, which are 0 for a perfect guess."""
    if (kind := Loss.of(loss)).is_numeric:
        return _numeric(kind, truth, outputs).mean(axis=1)
    chance = np.clip(outputs, _SUREST, 1 - _SUREST)
    if loss == "cross_entropy":
        return -np.log((chance * truth).sum(axis=1))
    return -np.log(np.where(truth == 1, chance, 1 - chance)).mean(axis=1)


def _numeric(loss: Loss, truth: Array, outputs: Array) -> Array:
    if loss.family == "msle":
        return (np.log1p(outputs) - np.log1p(truth)) ** 2
    if loss.link == "identity":
        errors, share = truth - outputs, loss.parameter
        if loss.family == "quantile":
            return np.maximum(share * errors, (share - 1) * errors)
        return np.abs(errors) ** loss.degree
    mean, p = np.maximum(outputs, _LEAST_MEAN), loss.parameter
    if loss.family == "poisson":
        return 2 * (truth * np.log(np.maximum(truth, _LEAST_MEAN) / mean) - truth + mean)
    perfect = truth ** (2 - p) / (1 - p) / (2 - p)
    return 2 * (perfect - truth * mean ** (1 - p) / (1 - p) + mean ** (2 - p) / (2 - p))
