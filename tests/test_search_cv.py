import os
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from sklearn import config_context
from sklearn.base import BaseEstimator
from sklearn.datasets import load_diabetes, load_iris
from sklearn.decomposition import PCA
from sklearn.exceptions import FitFailedWarning
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.metrics import make_scorer, r2_score
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import check_estimator

from hpsearch import InputError, SearchCV, SearchError
from hpsearch.core import machine
from hpsearch.search_cv.space import Candidates

X, Y = load_diabetes(return_X_y=True)
IRIS = load_iris(return_X_y=True)
ALPHAS = {"alpha": [0.01, 1.0, 100.0]}
ROWS = np.arange(10.0)[:, None]  # of 5 folds, the one that starts at row 2n is fold n


class Dial(BaseEstimator):
    """It scores `a`, plus `ease` on the first fold. It notes each fit in the file `fits`."""

    def __init__(self, a=0.0, b=None, ease=0.0):
        self.a, self.b, self.ease = a, b, ease

    def fit(self, X, y=None):
        if self.b == "bad":
            raise RuntimeError("b is bad")
        with Path("fits").open("a") as fits:
            fits.write(".")
        return self

    def score(self, X, y=None):
        return self.a + self.ease * (X[0, 0] == 0)


def fits():
    return len(Path("fits").read_text())


def tried(space, trials=6, **options):
    search = SearchCV(Dial(), space, trials=trials, cv=2, sampler="random", **options)
    return search.fit(ROWS).cv_results_["params"]


def assert_like_a_grid_search(estimator, space, data, fit=None, **options):
    ours = SearchCV(estimator, space, pruner="none", **options).fit(*data, **fit or {})
    theirs = GridSearchCV(estimator, space, **options).fit(*data, **fit or {})
    mine, other = ours.cv_results_, theirs.cv_results_
    order = [mine["params"].index(params) for params in other["params"]]
    assert len(order) == len(mine["params"])
    assert mine.keys() == other.keys() | {"state"}
    for key in other:
        if key.startswith("param_"):
            assert mine[key][order].tolist() == other[key].tolist()
        elif "test" in key or "train" in key:
            assert mine[key][order] == pytest.approx(other[key]), key
    assert ours.best_score_ == pytest.approx(theirs.best_score_)
    assert ours.score(*data) == pytest.approx(theirs.score(*data))
    assert ours.n_splits_ == theirs.n_splits_
    return ours, theirs


def test_it_scores_as_scikit_learn_does_with_groups_and_weights():
    fit = {"groups": np.arange(len(Y)) % 7, "sample_weight": 1 + np.arange(len(Y)) % 5}
    frame = pd.DataFrame(X, columns=list("abcdefghij"))
    options = {"cv": GroupKFold(3), "return_train_score": True}
    ours, theirs = assert_like_a_grid_search(Ridge(), ALPHAS, (frame, Y), fit, **options)
    assert ours.best_params_ == theirs.best_params_ == ours.cv_results_["params"][ours.best_index_]
    assert pickle.loads(pickle.dumps(ours)).predict(frame) == pytest.approx(theirs.predict(frame))
    assert list(ours.feature_names_in_) == list(frame)
    assert not list(Path().iterdir())


@pytest.mark.parametrize("form", [sparse.coo_matrix, sparse.csc_array])
def test_it_scores_as_scikit_learn_does_on_sparse_rows(form):
    fit = {"groups": np.arange(len(Y)) % 7, "sample_weight": 1 + np.arange(len(Y)) % 5}
    assert_like_a_grid_search(Ridge(), ALPHAS, (form(X), Y), fit, cv=GroupKFold(2))


def test_metadata_is_routed_when_that_is_enabled():
    with config_context(enable_metadata_routing=True):
        ridge = Ridge().set_fit_request(sample_weight=False)
        scorer = make_scorer(r2_score).set_score_request(sample_weight=True)
        fit = {"groups": np.arange(len(Y)) % 7, "sample_weight": 1 + np.arange(len(Y)) % 5}
        assert_like_a_grid_search(ridge, ALPHAS, (X, Y), fit, cv=GroupKFold(2), scoring=scorer)


@pytest.mark.parametrize(
    "scoring",
    [["neg_max_error", "r2"], lambda model, X, y: {"a": model.alpha, "r2": model.score(X, y)}],
)
def test_refit_names_the_one_of_several_scores_to_search_by(scoring):
    assert_like_a_grid_search(Ridge(), ALPHAS, (X, Y), cv=2, scoring=scoring, refit="r2")
    with pytest.raises(ValueError, match=r"must name the score to search by: one of \w+, r2"):
        SearchCV(Ridge(), ALPHAS, scoring=scoring).fit(X, Y)


def test_a_pipeline_takes_a_list_of_dicts_with_estimators_in_them():
    pipeline = Pipeline([("scale", StandardScaler()), ("model", SVC())])
    space = [
        {"scale": [None, PCA(2)], "model__C": [0.1, 1]},
        {"model": [bayes := GaussianNB()], "model__var_smoothing": [1e-9, 1.0]},
    ]
    assert_like_a_grid_search(pipeline, space, IRIS, cv=2)
    assert bayes.var_smoothing == 1e-9 and not hasattr(bayes, "classes_")


def test_a_precomputed_kernel_is_split_both_ways():
    data = IRIS[0] @ IRIS[0].T, IRIS[1]
    assert_like_a_grid_search(SVC(kernel="precomputed"), {"C": [0.001, 1]}, data, cv=2)


def test_it_has_the_methods_of_the_best_estimator_and_no_others():
    bayes = SearchCV(GaussianNB(), {}, cv=2).fit(*IRIS)
    assert (bayes.predict_proba(IRIS[0]) == GaussianNB().fit(*IRIS).predict_proba(IRIS[0])).all()
    assert list(bayes.classes_) == [0, 1, 2] and not hasattr(bayes, "transform")
    pca = SearchCV(PCA(), {"n_components": [1, 2]}, cv=2).fit(IRIS[0])
    assert pca.transform(IRIS[0]).shape == (150, pca.best_params_["n_components"])
    pca.set_params(refit=False).fit(IRIS[0])
    assert not hasattr(pca, "transform") and not hasattr(pca, "best_estimator_")


def test_a_function_may_pick_the_configuration_to_refit():
    search = SearchCV(Ridge(), ALPHAS, cv=2, refit=lambda results: results["param_alpha"].argmax())
    assert search.fit(X, Y).best_estimator_.alpha == 100


@pytest.mark.parametrize("ease", [0, 0.5])
def test_a_hopeless_configuration_is_dropped_and_ranks_last_however_easy_its_folds(ease):
    search = SearchCV(Dial(ease=ease), {"a": "1.0..2.0"}, trials=20, sampler="random").fit(ROWS)
    results = search.cv_results_
    ran = np.isfinite([results[f"split{n}_test_score"] for n in range(5)]).sum(axis=0)
    complete = results["state"] == "complete"
    assert set(ran[complete]) == {5} and set(ran[~complete]) == {1, 2}
    assert fits() == ran.sum() + 1 < 60
    assert np.isnan(results["mean_test_score"][~complete]).all()
    assert results["rank_test_score"][~complete].min() == complete.sum() + 1
    assert search.best_score_ == pytest.approx(results["param_a"].max() + ease / 5)


@pytest.mark.parametrize("shift", [0, -10])
def test_an_easy_first_fold_does_not_draw_the_sampler_to_dropped_configurations(shift):
    space = {"a": stats.uniform(1 + shift, 1)}
    search = SearchCV(Dial(ease=2), space, trials=25, sampler="tpe").fit(ROWS)
    assert np.median(search.cv_results_["param_a"].data[-10:]) > 1.8 + shift


def test_listed_objects_arrive_as_they_are_and_once_each():
    listed = [None, (8, 8), 1, 1.0, True, "1", "a,b", {0: 2}]
    got = [params["b"] for params in tried({"b": listed}, trials=20)]
    assert sorted(map(repr, got)) == sorted(map(repr, listed))
    assert {params["b"] for params in tried({"b": "None,True,3,gini"})} == {None, True, 3, "gini"}


@pytest.mark.parametrize(
    ("given", "median"),
    [
        ("1e-3..10.0", 0.1),
        (range(3, 10), 6),
        (np.array([30, 10, 20]), 20),
        (stats.randint(2, 5), 3),
        (stats.uniform(2, 4), 4.0),
        (stats.loguniform(1, 100), 10.0),
        (stats.loguniform(1, 100, loc=5), 15.0),
        (stats.expon(scale=2), 2 * np.log(2).item()),
        (stats.poisson(7), 7),
        (stats.Normal(mu=3), 3.0),
    ],
)
def test_the_middle_of_a_dimension_is_the_median_of_what_was_given(given, median):
    axis = Candidates.parse({"a": given}, 9, is_grid=False).branches[0]["a"]
    middle = axis.decode(axis.dimension.at(0.5))
    assert middle == pytest.approx(median) and isinstance(middle, float) == (type(median) is float)


def test_each_dict_of_a_list_gives_only_its_own_parameters():
    got = tried([{"a": "1.0..2.0", "b": ["x"]}, {"a": stats.expon(loc=5)}], trials=12)
    assert {(params["a"] >= 5, params.get("b")) for params in got} == {(False, "x"), (True, None)}


@pytest.mark.parametrize(
    ("space", "message"),
    [
        ({"a": (1, 10)}, r'a: \(1, 10\) could be a range or a list; write "1..10" or \[1, 10\]'),
        ({"a": (0.1, 1, "log-uniform")}, "could be a range or a list"),
        ({"a": "0..1"}, 'write "0.0..1.0"'),
        ({"a": 3}, "for one value, put it in a list"),
        ({"a": []}, "has no values"),
        ({"a": stats.loguniform(0, 1)}, "check its parameters"),
        ([], "space is a dict or a list of dicts"),
    ],
)
def test_a_space_that_could_be_misread_is_refused(space, message):
    with pytest.raises(InputError, match=message):
        tried(space)


def test_a_failing_configuration_costs_one_trial_and_a_warning():
    with pytest.warns(FitFailedWarning, match="1 of 2 .*\n1 with RuntimeError: b is bad"):
        search = SearchCV(Dial(), {"b": ["bad", "good"]}).fit(ROWS)
    results, bad = search.cv_results_, 1 - search.best_index_
    assert search.best_params_ == {"b": "good"} and results["params"][bad] == {"b": "bad"}
    assert (results["state"][bad], results["rank_test_score"][bad]) == ("failed", 2)


def test_the_cause_is_shown_when_every_configuration_fails():
    with pytest.raises(SearchError, match=r"(?s)failed: .*Invalid parameter 'alfa'.*Traceback"):
        SearchCV(Ridge(), {"alfa": "1..99"}).fit(X, Y)


def test_the_seed_fixes_the_configurations():
    first, again, other = (tried({"a": "1.0..2.0"}, 2, random_state=seed) for seed in (1, 1, 2))
    assert first == again != other


def test_no_trial_starts_after_the_time_is_up():
    assert len(tried({"a": "1.0..2.0"}, trials=100, time=0.0001)) == 1


def test_the_same_fit_resumes_a_kept_study():
    def fit(trials, storage):
        space = {"a": stats.expon(), "b": [None, PCA()]}
        return SearchCV(Dial(), space, trials=trials, storage=storage).fit(ROWS.copy())

    fit(4, "kept.db")
    resumed, split_up = fit(10, "kept.db"), fits()
    whole = fit(10, None)
    assert split_up - 1 == fits() - split_up  # the one is a refit
    assert repr(resumed.cv_results_["params"]) == repr(whole.cv_results_["params"])
    assert resumed.best_score_ == whole.best_score_


def test_any_other_fit_is_another_study():
    def name(estimator=None, space=None, X=X, y=Y, weights=None, **options):
        options = {"trials": 1, "cv": 2, "storage": "kept.db"} | options
        search = SearchCV(estimator or Ridge(), space or ALPHAS, **options)
        return search.fit(X, y, sample_weight=weights).study_name_

    changes = [
        {},
        {"X": X[::-1]},
        {"X": sparse.csr_array(X)},
        {"X": pd.DataFrame(X)},
        {"X": pd.DataFrame(X + 1)},
        {"y": Y + 1},
        {"weights": Y},
        {"estimator": Ridge(fit_intercept=False)},
        {"space": {"alpha": stats.expon(1)}},
        {"space": {"alpha": stats.expon(2)}},
        {"cv": 3},
        {"scoring": "neg_max_error"},
    ]
    names = [name(**change) for change in changes]
    assert len(set(names)) == len(changes)
    assert [name(**change) for change in changes[2:4]] == names[2:4]


def test_workers_are_processes_that_share_out_the_cores(monkeypatch):
    def probe(estimator, X, y):
        from joblib import cpu_count
        from threadpoolctl import threadpool_info

        threads = max(library["num_threads"] for library in threadpool_info())
        return {"pid": os.getpid(), "threads": max(threads, cpu_count())}

    monkeypatch.setattr(machine, "usable_cores", lambda: 2)
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    search = SearchCV(Ridge(), ALPHAS, scoring=probe, refit=False, cv=2, n_jobs=-1, pruner="none")
    results = search.fit(X, Y).cv_results_
    assert os.getpid() not in results["mean_test_pid"]
    assert list(results["mean_test_threads"]) == [1, 1, 1]


@pytest.mark.filterwarnings("ignore")
def test_it_passes_the_estimator_checks_of_scikit_learn():
    check_estimator(SearchCV(RidgeClassifier(), {"alpha": [0.1]}, cv=2))
