"""Scikit-learn's Gaussian process, as a model of one goal's losses."""

import math
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.optimize import minimize
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Kernel, Matern, WhiteKernel

from hpsearch.core.problem import Array
from hpsearch.core.steering import Steering


def warped(losses: Array, steering: Steering) -> Array:
    """The logarithms of their ranks, which have their detail among the good, whatever the scale.

    The process expects 0 far from any result. That is made worse than usual here, or else it would
    spend its trials in the corners.
    """
    logs = np.log(np.searchsorted(np.sort(losses), losses) + steering.gp_rank_offset)
    spread = logs.std() if logs.min() < logs.max() else 1
    return (logs - logs.mean()) / spread - steering.gp_pessimism


def fitted_kernel(columns: Array, targets: Array, steering: Steering) -> Kernel:
    """The likeliest: a signal with a length for each column, plus noise."""
    count = columns.shape[1]
    lengths = np.full(count, steering.gp_length * math.sqrt(count))
    signal = ConstantKernel(1, (0.05, 20)) * Matern(lengths, (0.01, 100), nu=1.5)
    spreads = np.array([1, *[1] * count, 2])  # of the prior, in logarithms

    def optimize(loss: Callable[..., Any], usual: Array, bounds: Array) -> tuple[Array, float]:
        """With so few results, the likelihood alone would drop dimensions that matter."""

        def with_prior(logs: Array) -> tuple[float, Array]:
            (value, slope), away = loss(logs), (logs - usual) / spreads
            return value + away @ away / 2, slope + away / spreads

        limits = {"maxfun": 25, "ftol": 1e-3}
        found = minimize(with_prior, usual, jac=True, bounds=bounds, options=limits)
        return found.x, found.fun

    model = GaussianProcessRegressor(signal + WhiteKernel(0.01, (1e-6, 1)), optimizer=optimize)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return model.fit(columns, targets).kernel_


class Surrogate:
    """Trials still `running` count as having done as expected, so that proposals do not bunch."""

    def __init__(self, kernel: Kernel, columns: Array, targets: Array, running: Array) -> None:
        model = GaussianProcessRegressor(kernel.k1, alpha=kernel.k2.noise_level, optimizer=None)
        self._model = model.fit(columns, targets)
        if len(running):
            expected = np.maximum(model.predict(running), targets.min())
            model.fit(np.vstack([columns, running]), np.append(targets, expected))
        self.targets = model.y_train_

    def predict(self, columns: Array) -> tuple[Array, Array]:
        """Means and standard deviations, less the noise."""
        return self._model.predict(columns, return_std=True)
