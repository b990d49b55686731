"""The scikit-learn estimators."""

import re
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from sklearn import clone, config_context
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import GroupKFold, cross_val_score, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import hpsearch
from tests.support import table_for

ESTIMATOR = {"trials": 2, "folds": 2, "finalists": 1, "space": {"units": 16, "epochs": 60}}
UNMET = {
    f"check_sample_weight_equivalence_on_{form}_data": "Repeating a row changes the folds and the "
    "batches, and giving it more weight does not."
    for form in ("dense", "sparse")
}
X = np.random.default_rng(0).random((240, 2))


def classifier(**more):
    return hpsearch.TunedMLPClassifier(**ESTIMATOR | more)


def regressor(**more):
    return hpsearch.TunedMLPRegressor(**ESTIMATOR | more)


@parametrize_with_checks(
    [hpsearch.TunedMLPClassifier(**ESTIMATOR), hpsearch.TunedMLPRegressor(**ESTIMATOR)],
    expected_failed_checks=lambda _: UNMET,
)
def test_the_estimators_pass_scikit_learns_checks(estimator, check):
    if re.search("sparse|sample_weight", check.func.__name__):  # many fits, of any quality
        estimator = clone(estimator).set_params(trials=1, space={"units": 2, "epochs": 1})
    check(estimator)


def test_the_estimators_work_in_a_pipeline_and_on_raw_frames():
    table = table_for("binary")
    pipeline = make_pipeline(StandardScaler(), hpsearch.TunedMLPClassifier(**ESTIMATOR))
    assert cross_val_score(pipeline, table[["age", "spend"]], table.churn, cv=2).min() > 0.7
    x, y = table.drop(columns="churn"), table_for("regression").value
    assert hpsearch.TunedMLPRegressor(**ESTIMATOR).fit(x, y).score(x, y) > 0.8
    assert not list(Path().iterdir())


def test_weights_and_groups_are_routed_through_a_pipeline():
    y, groups = np.arange(240.0) % 2, np.arange(240) // 10
    with config_context(enable_metadata_routing=True):
        last = regressor().set_fit_request(sample_weight=True, groups=True)
        scaler = StandardScaler().set_fit_request(sample_weight=False)
        pipeline = make_pipeline(scaler, last.set_score_request(sample_weight=True))
        params = {"sample_weight": 1 + 8 * y, "groups": groups}
        found = cross_validate(
            pipeline, X, y, cv=GroupKFold(2), params=params, return_estimator=True
        )
    assert found["estimator"][0].predict(X).mean() == pytest.approx(0.9, abs=0.05)


def test_what_is_only_known_of_a_group_does_not_lower_the_validation_loss():
    names = np.repeat(["NA", "null", "", "?", "N/A", "NaN", "None", "nan"], 30)
    codes = np.repeat(np.arange(8), 30)
    x, y = np.c_[codes, X], np.array([0.0, 3, 1, 4, 4, 0, 2, 1])[codes]
    options = {"column": {0: "category"}}
    assert regressor(**options).fit(x, y).best_loss_ < 0.2 * y.var()
    assert regressor(**options).fit(x, y, groups=names).best_loss_ > 0.5 * y.var()


def test_a_class_of_no_weight_keeps_its_place_and_is_never_predicted():
    y = np.array(list("abc"))[(X[:, 0] * 3).astype(int)]
    fitted = classifier().fit(X, y, sample_weight=y != "a")
    assert fitted.predict_proba(X)[:, 0].max() == 0
    assert set(fitted.predict(X)) == {"b", "c"}
    assert fitted.score(X, y, sample_weight=y != "a") > 0.9


def test_predict_obeys_the_threshold_and_the_metric_gives_the_score():
    y = np.where(X.sum(axis=1) > 0.7, "yes", "no")
    fitted = classifier(threshold=0.9, metric="auc").fit(X[:, :1], y)
    chances = fitted.predict_proba(X[:, :1])[:, 1]
    assert ((chances > 0.5) & (chances < 0.9)).any()
    assert (fitted.predict(X[:, :1]) == np.where(chances >= 0.9, "yes", "no")).all()
    assert fitted.best_score_ == pytest.approx(roc_auc_score(y, X[:, 0]), abs=0.03)
    assert fitted.best_loss_ == pytest.approx(log_loss(y, chances), abs=0.05)


def test_a_quantile_and_an_interval_hold_their_share_of_the_targets():
    x, y = X[:, :1], X.sum(axis=1)
    fitted = regressor(loss="quantile=0.8").fit(x, y)
    assert (y <= fitted.predict(x)).mean() == pytest.approx(0.8, abs=0.07)
    lower, upper = fitted.predict_interval(x, coverage=0.7)
    assert ((lower <= y) & (y <= upper)).mean() == pytest.approx(0.7, abs=0.07)


def test_a_sparse_matrix_gives_the_model_of_its_dense_form():
    x, y = X * (X > 0.6), X.sum(axis=1)
    found = regressor().fit(sparse.coo_matrix(x), y).predict(sparse.csr_array(x))
    assert (found == regressor().fit(x, y).predict(x)).all()


@pytest.mark.parametrize(
    ("options", "arguments", "message"),
    [
        ({}, {"X": sparse.coo_array((10**7, 10**6))}, "once dense, it needs about 320,000.0 GB"),
        ({}, {"sample_weight": X[:, 0] - 0.5}, "Negative values .* sample_weight"),
        ({}, {"groups": [1, 2]}, "inconsistent numbers of samples"),
        ({"column": {2: "category"}}, {}, "no column 2; give a name, or 0 to 1"),
    ],
)
def test_bad_input_is_refused_in_its_own_terms(options, arguments, message):
    with pytest.raises(ValueError, match=message):
        regressor(**options).fit(**{"X": X, "y": X[:, 0]} | arguments)
