"""A Gaussian process, as a model of one goal's losses.

Scikit-learn's would take longer to import, and to check its inputs, than a short search takes.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_solve, cholesky, lapack
from scipy.optimize import minimize
from scipy.spatial.distance import cdist

from hpsearch.core.problem import Array
from hpsearch.core.steering import Steering


class Kernel(NamedTuple):
    """Matérn's, of smoothness 3/2, with a length for each column. The other two are variances."""

    signal: float
    lengths: Array
    noise: float

    @classmethod
    def of(cls, logs: Array) -> "Kernel":
        return cls(math.exp(logs[0]), np.exp(logs[1:-1]), math.exp(logs[-1]))

    def covariances(self, first: Array, second: Array) -> Array:
        """Less the noise."""
        distances = self.distances(first, second)
        return self.signal * (1 + distances) * np.exp(-distances)

    def distances(self, first: Array, second: Array) -> Array:
        scales = math.sqrt(3) / self.lengths
        return cdist(first * scales, second * scales)

    def factor(self, columns: Array) -> Array:
        """The lower Cholesky factor of the covariance of results at these points."""
        noisy = self.covariances(columns, columns) + self.noise * np.eye(len(columns))
        return cholesky(noisy, lower=True, check_finite=False)


def warped(losses: Array, steering: Steering) -> Array:
    """The logarithms of their ranks, which have their detail among the good, whatever the scale.

    The process expects 0 far from any result. That is made worse than usual here, or else it would
    spend its trials in the corners.
    """
    logs = np.log(np.searchsorted(np.sort(losses), losses) + steering.gp_rank_offset)
    spread = logs.std() if logs.min() < logs.max() else 1
    return (logs - logs.mean()) / spread - steering.gp_pessimism


def fitted_kernel(columns: Array, targets: Array, steering: Steering) -> Kernel:
    """The likeliest under a prior, without which so few results would drop useful dimensions."""
    count = columns.shape[1]
    usual = np.log([1, *[steering.gp_length * math.sqrt(count)] * count, 0.01])
    bounds = np.log([(0.05, 20), *[(0.01, 100)] * count, (1e-6, 1)])
    spreads = np.array([1, *[1] * count, 2])  # of the prior, in logarithms

    def loss(logs: Array) -> tuple[float, Array]:
        value, slope = negative_log_likelihood(Kernel.of(logs), columns, targets)
        away = (logs - usual) / spreads
        return value + away @ away / 2, slope + away / spreads

    limits = {"maxfun": 25, "ftol": 1e-3}
    return Kernel.of(minimize(loss, usual, jac=True, bounds=bounds, options=limits).x)


def negative_log_likelihood(kernel: Kernel, columns: Array, targets: Array) -> tuple[float, Array]:
    """With its gradient in the logarithms of the kernel's signal, lengths and noise."""
    whitening = _inverse(kernel.factor(columns))
    precision = whitening.T @ whitening
    weights = precision @ targets
    value = (targets @ weights + len(targets) * math.log(2 * math.pi)) / 2
    slopes = (precision - np.outer(weights, weights)) / 2  # by each covariance
    distances = kernel.distances(columns, columns)
    pulls = slopes * kernel.signal * np.exp(-distances)
    # For each column, the sum over pairs of their pull times their squared difference.
    spans = 2 * (pulls.sum(axis=0) @ columns**2 - (pulls @ columns * columns).sum(axis=0))
    by_signal, by_noise = (pulls * (1 + distances)).sum(), kernel.noise * slopes.trace()
    gradient = np.array([by_signal, *(3 * spans / kernel.lengths**2), by_noise])
    return value - np.log(whitening.diagonal()).sum(), gradient


class Surrogate:
    """Trials still `running` count as having done as expected, so that proposals do not bunch."""

    def __init__(self, kernel: Kernel, columns: Array, targets: Array, running: Array) -> None:
        self._kernel, self._columns = kernel, np.vstack([columns, running])
        factor, known = kernel.factor(self._columns), len(columns)
        weights = cho_solve((factor[:known, :known], True), targets, check_finite=False)
        expected = np.maximum(kernel.covariances(running, columns) @ weights, targets.min())
        self.targets = np.append(targets, expected)
        self._whitening = _inverse(factor)

    @property
    def means(self) -> Array:
        """The targets, less what it takes for noise."""
        weights = self._whitening @ self.targets @ self._whitening
        return self.targets - self._kernel.noise * weights

    def predict(self, columns: Array) -> tuple[Array, Array]:
        """Means and standard deviations, less the noise."""
        whitened = self._whitening @ self._kernel.covariances(self._columns, columns)
        variances = self._kernel.signal - np.einsum("ij,ij->j", whitened, whitened)
        return self._whitening @ self.targets @ whitened, np.sqrt(np.maximum(variances, 0))


def _inverse(factor: Array) -> Array:
    return lapack.dtrtri(factor, lower=True)[0]
