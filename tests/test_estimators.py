"""The scikit-learn estimators."""

from pathlib import Path

from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import hpsearch
from tests.support import table_for

ESTIMATOR = {"trials": 2, "folds": 2, "finalists": 1, "space": {"units": 16, "epochs": 60}}


@parametrize_with_checks(
    [hpsearch.TunedMLPClassifier(**ESTIMATOR), hpsearch.TunedMLPRegressor(**ESTIMATOR)]
)
def test_the_estimators_pass_scikit_learns_checks(estimator, check):
    check(estimator)


def test_the_estimators_work_in_a_pipeline_and_on_raw_frames():
    table = table_for("binary")
    pipeline = make_pipeline(StandardScaler(), hpsearch.TunedMLPClassifier(**ESTIMATOR))
    assert cross_val_score(pipeline, table[["age", "spend"]], table.churn, cv=2).min() > 0.7
    x, y = table.drop(columns="churn"), table_for("regression").value
    assert hpsearch.TunedMLPRegressor(**ESTIMATOR).fit(x, y).score(x, y) > 0.8
    assert not list(Path().iterdir())
