"""Weighting the finalists by their predictions for rows that they were not trained on."""

from collections.abc import Callable, Sequence

import numpy as np

from hpsearch.core.problem import Array

_ROUNDS = 20
# Finalists this near the best start in the average, which overfits the choice less.
_HEAD_START = 0.05
_MOST_AHEAD = 5


def choose_weights(shortfall: Callable[[Array], float], outputs: Sequence[Array]) -> Array:
    """One for each of `outputs`, summing to 1.

    Each round adds the finalist that lowers the average's `shortfall` most, which may be one that
    is in it already.
    """
    alone = np.nan_to_num([shortfall(each) for each in outputs], nan=np.inf)
    counts = (alone <= alone.min() + abs(alone.min()) * _HEAD_START).astype(float)
    counts[np.argsort(alone, kind="stable")[_MOST_AHEAD:]] = 0
    total = sum(each for each, count in zip(outputs, counts, strict=True) if count)
    for size in range(int(counts.sum()) + 1, _ROUNDS + 1):
        shortfalls = [shortfall((total + each) / size) for each in outputs]
        counts[chosen := int(np.argmin(np.nan_to_num(shortfalls, nan=np.inf)))] += 1
        total = total + outputs[chosen]
    return counts / _ROUNDS
