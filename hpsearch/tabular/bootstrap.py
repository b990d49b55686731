"""Confidence intervals, from resampling rows."""

import numpy as np

from hpsearch.core.problem import Array

_RESAMPLES = 2000
_MOST_UNITS = 1000  # more are pooled, which leaves the variance of a mean as it was


class Bootstrap:
    """The same resamples serve every model, so that differences are paired."""

    def __init__(self, units: Array, seed: int, weights: Array | None = None) -> None:
        rng = np.random.default_rng((seed, 0, 5))
        distinct, index = np.unique(units, return_inverse=True)
        self._pools = rng.permutation(len(distinct))[index] % _MOST_UNITS
        self._weights = np.ones(len(units)) if weights is None else weights
        count = min(len(distinct), _MOST_UNITS)
        draws = rng.integers(count, size=(_RESAMPLES, count), dtype=np.int16)
        times = np.array([np.bincount(drawn, minlength=count) for drawn in draws]).T
        self._shares = times / (np.bincount(self._pools, self._weights) @ times)
        self.can_tell = count >= 5  # fewer units give an interval far too narrow

    def means(self, terms: Array) -> Array:
        """From (rows, terms) to (terms, resamples)."""
        sums = [np.bincount(self._pools, term * self._weights) for term in terms.T]
        return np.array(sums) @ self._shares


def interval(resampled: Array) -> list[float] | None:
    """The middle 95% of the values; None if most are undefined."""
    defined = resampled[np.isfinite(resampled)]
    is_known = len(defined) > len(resampled) / 2
    return np.quantile(defined, [0.025, 0.975]).tolist() if is_known else None
