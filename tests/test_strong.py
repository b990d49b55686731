"""The strong space: its portfolio, its ensemble, and the tables that it must not be weak on."""

import io
import signal

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import RidgeCV

import hpsearch
from hpsearch.core import presets
from hpsearch.core.portfolio import portfolio
from hpsearch.model.file import to_bytes
from hpsearch.tabular.weighting import choose_weights
from tests.subjects import held, under_way
from tests.support import essence, finished, table_for
from tests.test_model import assert_exports_agree

BRIEF = {"param": ["epochs=20"], "folds": 2}


def routes(rows, count, as_text, seed=0):
    """Each route has a delay of its own, which no other column explains."""
    rng, delays = np.random.default_rng(seed), np.random.default_rng(9).normal(0, 3, count)
    route, load = rng.integers(0, count, rows), rng.normal(size=rows)
    y = delays[route] + load + rng.normal(0, 1, rows)
    return pd.DataFrame(
        {"route": [f"R{n}" for n in route] if as_text else route, "load": load, "y": y}
    )


@pytest.mark.parametrize(
    ("source", "options", "preset"),
    [
        (table_for("binary"), {"target": "churn"}, "strong"),
        (table_for("binary"), {"target": "churn", "sampler": "grid"}, "core"),
        ("iris", {}, "core"),
        ("iris", {"space": "strong"}, "strong"),
    ],
)
def test_a_table_gets_the_strong_space_and_a_task_or_a_grid_the_core(source, options, preset):
    result = hpsearch.run(source, trials=1, finalists=0, **options)
    assert result.summary.study.spec.preset == preset
    assert ("sines" in result.trials[0].params) == (preset == "strong")


def test_the_first_trials_are_the_portfolio_and_the_sampler_goes_on_from_there():
    entries = portfolio(presets.defaults("strong", 160))
    result = hpsearch.run(table_for("regression"), target="value", trials=len(entries) + 4, **BRIEF)
    for entry, trial in zip(entries, result.trials, strict=False):
        for name in ("units", "depth", "dropout", "sparsity", "linear_path", "batch_size"):
            assert trial.params[name] == entry[name]
    assert len({repr(trial.params) for trial in result.trials}) == len(entries) + 4


def test_every_part_can_be_switched_off_and_the_usual_four_can_be_set():
    off = dict.fromkeys(("sines", "scale_lr", "averaging", "cooldown", "linear_path"), 0)
    fixed = off | {"units": 20, "depth": 2, "lr": 0.02, "optimizer": "momentum", "weight_decay": 0}
    result = hpsearch.run(table_for("regression"), target="value", space=fixed, trials=2, folds=2)
    for trial in result.trials:
        assert trial.params.items() >= fixed.items()
        assert not trial.params.keys() & {"frequency", "sparsity", "level_lr"}
    layers = [layer["layer"] for layer in result.to_json()["layers"]]
    assert layers == ["dense relu", "dense relu", "output"]
    assert result.test["metrics"]["r2"] > 0.85


def test_depth_zero_is_still_a_linear_model():
    result = hpsearch.run(table_for("regression"), target="value", param="depth=0", trials=2)
    weights = result.to_json()["linear_weights"]
    assert (weights["of"], next(iter(weights["weights"]))) == ("model", "age")


def test_a_grid_of_strong_networks_counts_only_what_takes_effect():
    space = presets.dimensions("strong", presets.defaults("strong", 160))
    fixed = {n: d.at(0.5) for n, d in space.items() if n not in ("lr_multiple", "filters")}
    grid = fixed | {"base": "strong", "lr": 0.01, "epochs": 2, "sines": [0, 4], "frequency": [1, 2]}
    result = hpsearch.run(table_for("binary"), target="churn", space=grid, sampler="grid")
    assert len(result.trials) == 3


def test_weights_favour_finalists_whose_errors_cancel():
    rng = np.random.default_rng(0)
    truth, error = rng.normal(size=(2, 500, 1))
    outputs = [truth + error, truth - 3 * error, truth + 9]
    assert choose_weights(lambda mean: np.mean((mean - truth) ** 2), outputs).tolist() == [
        0.75,
        0.25,
        0,
    ]


def test_the_model_is_the_weighted_mean_that_the_report_shows(cli):
    test = table_for("regression", seed=1)
    result = hpsearch.run(table_for("regression"), target="value", test=test, trials=6, **BRIEF)
    document, members = result.to_json(6), result.model.members
    weights = {each["number"]: each["weight"] for each in document["ensemble"]}
    assert sum(weights.values()) == pytest.approx(1) and len(weights) > 1
    assert {
        each["number"]: each["weight"] for each in document["best"] if each["weight"]
    } == weights
    assert [member.share for member in members[::2]] == [w / 2 for w in weights.values()]
    errors = result.model.predict(test) - test.value
    assert result.test["loss"] == pytest.approx(np.mean(errors**2), 1e-4)
    report = cli("best").out
    assert all(f"{number} ({weight:.0%})" in report for number, weight in weights.items())
    assert "sparsity" in report and max(map(len, report.splitlines())) <= 100


def test_the_model_is_the_same_from_kept_networks_as_after_a_restart(cli):
    table_for("binary").to_csv("a.csv", index=False)
    run = ("run", "a.csv", "--target=churn", "--param=epochs=20", "--folds=2")
    assert "Retraining" not in cli(*run, "--trials=20", "--jobs=1", "--storage=whole.db").err
    cli(*run, "--trials=11", "--finalists=0", "--jobs=5")
    assert "Retraining" in cli(*run, "--trials=20", "--jobs=3").err
    models = (hpsearch.load("a-tpe", storage=name) for name in ("whole.db", "hpsearch.db"))
    assert len(set(map(to_bytes, models))) == 1


def test_processes_that_share_a_study_and_are_killed_make_the_same_model(spawn):
    table_for("regression").to_csv("a.csv", index=False)
    quiet = hpsearch.run(
        "a.csv", target="value", trials=12, folds=2, param="epochs=20", storage="quiet.db"
    )
    run = (
        "run",
        "a.csv",
        "--target=value",
        "--trials=12",
        "--folds=2",
        "--param=epochs=20",
        "--jobs=1",
    )
    with under_way(spawn, *run, until=2) as killed:
        held(2)
        others = [spawn(*run) for _ in range(2)]
        killed.kill()
        assert killed.wait() == -signal.SIGKILL
    assert [process.wait() for process in others] == [0, 0]
    assert finished() == 12
    shared = hpsearch.run("a.csv", target="value", trials=12, folds=2, param="epochs=20")
    assert essence(shared.trials) == essence(quiet.trials)
    assert to_bytes(shared.model) == to_bytes(quiet.model)


@pytest.mark.parametrize("as_text", [True, False])
def test_thousands_of_levels_are_learned_as_well_as_a_mean_for_each(as_text):
    train, test = routes(24_000, 2000, as_text), routes(4000, 2000, as_text, seed=1)
    result = hpsearch.run(train, target="y", test=test, trials=1)
    means = test.route.map(train.groupby("route").y.mean()).fillna(0)
    assert result.test["loss"] < 0.75 * np.mean((means - test.y) ** 2)
    assert result.model.encode(test).shape[1] <= 5
    unseen = result.model.predict(test.assign(route="new" if as_text else 1000.5))
    assert np.mean((unseen - test.load) ** 2) < 2


def test_a_model_with_every_part_exports_and_predicts_a_row_as_in_a_batch(cli):
    table = routes(600, 60, True).assign(size=lambda t: np.exp(t.load) + t.y / 9)
    space = {"sines": 4, "linear_path": 1, "epochs": 10}
    result = hpsearch.run(table, target="y", space=space, trials=2, folds=2)
    assert {"sines.mix", "levels", "scales", "linear.weight"} <= result.model.members[
        0
    ].weights.keys()
    assert_exports_agree(cli, result.model, table)
    many = result.model.predict(pd.concat([table] * 30))
    np.testing.assert_allclose(many[-600:][:1], result.model.predict(table[:1]), atol=1e-4)
    np.testing.assert_allclose(many[-600:], many[:600], atol=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_a_target_that_is_linear_in_long_tailed_inputs_is_learned_as_ridge_learns_it(
    cli, tables, seed
):
    table = pd.read_csv(tables / "world-population.csv", skiprows=4).iloc[:, 4:-2].dropna()
    table = table.sample(frac=1, random_state=seed)
    (x, y), (new_x, new_y) = ((t.drop(columns="2016"), t["2016"]) for t in (table[50:], table[:50]))
    ridge = RidgeCV(np.logspace(-3, 3, 7)).fit(x / x.std(), y).predict(new_x / x.std())
    result = hpsearch.run(table[50:], target="2016", test=table[:50], trials=3)
    assert max(result.test["loss"], result.baselines["linear"]) <= np.mean((ridge - new_y) ** 2)
    said = cli("predict", "table-tpe", tables / "world-population.csv").out
    assert pd.read_csv(io.StringIO(said)).prediction.min() >= 0


def test_an_exact_sum_is_found(tables):
    result = hpsearch.run(tables / "bike-day.csv", target="cnt", trials=3)
    assert result.test["metrics"]["rmse"] < 0.1  # of counts in the thousands


def test_a_long_table_trains_on_more_rows_and_a_wide_one_takes_fewer_trials():
    shown = [presets.defaults("strong", rows).epochs * rows for rows in (1000, 25_000, 1_000_000)]
    assert shown[0] * 5 < shown[1] < shown[2] / 5
    wide = hpsearch.run(np.random.default_rng(0).normal(size=(40, 700)), target=1, param="epochs=2")
    assert (len(wide.trials), wide.summary.spec.folds) == (3, 3)
