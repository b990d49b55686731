"""The estimator that searches on `fit`, and then stands for the best one that it found."""

import warnings
from collections import Counter
from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace
from numbers import Integral
from time import perf_counter
from typing import Any, Self

import numpy as np
from sklearn import clone, get_config
from sklearn.base import BaseEstimator, MetaEstimatorMixin, is_classifier
from sklearn.exceptions import FitFailedWarning
from sklearn.model_selection import check_cv
from sklearn.utils import check_random_state, get_tags, indexable
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from hpsearch.core import machine
from hpsearch.core.errors import InputError
from hpsearch.core.settings import Settings, parse_settings
from hpsearch.core.trial import COMPLETE, FAILED, UNFINISHED, Record
from hpsearch.search_cv.folds import FOLDS, CrossValidation, Data, configured, metrics_of
from hpsearch.search_cv.results import cv_results
from hpsearch.search_cv.scoring import SINGLE, Scoring
from hpsearch.search_cv.space import Candidates
from hpsearch.search_cv.study import search


def _best_has(name: str) -> Callable[[Any], bool]:
    def check(self: "SearchCV") -> bool:
        if not self.refit:
            raise AttributeError(f"{name} needs refit; or fit an estimator with best_params_")
        return hasattr(getattr(self, "best_estimator_", self.estimator), name)

    return check


def _delegated(name: str) -> Any:
    def method(self: "SearchCV", X: Any, **params: Any) -> Any:
        check_is_fitted(self)
        return getattr(self.best_estimator_, name)(X, **params)

    method.__name__, method.__doc__ = name, f"`{name}` of the best estimator."
    return available_if(_best_has(name))(method)


class SearchCV(MetaEstimatorMixin, BaseEstimator):
    """Stands in for `RandomizedSearchCV`. It learns where to look, and drops the hopeless early.

    >>> search = SearchCV(SVC(), {"C": "0.01..100"}, trials=30, scoring="roc_auc").fit(X, y)
    >>> search.best_params_, search.best_score_, search.predict(X)

    Args:
        estimator: Any estimator or pipeline, such as `LGBMClassifier()`.
        space: A dict, or a list of dicts, by parameter name. A value is a range such as
            `"8..256"`, a list such as `[None, (64, 64)]`, or a distribution such as `expon()`.
        trials: How many configurations to try, such as `50`; fewer if the space has fewer.
        scoring: A name such as `"roc_auc"`, a function of `(estimator, X, y)`, or a list or dict
            of them. By default, the estimator's `score`.
        cv: A number of folds such as `5`, a splitter such as `GroupKFold()`, or the splits.
        refit: Whether to fit the best configuration on all rows. With several scores, the name of
            the one to search by, such as `"f1"`; with `False`, or a function from `cv_results_` to
            the best index, the search goes by the first.
        sampler: `"auto"`, `"tpe"`, `"gp"`, `"random"` or `"grid"`.
        pruner: `"asha"` drops a configuration that is behind after its first folds, and `"none"`
            runs every fold. The default is the first, except for a grid.
        time: Start no trial after this long, such as `"10m"`.
        random_state: Fixes the configurations, such as `0`. The estimator and `cv` have their own.
        n_jobs: Worker processes, such as `4`, or `-1` for one a core. They share out the cores.
        storage: A database to keep the study in, such as `"hpsearch.db"`. The same fit then
            resumes it, and any other starts a new one.
        return_train_score: With `True`, `cv_results_` has the training rows' scores too.

    After `fit` it has the attributes of `RandomizedSearchCV`, and `study_name_` for a `storage`.
    `cv_results_["state"]` says whether each configuration is complete, pruned or failed.
    """

    def __init__(
        self,
        estimator: Any,
        space: Any,
        *,
        trials: int = 50,
        scoring: Any = None,
        cv: Any = None,
        refit: Any = True,
        sampler: str = "auto",
        pruner: str | None = None,
        time: float | str | None = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
        storage: Any = None,
        return_train_score: bool = False,
    ) -> None:
        self.estimator = estimator
        self.space = space
        self.trials = trials
        self.scoring = scoring
        self.cv = cv
        self.refit = refit
        self.sampler = sampler
        self.pruner = pruner
        self.time = time
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.storage = storage
        self.return_train_score = return_train_score

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """`groups` goes to the splitter, and the rest, such as `sample_weight`, to each fit."""
        options = self._options()
        objective = self._objective(X, y, params, parse_settings(options))
        summary = search(objective, options)
        trials = [trial for trial in summary.trials if trial.state != UNFINISHED]
        _warn_of_failures(trials)
        for name in [name for name in vars(self) if name.endswith("_") and name[0] != "_"]:
            delattr(self, name)  # of an earlier fit
        self.study_name_ = summary.study.name if self.storage else None
        self._conclude(trials, objective)
        if self.refit:
            began = perf_counter()
            self.best_estimator_ = objective.data.fit(configured(self.estimator, self.best_params_))
            self.refit_time_ = perf_counter() - began
        return self

    predict = _delegated("predict")
    predict_proba = _delegated("predict_proba")
    predict_log_proba = _delegated("predict_log_proba")
    decision_function = _delegated("decision_function")
    score_samples = _delegated("score_samples")
    transform = _delegated("transform")
    inverse_transform = _delegated("inverse_transform")

    @available_if(_best_has("fit"))
    def score(self, X: Any, y: Any = None, **params: Any) -> float:
        """The best estimator's, by the score that the search went by."""
        check_is_fitted(self)
        scoring = Scoring.of(self.estimator, self.scoring, self.refit)
        if get_config()["enable_metadata_routing"]:
            params = process_routing(self, "score", **params).scorer.score
        scores = scoring.scores(self.best_estimator_, Data(X, y, {}).arrays, params)
        return scores[scoring.leader(list(scores))]

    @property
    def classes_(self) -> Any:
        return self.best_estimator_.classes_

    @property
    def n_features_in_(self) -> int:
        return self.best_estimator_.n_features_in_

    @property
    def feature_names_in_(self) -> Any:
        return self.best_estimator_.feature_names_in_

    def get_metadata_routing(self) -> Any:
        scorer = Scoring.of(self.estimator, self.scoring, self.refit).scorer
        scoring = _on_fit("score")
        return (
            MetadataRouter(owner=self)
            .add(estimator=self.estimator, method_mapping=_on_fit("fit"))
            .add(splitter=self.cv, method_mapping=_on_fit("split"))
            .add(scorer=scorer, method_mapping=scoring.add(caller="score", callee="score"))
        )

    def __sklearn_tags__(self) -> Any:
        inner, tags = deepcopy(get_tags(self.estimator)), super().__sklearn_tags__()
        taken = ("estimator_type", "classifier_tags", "regressor_tags", "transformer_tags")
        return replace(tags, input_tags=inner.input_tags, **{n: getattr(inner, n) for n in taken})

    def _options(self) -> dict[str, Any]:
        """Those of `hpsearch.tune`."""
        seed, jobs = self.random_state, self.n_jobs
        # A study that is kept goes on with its own seed; a new draw would never resume it.
        if not isinstance(seed, Integral) and not (seed is None and self.storage):
            seed = check_random_state(seed).randint(2**31 - 1)
        if isinstance(jobs, int) and jobs < 0:
            jobs = max(1, machine.usable_cores() + 1 + jobs)
        names = ("trials", "sampler", "pruner", "time", "storage")
        return {name: getattr(self, name) for name in names} | {"seed": seed, "jobs": jobs}

    def _objective(
        self, X: Any, y: Any, params: dict[str, Any], settings: Settings
    ) -> CrossValidation:
        estimator, jobs = clone(self.estimator), settings.jobs or 1
        candidates = Candidates.parse(self.space, settings.trials or 0, settings.sampler == "grid")
        scoring = Scoring.of(estimator, self.scoring, self.refit)
        X, y = indexable(X, y)
        if get_config()["enable_metadata_routing"]:
            routed = process_routing(self, "fit", **params)
            splitting, params = routed.splitter.split, routed.estimator.fit
            scoring = replace(scoring, params=routed.scorer.score)
        else:
            splitting = {"groups": params.pop("groups", None)}
            scoring = scoring.weighted(params.get("sample_weight"))
        splitter = check_cv(self.cv, y, classifier=is_classifier(estimator))
        if not (splits := list(splitter.split(X, y, **splitting))):
            raise InputError("cv gave no splits; a generator can be used only once, so give a list")
        threads = max(1, machine.usable_cores() // jobs) if jobs > 1 else None
        data = Data(X, y, params)
        return CrossValidation(
            estimator, candidates, data, splits, scoring, self.return_train_score, threads
        )

    def _conclude(self, trials: list[Record], objective: CrossValidation) -> None:
        complete = next(trial for trial in trials if trial.state == COMPLETE)
        scoring, metrics = objective.scoring, metrics_of(complete.user_attrs[FOLDS][0])
        params = [objective.candidates.recorded(trial.params) for trial in trials]
        self.n_splits_, self.scorer_ = len(objective.splits), scoring.parts or scoring.scorer
        self.multimetric_ = bool(scoring.parts) or metrics != [SINGLE]
        self.cv_results_ = results = cv_results(trials, params, self.n_splits_, metrics)
        if callable(self.refit):
            index = self.refit(results)
            if not isinstance(index, Integral) or not 0 <= int(index) < len(params):
                raise InputError(f"refit gave {index!r}, which is not an index of cv_results_")
            self.best_index_ = int(index)
        else:
            leader = scoring.leader(metrics)
            self.best_index_ = int(np.argmin(results[f"rank_test_{leader}"]))
            self.best_score_ = float(results[f"mean_test_{leader}"][self.best_index_])
        self.best_params_ = params[self.best_index_]


def _on_fit(callee: str) -> Any:
    return MethodMapping().add(caller="fit", callee=callee)


def _warn_of_failures(trials: list[Record]) -> None:
    if errors := Counter(trial.error for trial in trials if trial.state == FAILED):
        causes = "".join(f"\n{count} with {error}" for error, count in errors.most_common(5))
        message = f"{errors.total()} of {len(trials)} configurations failed:{causes}"
        warnings.warn(message, FitFailedWarning, stacklevel=3)
