from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import (
    LogisticRegression,
    PoissonRegressor,
    QuantileRegressor,
    Ridge,
    RidgeCV,
    TweedieRegressor,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import hpsearch
from hpsearch.core.settings import parse_settings
from hpsearch.data import dataset as data
from hpsearch.data.tables import load_table
from hpsearch.tabular import baselines
from hpsearch.tabular.baselines import DESCRIPTIONS, fit_baselines, linear
from hpsearch.tabular.losses import row_losses
from tests.support import QUICK, table_for


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def loaded(columns, test=None, target="y", **options):
    pd.DataFrame(columns).to_csv("train.csv", index=False)
    if test:
        pd.DataFrame(test).to_csv("test.csv", index=False)
        options["test"] = "test.csv"
    return load_table("train.csv", parse_settings({"target": target, **options}), False)


def losses(dataset):
    outputs = fit_baselines(dataset, 0, 1).outputs
    assert outputs.keys() == DESCRIPTIONS.keys()
    for each in outputs.values():
        assert each.shape == dataset.test.truth.shape
        if dataset.problem.loss == "cross_entropy":
            assert each.sum(axis=1) == pytest.approx(1)
    return {name: loss_of(dataset, each) for name, each in outputs.items()}


def loss_of(dataset, outputs):
    each = row_losses(dataset.problem.loss, dataset.test.truth, outputs)
    return np.average(each, weights=dataset.test.weights)


def matrix(columns):
    return np.column_stack([column.values for column in columns])


def test_weights_are_by_label_on_standardised_inputs(rng):
    age, plan = rng.normal(40, 10, 600), rng.choice(["Free", "Pro"], 600)
    gaps = rng.random(600) < 0.2
    y = 0.3 * age + 4 * (plan == "Pro") + 2 * gaps
    columns = {"age": age, "plan": plan, "z": np.where(gaps, np.nan, rng.random(600)), "y": y}
    expected = {"age": 3, "z": 0, "z is missing": 0.8, "plan = Free": -2, "plan = Pro": 2}
    assert fit_baselines(loaded(columns), 0, 1).linear_weights == pytest.approx(expected, abs=0.1)


def test_logistic_regression_equals_scikit_learns(rng, monkeypatch):
    monkeypatch.setattr(linear, "_PENALTIES", [10.0])
    x = rng.normal(size=(400, 2))
    y = (np.c_[x, -x[:, 0]] + rng.gumbel(size=(400, 3))).argmax(axis=1)
    dataset = loaded({"a": x[:, 0], "b": x[:, 1], "y": y})
    twin = make_pipeline(StandardScaler(), LogisticRegression(C=0.1))
    twin.fit(matrix(dataset.columns), dataset.truth.argmax(axis=1))
    fitted = fit_baselines(dataset, 0, 1)
    expected = twin.predict_proba(matrix(dataset.test.columns))
    assert fitted.outputs["linear"] == pytest.approx(expected, abs=0.002)
    assert fitted.linear_weights is None


@pytest.mark.parametrize("seed", range(3))
def test_long_tails_are_as_linear_as_in_plain_ridge(tables, seed):
    settings = parse_settings({"target": "2016", "header": "yes", "seed": seed})
    dataset = load_table(tables / "world-population.csv", settings, False)
    x, test = (
        np.nan_to_num(matrix([column for column in columns if column.kind == "number"]))
        for columns in (dataset.columns, dataset.test.columns)
    )
    ridge = make_pipeline(StandardScaler(), RidgeCV(np.logspace(-3, 4, 15)))
    errors = ridge.fit(x, dataset.truth[:, 0]).predict(test) - dataset.test.truth[:, 0]
    outputs = fit_baselines(dataset, 0, 1).outputs
    assert np.mean((outputs["linear"] - dataset.test.truth) ** 2) < np.mean(errors**2)
    assert min(each.min() for each in outputs.values()) >= 0


def test_a_test_files_levels_are_matched_by_name():
    train = {"c": ["b", "c", "d"] * 40, "y": np.tile([10.5, 20.5, 30.5], 40)}
    test = {"c": ["d", "a", "c", None], "y": [1.0, 2.0, 3.0, 4.0]}
    outputs = fit_baselines(loaded(train, test, kind="regression"), 0, 1).outputs
    assert outputs["linear"][:, 0] == pytest.approx([30.5, 20.5, 20.5, 20.5], abs=0.1)
    assert outputs["boosting"][[0, 2], 0] == pytest.approx([30.5, 20.5], abs=0.1)


def test_hundreds_of_levels_are_learned(rng):
    route = rng.integers(600, size=6000)
    y = rng.normal(size=600)[route] + rng.normal(0, 0.3, 6000)
    found = losses(loaded({"route": [f"r{n}" for n in route], "x": rng.random(6000), "y": y}))
    assert max(found["linear"], found["boosting"]) < 0.14


@pytest.mark.parametrize("classes", [2, 7, 0])
def test_on_noise_nothing_is_much_worse_than_the_constant(rng, classes):
    y = rng.integers(classes, size=800) if classes else rng.normal(size=800)
    found = losses(loaded({name: rng.normal(size=800) for name in "abcdef"} | {"y": y}))
    assert max(found.values()) < 1.03 * found["constant"]


def test_what_is_only_known_of_a_group_is_not_memorised(rng):
    group = np.repeat(np.arange(150), 8)
    columns = {name: rng.normal(size=150)[group] + rng.normal(0, 0.01, 1200) for name in "abcy"}
    found = losses(loaded(columns | {"g": group}, group="g"))
    assert found["boosting"] < 1.1 * found["constant"]


def test_ordered_rows_are_learned_from_up_to_the_latest(rng):
    day, x = np.arange(1000), rng.normal(size=1000)
    columns = {"day": pd.Timestamp("2020") + pd.to_timedelta(day, "D"), "x": x}
    found = losses(loaded(columns | {"y": 3 * x + 2 * (day > 700)}, order_by="day"))
    assert found["boosting"] < 0.5  # 4 if the last step is missed


def test_a_date_has_cycles():
    day = np.arange(800)
    y = np.sin(day * 2 * np.pi / 7) + day / 800
    assert losses(loaded({"d": pd.Timestamp("2020") + pd.to_timedelta(day, "D"), "y": y}))[
        "linear"
    ] == pytest.approx(0, abs=1e-6)


def test_mae_is_fitted_at_the_median(rng):
    x = rng.normal(size=2000)
    found = losses(loaded({"x": x, "y": x + 10 * (rng.random(2000) < 0.1)}, loss="mae"))
    assert max(found["linear"], found["boosting"]) < 0.7 * found["constant"]


def test_a_class_that_a_fold_lacks_keeps_a_chance(rng):
    x = rng.normal(size=300)
    y = ["p", "q", "r", *np.where(x > 0, "up", "down")[3:]]
    dataset = loaded({"x": x, "y": y})
    assert all(each.min() > 0 for each in fit_baselines(dataset, 0, 1).outputs.values())
    assert max(losses(dataset)[name] for name in ("linear", "boosting")) < 0.2


def test_each_label_and_target_is_learned(rng):
    x = rng.normal(size=400)
    labels = loaded({"x": x, "a": 1 * (x > 0), "b": np.zeros(400, int)}, target=["a", "b"])
    numbers = loaded({"x": x, "a": 1000 * x, "b": -x}, target=["a", "b"])
    for found in map(losses, (labels, numbers)):
        assert max(found["linear"], found["boosting"]) < 0.1 * found["constant"]


@pytest.mark.parametrize("y", [[1.5, 2.5, 3.5, 4.5, 6.5], list("aabbb"), list("aabbc")])
def test_five_rows_with_gaps_are_enough(y):
    train = {"x": [1, 2, 3, 4, 6], "gap": [None] * 4 + [1], "c": list("uuuuv"), "same": 1, "y": y}
    test = train | {"x": [2, 3, 4, 5, 7], "gap": [1] + [None] * 4}
    assert np.isfinite(list(losses(loaded(train, test)).values())).all()


def test_on_the_same_folds_neither_threads_nor_the_space_change_the_outputs(tables, monkeypatch):
    monkeypatch.setattr(baselines, "_SHARED_CELLS", 0)
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    outputs = []
    for threads, space in ((1, "core"), (2, "strong")):
        settings = parse_settings({"target": "class", "space": space, "folds": 5})
        dataset = load_table(tables / "credit-g.arff", settings, False)
        outputs.append(fit_baselines(dataset, 0, threads).outputs)
    np.testing.assert_equal(*outputs)


@pytest.mark.parametrize("weight", [None, "w"])
@pytest.mark.parametrize(
    ("loss", "twin"),
    [
        ("mse", Ridge(10)),
        ("msle", Ridge(10)),
        ("poisson", PoissonRegressor(alpha=10 / 400)),
        ("tweedie=1.3", TweedieRegressor(power=1.3, alpha=10 / 400)),
        (None, LogisticRegression(C=0.1)),
    ],
)
def test_each_linear_model_equals_scikit_learns(rng, monkeypatch, loss, twin, weight):
    monkeypatch.setattr(linear, "_PENALTIES", [10.0])
    monkeypatch.setattr(linear, "_EXACT_PENALTIES", [10.0])
    monkeypatch.setattr(baselines, "fit_boosting", lambda table, _: baselines._constant(table))
    a, b = rng.random((2, 500))
    y = rng.poisson(np.exp(1 + a - b**2))
    columns = {"a": a, "b": b, "y": y if loss else y > 2} | ({"w": b**3} if weight else {})
    dataset = loaded(columns, loss=loss, weight=weight)
    scaler, weights = StandardScaler(), dataset.problem.row_weights
    x = scaler.fit_transform(matrix(dataset.columns))
    test, y = scaler.transform(matrix(dataset.test.columns)), dataset.truth[:, 0]
    if loss == "msle":
        expected = np.expm1(twin.fit(x, np.log1p(y), weights).predict(test))
    elif loss:
        mean = np.average(y, weights=weights)
        expected = twin.fit(x, y / mean, weights).predict(test) * mean
    else:
        expected = twin.fit(x, y, weights).predict_proba(test)[:, 1]
    found = fit_baselines(dataset, 0, 1).outputs["linear"][:, 0]
    assert found == pytest.approx(expected, rel=0.004)


@pytest.mark.parametrize(("loss", "share"), [("quantile=0.9", 0.9), ("mae", 0.5)])
def test_a_quantile_has_slopes_of_its_own(rng, loss, share):
    x, w = rng.random((2, 6000))
    y = (0.1 + x) * rng.lognormal(size=6000) * (1 + w)
    dataset = loaded({"x": x, "w": w, "y": y}, loss=loss, weight="w", holdout=0.8)
    twin = QuantileRegressor(quantile=share, alpha=0)
    twin.fit(matrix(dataset.columns), dataset.truth[:, 0], dataset.problem.row_weights)
    best = loss_of(dataset, twin.predict(matrix(dataset.test.columns))[:, None])
    found = losses(dataset)
    assert found["linear"] == pytest.approx(best, rel=0.01)
    assert found["boosting"] < 0.95 * found["constant"]


@pytest.mark.parametrize(
    ("loss", "expected"),
    [("mse", 7.3), ("poisson", 7.3), ("msle", 2**0.1 * 9**0.9 - 1), ("mae", 8), (None, 0.9)],
)
def test_every_baseline_follows_the_rows_that_count(loss, expected):
    """At each x, half of the rows have the high value and nine times the weight."""
    is_high, x = np.arange(600) % 2, np.arange(600) // 2 % 2
    train = {"x": x, "y": (1 + 7 * is_high) * x + 3 * (1 - x), "w": 1 + 8 * is_high}
    train |= {} if loss else {"y": is_high * x}
    dataset = loaded(train, loss=loss, weight="w", holdout=0)
    weights = dataset.problem.row_weights
    dataset = replace(dataset, test=data.Test(dataset.columns, dataset.truth, x, weights))
    outputs = fit_baselines(dataset, 0, 1).outputs
    for name in ("linear", "boosting"):
        assert outputs[name][x == 1] == pytest.approx(expected, rel=0.03)
    least = loss_of(dataset, outputs["constant"])
    assert all(least < loss_of(dataset, outputs["constant"] * off) for off in (0.99, 1.01))


@pytest.mark.parametrize("loss", ["poisson", "tweedie", "msle"])
def test_rare_counts_are_learned_and_a_wild_input_stays_in_range(rng, loss):
    x = rng.normal(size=1500)
    train = {"x": x, "y": rng.poisson(np.exp(1.2 * x - 2.5))}
    found = losses(loaded(train, loss=loss))
    assert max(found["linear"], found["boosting"]) < 0.9 * found["constant"]
    wild = loaded(train, {"x": [-1e9, 1e9], "y": [0, 1]}, loss=loss)
    for outputs in fit_baselines(wild, 0, 1).outputs.values():
        assert outputs.max() <= 10.001 * train["y"].max()
        assert outputs.min() > 0 or (loss == "msle" and outputs.min() == 0)


def test_a_fold_with_no_events_leaves_the_mean():
    train = {"x": np.arange(40) % 7, "t": np.arange(40), "y": [1, 2, 1] + [0] * 37}
    dataset = loaded(train, loss="poisson", order_by="t")
    assert fit_baselines(dataset, 0, 1).outputs["boosting"] == pytest.approx(dataset.truth.mean())


@pytest.mark.parametrize("options", [{}, {"order_by": "t"}])
def test_held_out_probabilities_are_as_good_as_on_new_rows(rng, options):
    x = rng.normal(size=(12, 800))
    columns = {f"x{n}": each for n, each in enumerate(x)} | {"t": np.arange(800)}
    columns["c"] = [f"c{n}" for n in rng.integers(100, size=800)]
    dataset = loaded(columns | {"y": 2 * x[0] > rng.logistic(size=800)}, **options)
    fitted = fit_baselines(dataset, 0, 1)
    assert fitted.held_out.keys() == DESCRIPTIONS.keys()
    for name, (rows, chances) in fitted.held_out.items():
        assert chances.shape == (len(np.unique(rows)), 1)
        held_out = row_losses(dataset.problem.loss, dataset.truth[rows], chances).mean()
        assert held_out == pytest.approx(loss_of(dataset, fitted.outputs[name]), abs=0.1)


def test_only_two_classes_have_held_out_probabilities():
    assert (
        fit_baselines(loaded({"x": np.arange(30) % 7, "y": list("abc") * 10}), 0, 1).held_out == {}
    )


def test_the_linear_weights_name_no_rare_level():
    table = table_for("regression")
    table.loc[:1, "plan"] = "Ann's own"
    weights = hpsearch.run(table, target="value", **QUICK).to_json()["linear_weights"]["weights"]
    assert [
        name for name in weights if "plan" in name and "Pro" not in name and "Basic" not in name
    ] == ["plan = Plus plan"]
