"""scikit-learn estimators that search, retrain and average on `fit`."""

import tempfile
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_array, check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from hpsearch import api
from hpsearch.core.problem import Array
from hpsearch.data.column import level_key


class _TunedMLP(BaseEstimator):
    """The parameters are `hpsearch.run`'s, with `random_state` and `n_jobs` for seed and jobs.

    `X` may hold missing values and, as a DataFrame, text and dates. Every column is an input, and
    every row is used for tuning: none is held back for a test. Without `storage`, the study is
    discarded after `fit`.
    """

    def __init__(
        self,
        trials: int | None = None,
        *,
        sampler: str = "tpe",
        space: Any = None,
        folds: int | None = None,
        finalists: int | None = None,
        time: float | str | None = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
        storage: str | None = None,
    ) -> None:
        self.trials = trials
        self.sampler = sampler
        self.space = space
        self.folds = folds
        self.finalists = finalists
        self.time = time
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.storage = storage

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _search(self, columns: dict[str, Any], y: Array, kind: str) -> None:
        options = self.get_params()
        seed, jobs = options.pop("random_state"), options.pop("n_jobs")
        options["seed"] = seed if isinstance(seed, int) else check_random_state(seed).randint(2**31)
        options["jobs"] = jobs if jobs and jobs > 0 else None
        check_consistent_length(next(iter(columns.values())), y)
        stem = "y"
        while any(level_key(str(name)).startswith(stem) for name in columns):
            stem += "_"
        targets = {f"{stem}{n}": values for n, values in enumerate(y.reshape(len(y), -1).T, 1)}
        with tempfile.TemporaryDirectory() as folder:
            options["storage"] = self.storage or Path(folder, "study.db")
            options |= {"kind": kind, "holdout": 0, "all_columns": True}
            outcome = api.run(columns | targets, target=list(targets), **options)
            self.model_ = outcome.model
        self.best_params_, self.best_loss_ = outcome.best[0].params, outcome.best[0].val_loss
        self.trials_ = outcome.trials

    def _columns(self, X: Any, fitting: bool) -> dict[str, Any]:
        if not fitting:
            check_is_fitted(self)
        if hasattr(X, "columns"):  # as it is: its columns need not be numbers
            validate_data(self, X, reset=fitting, skip_check_array=True)
            values = (
                [X.iloc[:, i] for i in range(X.shape[1])]
                if hasattr(X, "iloc")
                else [X[n] for n in X.columns]
            )
        else:
            rows = 2 if fitting else 1
            values = list(
                validate_data(
                    self, X, reset=fitting, ensure_all_finite="allow-nan", ensure_min_samples=rows
                ).T
            )
        names = getattr(self, "feature_names_in_", [f"x{index}" for index in range(len(values))])
        return dict(zip(names, values, strict=True))

    def _required(self, y: Any) -> Any:
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None"
            )
        return y


class TunedMLPClassifier(ClassifierMixin, _TunedMLP):
    __doc__ = f"A tuned neural network for two or more classes.\n\n    {_TunedMLP.__doc__}"

    def fit(self, X: Any, y: Any) -> Self:
        columns = self._columns(X, fitting=True)
        y = check_array(
            column_or_1d(self._required(y), warn=True), ensure_2d=False, dtype=None, input_name="y"
        )
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("y holds one class; a classifier needs at least two")
        self._search(columns, codes, "binary" if len(self.classes_) == 2 else "multiclass")
        return self

    def predict(self, X: Any) -> Array:
        most_likely = self.predict_proba(X).argmax(axis=1)
        return self.classes_[most_likely]

    def predict_proba(self, X: Any) -> Array:
        columns = self._columns(X, fitting=False)
        return self.model_.predict_proba(columns)


class TunedMLPRegressor(RegressorMixin, _TunedMLP):
    __doc__ = (
        f"A tuned neural network for one or several numeric targets.\n\n    {_TunedMLP.__doc__}"
    )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def fit(self, X: Any, y: Any) -> Self:
        columns = self._columns(X, fitting=True)
        y = check_array(self._required(y), ensure_2d=False, dtype=np.float64, input_name="y")
        self._search(columns, y, "regression" if y.size == len(y) else "multitarget")
        self._target_shape = y.shape[1:]
        return self

    def predict(self, X: Any) -> Array:
        columns = self._columns(X, fitting=False)
        return self.model_.predict(columns).reshape(-1, *self._target_shape)
