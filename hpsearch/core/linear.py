"""The linear path: a ridge regression that is solved exactly, and whose errors a network learns.

Gradient steps cannot reach a least-squares fit of collinear inputs, so a target that is linear in
its inputs would otherwise be learned far worse than a linear model learns it.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

MOST_INPUTS = 600  # solving takes their cube
_MOST_ROWS = 20_000
_PENALTIES = np.logspace(-10, 0, 21)  # for each row


class LinearFit(NamedTuple):
    weight: NDArray[Any]  # (outputs, inputs)
    bias: NDArray[Any]  # (outputs,)
    spread: NDArray[Any]  # (outputs,): of its errors on the training rows
    errors: NDArray[Any]  # (rows, outputs), float32, over `spread`: what the network learns


def fit_linear(
    x: NDArray[Any], y: NDArray[Any], train: NDArray[Any], row_weights: NDArray[Any] | None = None
) -> LinearFit:
    """On the `train` rows, with each output's penalty chosen by leaving one out."""
    rows = train[:: -(-len(train) // _MOST_ROWS)]
    counts = np.ones(len(rows)) if row_weights is None else row_weights[rows].astype(np.float64)
    counts /= counts.mean()
    inputs, targets = x[rows].astype(np.float64), y[rows].astype(np.float64)
    middle, mean = (np.average(each, axis=0, weights=counts) for each in (inputs, targets))
    roots = np.sqrt(counts)[:, None]
    inputs, targets = (inputs - middle) * roots, (targets - mean) * roots
    strengths, directions = np.linalg.eigh(inputs.T @ inputs)
    turned = inputs @ directions
    shrinkers = 1 / (np.maximum(strengths, 0)[:, None] + _PENALTIES * len(rows))
    unexplained = np.maximum(1 - turned**2 @ shrinkers - counts[:, None] / len(rows), 1e-9)
    solutions = []
    for target in targets.T:
        candidates = (target @ turned)[:, None] * shrinkers
        left_out = (target[:, None] - turned @ candidates) / unexplained
        solutions.append(directions @ candidates[:, np.argmin((left_out**2).sum(axis=0))])
    weight = np.array(solutions, np.float32)
    bias = (mean - weight @ middle).astype(np.float32)
    errors = y - (x @ weight.T + bias)
    if row_weights is None:
        spread = errors[train].std(axis=0)
    else:
        spread = np.sqrt(np.average(errors[train] ** 2, axis=0, weights=row_weights[train]))
    spread = np.maximum(spread, np.float32(1e-7))
    return LinearFit(weight, bias, spread, np.ascontiguousarray(errors / spread))
