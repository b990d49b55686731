"""Weighting the finalists by their predictions for rows that they were not trained on."""

from collections.abc import Sequence

import numpy as np

from hpsearch.core.problem import Array
from hpsearch.tabular.losses import row_losses

_ROUNDS = 20
# Finalists this near the best start in the average, which overfits the choice less.
_HEAD_START = 0.05
_MOST_AHEAD = 5
_MOST_CELLS = 200_000  # of one finalist's predictions: more rows would not change the choice


def choose_weights(loss: str, truth: Array, outputs: Sequence[Array]) -> Array:
    """One for each of `outputs`, summing to 1.

    Each round adds the finalist that lowers the average's loss most, which may be one that is in
    it already.
    """
    if loss == "cross_entropy":  # only the true class's probability counts
        outputs = [(each * truth).sum(axis=1, keepdims=True) for each in outputs]
        truth = np.ones_like(outputs[0])
    rows = slice(None, None, truth.size // _MOST_CELLS + 1)
    truth, outputs = truth[rows], [each[rows] for each in outputs]
    alone = np.array([row_losses(loss, truth, each).mean() for each in outputs])
    counts = (alone <= np.nanmin(alone) * (1 + _HEAD_START)).astype(float)
    counts[np.argsort(alone, kind="stable")[_MOST_AHEAD:]] = 0
    total = sum(each for each, count in zip(outputs, counts, strict=True) if count)
    for size in range(int(counts.sum()) + 1, _ROUNDS + 1):
        losses = [row_losses(loss, truth, (total + each) / size).mean() for each in outputs]
        counts[chosen := int(np.nanargmin(losses))] += 1
        total = total + outputs[chosen]
    return counts / _ROUNDS
