"""Prediction intervals: what they cover, where they widen, and when they are refused."""

import io
import json
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import hpsearch
from hpsearch.core.errors import InputError
from hpsearch.core.problem import Problem, Split
from hpsearch.core.roles import NUMBER, Roles
from hpsearch.model.model import Model
from hpsearch.tabular.conformal import with_intervals
from tests.support import ROOT
from tests.test_predictions import SPACE

KNOWN, NEW = slice(4000), slice(4000, None)
RNG = np.random.default_rng(0)
X = RNG.normal(size=(24_000, 3)).astype(np.float32)
NOISE, MEAN = RNG.normal(size=len(X)), np.exp(X[:, 0] / 2, dtype=float)
COUNTS = RNG.poisson(4 * MEAN).astype(float)


def calibrated(predicted, truth, weights=None, x=X, known=KNOWN):
    rows = np.arange(len(x))[known]
    splits = tuple(Split(rows[rows % 4 != fold], rows[fold::4], (0,)) for fold in range(4))
    roles, truth = Roles.of([NUMBER] * x.shape[1]), truth[:, None]
    problem = Problem(x, truth, "mse", np.ones(1), splits, roles, weights)
    dataset = SimpleNamespace(problem=problem, truth=truth)
    return with_intervals(Model(None, ()), dataset, rows, predicted[rows, None]).intervals[0]


def inside(bounds, truth):
    return (bounds[0] <= truth) & (truth <= bounds[1])


@pytest.mark.parametrize("coverage", [0.5, 0.9, 0.99])
@pytest.mark.parametrize(
    ("predicted", "truth"),
    [(MEAN, MEAN * np.exp(NOISE - 0.5)), (MEAN + 1.28, MEAN + NOISE)],
    ids=["skewed", "quantile"],
)
def test_each_tail_misses_its_share_of_low_and_of_high_predictions(predicted, truth, coverage):
    lower, upper = calibrated(predicted, truth).bounds(X[NEW], predicted[NEW], coverage)
    tail = (1 - coverage) / 2
    standard_error = np.sqrt(tail * (1 - tail) * (3 / 4000 + 3 / 20_000))
    for third in np.array_split(np.argsort(predicted[NEW]), 3):
        for missed in (truth[NEW] < lower, truth[NEW] > upper):
            assert missed[third].mean() == pytest.approx(tail, abs=3 * standard_error)


def test_intervals_widen_with_an_input_that_only_the_noise_depends_on():
    deviation = np.exp(X[:, 1] / 2)
    lower, upper = calibrated(MEAN, MEAN + deviation * NOISE).bounds(X[NEW], MEAN[NEW], 0.9)
    width = upper - lower
    assert width[X[NEW, 1] > 1].mean() > 2.5 * width[X[NEW, 1] < -1].mean()


def test_many_inputs_of_noise_do_not_flatter_the_coverage():
    x = np.random.default_rng(1).normal(size=(3000, 400)).astype(np.float32)
    predicted, truth = MEAN[:3000], (MEAN + NOISE)[:3000]
    bounds = calibrated(predicted, truth, x=x, known=slice(500)).bounds(x, predicted, 0.9)
    assert inside(bounds, truth)[500:].mean() == pytest.approx(0.9, abs=0.03)


def test_counts_get_whole_bounds_that_cover_and_nest():
    intervals = calibrated(4 * MEAN, COUNTS)
    narrow, usual, wide = (intervals.bounds(X[NEW], 4 * MEAN[NEW], c) for c in (0.5, 0.9, 0.999))
    assert (usual % 1 == 0).all()
    assert inside(usual, COUNTS[NEW]).mean() == pytest.approx(0.9, abs=0.015)
    assert (np.diff([wide[0], usual[0], *narrow, usual[1], wide[1]], axis=0) >= 0).all()


def test_the_coverage_is_of_the_weight_and_not_of_the_rows():
    is_heavy = np.arange(len(X)) % 5 == 0
    truth, weights = MEAN + NOISE * np.where(is_heavy, 5, 1), np.where(is_heavy, 4.0, 0.25)
    covered = inside(calibrated(MEAN, truth, weights).bounds(X, MEAN, 0.9), truth)
    assert np.average(covered[NEW], weights=weights[NEW]) == pytest.approx(0.9, abs=0.02)


def test_a_perfect_or_constant_prediction_has_finite_intervals():
    np.testing.assert_array_equal(calibrated(MEAN, MEAN).bounds(X, MEAN, 0.9), [MEAN, MEAN])
    bounds = calibrated(0 * MEAN, NOISE, x=0 * X).bounds(X[:1], np.zeros(1), 0.9)
    np.testing.assert_allclose(bounds[:, 0], [-1.645, 1.645], atol=0.1)


def test_too_few_rows_for_a_coverage_is_an_error_that_names_the_most():
    intervals = calibrated(MEAN, MEAN + NOISE, known=slice(19))
    assert np.isfinite(intervals.bounds(X, MEAN, 0.9)).all()
    with pytest.raises(InputError, match=r"needs 39 validation rows.* 19; ask for 0\.9 or less"):
        intervals.bounds(X, MEAN, 0.95)


def test_what_is_stored_does_not_grow_with_the_rows():
    assert len(json.dumps(calibrated(MEAN, MEAN + NOISE, known=slice(None)).to_json())) < 12_000


def test_a_run_stores_intervals_for_each_target_that_respect_its_floor(cli):
    table = pd.DataFrame({"x": X[:, 0], "cost": np.maximum(0, MEAN + NOISE), "gain": NOISE - MEAN})
    known, new = table[:600], table[600:2600].assign(lower_cost="mine")
    model = hpsearch.run(known, target=["cost", "gain"], space=SPACE, folds=3).model
    lower, upper = model.predict_interval(new, coverage=0.8)
    assert lower[:, 0].min() == 0 and lower[:, 1].min() < 0
    assert inside((lower[:, 1], upper[:, 1]), new.gain).mean() == pytest.approx(0.8, abs=0.05)
    replace(model, members=model.members[::-1]).save("m.safetensors")
    new.to_csv("new.csv", index=False)
    written = cli("predict", "m.safetensors", "new.csv", "--interval=0.8", "--keep=lower_cost").out
    frame = pd.read_csv(io.StringIO(written))
    assert list(frame)[:4] == ["input_lower_cost", "prediction_cost", "lower_cost", "upper_cost"]
    np.testing.assert_allclose(frame[["upper_cost", "upper_gain"]], upper, atol=1e-4)
    pd.testing.assert_frame_equal(
        model.predict_frame(new, keep="lower_cost", interval=0.8),
        frame.set_axis(new.index),
        atol=1e-4,
    )
    with pytest.raises(InputError, match=r"90 is not between 0 and 1; try 0\.9"):
        model.predict_interval(new, 90)


@pytest.mark.parametrize(
    ("name", "said"), [("amounts", "stored without intervals; run"), ("flags", "predict_proba")]
)
def test_a_model_of_format_1_and_a_classifier_say_what_to_do_instead(cli, name, said):
    model, rows = (
        ROOT / f"tests/stored/release-0.1-{end}" for end in (f"{name}.safetensors", "rows.csv")
    )
    assert said in cli("predict", model, rows, "--interval", 0.9, status=2).err
