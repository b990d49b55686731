"""Confidence intervals for mean losses, from resampling the test rows."""

import numpy as np

from hpsearch.core.problem import Array

_RESAMPLES = 2000
_MOST_UNITS = 1000  # more are pooled, which leaves the variance of a mean as it was


class Bootstrap:
    """The same resamples serve every model, so that differences are paired."""

    def __init__(self, units: Array, seed: int) -> None:
        rng = np.random.default_rng((seed, 0, 5))
        distinct, index = np.unique(units, return_inverse=True)
        self._pools = rng.permutation(len(distinct))[index] % _MOST_UNITS
        count = min(len(distinct), _MOST_UNITS)
        self._draws = rng.integers(count, size=(_RESAMPLES, count), dtype=np.int16)
        self._rows = np.bincount(self._pools)[self._draws].sum(axis=1)
        self.can_tell = count >= 5  # fewer units give an interval far too narrow

    def interval(self, losses: Array) -> list[float]:
        """The 95% interval for the mean of `losses`, one for each row."""
        means = np.bincount(self._pools, losses)[self._draws].sum(axis=1) / self._rows
        return np.quantile(means, [0.025, 0.975]).tolist()
