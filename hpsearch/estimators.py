"""scikit-learn estimators that search, retrain and average on `fit`."""

import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from numbers import Integral
from pathlib import Path
from typing import Any, Self

import numpy as np
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_array, check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from hpsearch import api
from hpsearch.core.errors import InputError, within
from hpsearch.core.machine import require_memory
from hpsearch.core.problem import Array
from hpsearch.data.column import level_key
from hpsearch.data.reading.grid import check_size

_CELL_BYTES = 32  # the dense copy, and the table that is read from it


@dataclass(eq=False, repr=False)
class _TunedMLP(BaseEstimator):
    """The parameters are `hpsearch.run`'s, with `random_state` and `n_jobs` for seed and jobs.

    `X` may be sparse, and may hold missing values and, as a DataFrame, text and dates. `column`
    says what a column is, by its name or its position from 0, as in `{"zip": "category"}`. Every
    column is an input, and every row is used for tuning: none is held back for a test. Without
    `storage`, the study is discarded after `fit`.

    After `fit`, `best_loss_` is the best trial's validation loss, and `best_score_` is what ranked
    it: its `metric`, or else that loss.
    """

    trials: int | None = None
    _: KW_ONLY
    metric: str | None = None
    sampler: str = "tpe"
    space: Any = None
    folds: int | None = None
    finalists: int | None = None
    time: float | str | None = None
    column: Mapping[Any, str] | None = None
    random_state: Any = 0
    n_jobs: int | None = None
    storage: str | None = None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def _search(
        self, columns: dict[str, Any], y: Array, kind: str, weights: Array | None, groups: Any
    ) -> None:
        check_consistent_length(next(iter(columns.values())), y, groups)
        stem = "y"
        while any(level_key(str(name)).startswith(stem) for name in columns):
            stem += "_"
        targets = {f"{stem}{n}": values for n, values in enumerate(y.reshape(len(y), -1).T, 1)}
        table, options = columns | targets, self._options(list(columns))
        options |= {"target": list(targets), "kind": kind, "holdout": 0, "all_columns": True}
        for role, values in {"weight": weights, "group": _numbered(groups)}.items():
            if values is not None:
                options[role] = f"{stem}_{role}"
                table[options[role]] = values
        with tempfile.TemporaryDirectory() as folder:
            options["storage"] = self.storage or Path(folder, "study.db")
            outcome = api.run(table, progress=False, **options)
            self.model_ = outcome.model
        best, self.trials_ = outcome.best[0], outcome.trials
        self.best_params_, self.best_loss_ = best.params, best.val_loss
        self.best_score_ = best.value

    def _options(self, names: Sequence[str]) -> dict[str, Any]:
        options = self.get_params(deep=False)
        seed, jobs = options.pop("random_state"), options.pop("n_jobs")
        options["seed"] = seed if isinstance(seed, int) else check_random_state(seed).randint(2**31)
        options["jobs"] = jobs if jobs and jobs > 0 else None
        if isinstance(self.column, Mapping):
            options["column"] = {_name(key, names): kind for key, kind in self.column.items()}
        return options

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
            checks = {"ensure_all_finite": "allow-nan", "ensure_min_samples": 2 if fitting else 1}
            values = list(validate_data(self, _dense(X), reset=fitting, **checks).T)
        names = getattr(self, "feature_names_in_", [f"x{index}" for index in range(len(values))])
        return dict(zip(names, values, strict=True))

    def _required(self, y: Any) -> Any:
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None"
            )
        return y


@dataclass(eq=False, repr=False, kw_only=True)
class TunedMLPClassifier(ClassifierMixin, _TunedMLP):
    __doc__ = f"""A tuned neural network for two or more classes.

    Of two, `predict` gives `classes_[1]` where its probability reaches `model_.threshold`. That is
    set by `threshold`: a probability, or a rule such as `"recall=0.9"` or `"cost=1:5"`.

    {_TunedMLP.__doc__}"""

    threshold: float | str | None = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Rows that share a value of `groups` stay on one side of every split."""
        columns = self._columns(X, fitting=True)
        y = check_array(
            column_or_1d(self._required(y), warn=True), ensure_2d=False, dtype=None, input_name="y"
        )
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        weights = _weights(sample_weight, len(y))
        if np.count_nonzero(np.bincount(codes, weights)) < 2:
            where = "" if weights is None else " where sample_weight is above 0"
            raise ValueError(f"y holds one class{where}; a classifier needs at least two")
        kind = "binary" if len(self.classes_) == 2 else "multiclass"
        self._search(columns, codes, kind, weights, groups)
        return self

    def predict(self, X: Any) -> Array:
        columns = self._columns(X, fitting=False)
        return self.classes_[self.model_.predict(columns)]

    def predict_proba(self, X: Any) -> Array:
        columns = self._columns(X, fitting=False)
        known = self.model_.predict_proba(columns)
        chances = np.zeros((len(known), len(self.classes_)))  # a class of no weight gets none
        chances[:, self.model_.classes] = known
        return chances


@dataclass(eq=False, repr=False, kw_only=True)
class TunedMLPRegressor(RegressorMixin, _TunedMLP):
    __doc__ = f"""A tuned neural network for one or several numeric targets.

    `loss` is what it is trained on, such as `"mae"`, `"poisson"` or `"quantile=0.9"`.

    {_TunedMLP.__doc__}"""

    loss: str | None = None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Rows that share a value of `groups` stay on one side of every split."""
        columns = self._columns(X, fitting=True)
        y = check_array(self._required(y), ensure_2d=False, dtype=np.float64, input_name="y")
        kind = "regression" if y.size == len(y) else "multitarget"
        self._search(columns, y, kind, _weights(sample_weight, len(y)), groups)
        self._target_shape = y.shape[1:]
        return self

    def predict(self, X: Any) -> Array:
        columns = self._columns(X, fitting=False)
        return self.model_.predict(columns).reshape(-1, *self._target_shape)

    def predict_interval(self, X: Any, coverage: float = 0.9) -> tuple[Array, Array]:
        """Lower and upper bounds that hold about `coverage` of new targets, shaped as `predict`."""
        columns = self._columns(X, fitting=False)
        lower, upper = self.model_.predict_interval(columns, coverage)
        return lower.reshape(-1, *self._target_shape), upper.reshape(-1, *self._target_shape)


def _dense(X: Any) -> Any:
    if not issparse(X):
        return X
    if X.ndim == 2:
        rows, columns = X.shape
        work = f"X is sparse, with {rows:,} rows and {columns:,} columns; once dense, it"
        require_memory(rows * columns * _CELL_BYTES, work, "try TruncatedSVD, or fewer rows")
        with within("X"):
            check_size(rows, columns)
    return X.toarray(order="F")


def _name(key: Any, names: Sequence[str]) -> Any:
    """scikit-learn counts columns from 0, where the command line counts from 1."""
    if not isinstance(key, Integral):
        return key
    if not 0 <= int(key) < len(names):
        raise InputError(f"column: X has no column {key}; give a name, or 0 to {len(names) - 1}")
    return names[int(key)]


def _weights(given: Any, rows: int) -> Array | None:
    if given is None:
        return None
    weights = check_array(
        np.full(rows, given) if np.isscalar(given) else given,
        ensure_2d=False,
        dtype=np.float64,
        ensure_non_negative=True,
        input_name="sample_weight",
    )
    if weights.shape != (rows,):
        raise InputError(f"sample_weight has the shape {weights.shape}; it must be ({rows},)")
    if not weights.any():
        raise InputError("sample_weight is zero in every row; some rows must count")
    return weights


def _numbered(groups: Any) -> Array | None:
    """As text, a group such as NA would be read as missing, and its rows split up."""
    if groups is None:
        return None
    numbers: dict[Any, int] = {}
    labels = column_or_1d(groups, input_name="groups").tolist()
    return np.array([numbers.setdefault(label, len(numbers)) for label in labels])
