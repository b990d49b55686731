"""What the network has to beat: scikit-learn's models, untuned, on the same encoded rows."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, Ridge
from threadpoolctl import threadpool_limits

from hpsearch.core.problem import Array
from hpsearch.data.dataset import Dataset

_SHARED_CELLS = 10**6  # below this, threads only get in the way of the finalists' training


@dataclass(frozen=True, eq=False)
class Baselines:
    outputs: dict[str, Array]  # on the test rows, by name
    linear_weights: Array | None  # (inputs,), where there is one output


def fit_baselines(dataset: Dataset, seed: int, threads: int) -> Baselines:
    assert dataset.test
    x, truth, loss = dataset.problem.x, dataset.truth, dataset.problem.loss
    guess = np.median(truth, axis=0) if loss == "mae" else truth.mean(axis=0, dtype=np.float64)
    outputs = {"constant": np.tile(guess, (len(dataset.test_x), 1))}
    targets = [truth.argmax(axis=1)] if loss == "cross_entropy" else list(truth.T)
    with (
        threadpool_limits(1 if x.size < _SHARED_CELLS else threads),
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
    ):
        fitted = {
            name: [_fit(make(loss, y, seed), x, y) for y in targets]
            for name, make in (("linear", _linear), ("boosting", _boosting))
        }
        for name, models in fitted.items():
            pairs = zip(models, targets, strict=True)
            outputs[name] = np.hstack([_outputs(m, dataset.test_x, y, loss) for m, y in pairs])
    weights = fitted["linear"][0].coef_.ravel() if truth.shape[1] == 1 else None
    return Baselines(outputs, weights)


def _linear(loss: str, y: Array, seed: int) -> Any:
    # A slight ridge, since a category's inputs are collinear and columns may outnumber rows.
    return Ridge(alpha=0.1) if loss in ("mse", "mae") else LogisticRegression(max_iter=500)


def _boosting(loss: str, y: Array, seed: int) -> Any:
    seed %= 2**32
    if loss in ("mse", "mae"):
        name = "squared_error" if loss == "mse" else "absolute_error"
        return HistGradientBoostingRegressor(loss=name, random_state=seed)
    can_stratify = np.unique(y, return_counts=True)[1].min() > 1
    return HistGradientBoostingClassifier(
        early_stopping="auto" if can_stratify else False, random_state=seed
    )


def _fit(model: Any, x: Array, y: Array) -> Any:
    """None for a label that never changes, which a classifier refuses."""
    if not np.ptp(y):
        return None
    return model.fit(x.astype(np.float64) if isinstance(model, Ridge) else x, y)


def _outputs(model: Any, x: Array, y: Array, loss: str) -> Array:
    if model is None:
        return np.full((len(x), 1), y[0])
    if loss in ("mse", "mae"):
        return model.predict(x)[:, None]
    return model.predict_proba(x)[:, 0 if loss == "cross_entropy" else 1 :]
