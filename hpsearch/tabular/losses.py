"""The loss of each prediction. `truth` and `outputs` are (rows, outputs), as in `Model.outputs`."""

import numpy as np

from hpsearch.core.problem import Array

_SUREST = 1e-7  # no probability counts as closer to 0 or 1 than this


def row_losses(loss: str, truth: Array, outputs: Array) -> Array:
    if loss in ("mse", "mae"):
        return (np.abs(outputs - truth) ** (2 if loss == "mse" else 1)).mean(axis=1)
    chance = np.clip(outputs, _SUREST, 1 - _SUREST)
    if loss == "cross_entropy":
        return -np.log((chance * truth).sum(axis=1))
    return -np.log(np.where(truth == 1, chance, 1 - chance)).mean(axis=1)
