"""The objective: one configuration, fitted and scored a fold at a time."""

import math
import os
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

import numpy as np
from sklearn import clone, config_context, get_config
from sklearn.utils import _safe_indexing, get_tags
from threadpoolctl import ThreadpoolController

from hpsearch.core.problem import Array
from hpsearch.custom.trial import Trial
from hpsearch.search_cv.scoring import Scoring
from hpsearch.search_cv.space import Candidates

FOLDS = "folds"  # the user attribute that holds each fold's scores and times
CHECKPOINTS = (0.2, 0.4)  # the shares of its folds after which a configuration may be dropped


@dataclass(frozen=True)
class Data:
    X: Any
    y: Any
    fit_params: Mapping[str, Any]

    def fit(self, estimator: Any) -> Any:
        estimator.fit(*self.arrays, **self.fit_params)
        return estimator

    @property
    def arrays(self) -> tuple[Any, ...]:
        return (self.X,) if self.y is None else (self.X, self.y)

    def of_rows(self, params: Mapping[str, Any], rows: Array) -> dict[str, Any]:
        """Those of `params` that have a value for each row are cut down to `rows`."""
        return {
            name: _safe_indexing(value, rows) if _length(value) == _length(self.X) else value
            for name, value in params.items()
        }

    def part(self, rows: Array, columns: Array | None) -> "Data":
        """`columns` is for a square `X`, such as a kernel."""
        if columns is not None and tuple(np.shape(self.X)[1:]) != (_length(self.X),):
            raise ValueError(f"X must be a square matrix, but its shape is {np.shape(self.X)}")
        X = _safe_indexing(self.X, rows)
        return Data(
            X if columns is None else _safe_indexing(X, columns, axis=1),
            None if self.y is None else _safe_indexing(self.y, rows),
            self.of_rows(self.fit_params, rows),
        )


@dataclass(frozen=True)
class CrossValidation:
    estimator: Any
    candidates: Candidates
    data: Data
    splits: list[tuple[Array, Array]]
    scoring: Scoring
    scores_training: bool
    threads: int | None  # for a worker process. None in the caller's own, which is left as it is
    config: dict[str, Any] = field(default_factory=get_config)  # which a worker would lack

    def __call__(self, trial: Trial) -> float:
        if self.threads:
            _limit_threads(self.threads)
        params, total = self.candidates.suggested(trial), len(self.splits)
        checkpoints = {math.ceil(round(total * share, 6)) for share in CHECKPOINTS} - {total}
        folds: list[dict[str, float]] = []
        for done, (train, test) in enumerate(self.splits, 1):
            with config_context(**self.config):
                folds.append(self._fold(configured(self.estimator, params), train, test))
            mean = self._mean(folds)
            if done in checkpoints:
                trial.report(discounted(mean, done / total), done)
            if done == total or trial.should_prune():
                break
        trial.set_user_attr(FOLDS, folds)
        if len(folds) < total:
            from optuna import TrialPruned

            raise TrialPruned
        trial.report(mean, total)
        return mean

    def _fold(self, estimator: Any, train: Array, test: Array) -> dict[str, float]:
        columns = train if get_tags(estimator).input_tags.pairwise else None
        training, began = self.data.part(train, columns), time.perf_counter()
        training.fit(estimator)
        fitted = time.perf_counter()
        scores = self._scores("test", estimator, self.data.part(test, columns), test)
        times = {"fit_time": fitted - began, "score_time": time.perf_counter() - fitted}
        if self.scores_training:
            scores |= self._scores("train", estimator, training, train)
        return times | scores

    def _scores(self, side: str, estimator: Any, part: Data, rows: Array) -> dict[str, float]:
        params = self.data.of_rows(self.scoring.params, rows)
        scores = self.scoring.scores(estimator, part.arrays, params)
        return {f"{side}_{name}": score for name, score in scores.items()}

    def _mean(self, folds: list[dict[str, float]]) -> float:
        key = f"test_{self.scoring.leader(metrics_of(folds[0]))}"
        if not math.isfinite(score := folds[-1][key]):
            raise ValueError(f"the score of fold {len(folds)} is {score}")
        return fmean(fold[key] for fold in folds)


def configured(estimator: Any, params: Mapping[str, Any]) -> Any:
    """A parameter may be an estimator too, which no two fits may share."""
    return clone(estimator).set_params(**clone(dict(params), safe=False))


def metrics_of(fold: Mapping[str, Any]) -> list[str]:
    return [key.removeprefix("test_") for key in fold if key.startswith("test_")]


def discounted(mean: float, share: float) -> float:
    """The mean score of a `share` of the folds, made worse for each fold that is missing.

    The first folds may be the easy ones. Their plain mean would then draw the sampler to dropped
    configurations, and stand as a trial's best report at every later rung.
    """
    return mean * share if mean > 0 else mean / share


def _length(value: Any) -> int | None:
    if shape := getattr(value, "shape", None):
        return shape[0]
    return len(value) if isinstance(value, list | tuple) else None


def _limit_threads(most: int) -> None:
    """For good: the process is a worker. Lower limits stay."""
    # Read by joblib, which is where LightGBM and `n_jobs=-1` get their number of cores.
    cores = min(most, int(os.environ.get("LOKY_MAX_CPU_COUNT", most)))
    os.environ["LOKY_MAX_CPU_COUNT"] = str(cores)
    for library in ThreadpoolController().lib_controllers:
        library.set_num_threads(min(most, library.num_threads or most))
