"""The test score is honest: test rows decide nothing, and the figures are scikit-learn's."""

import numpy as np
import pytest
from sklearn import metrics as sklearn

import hpsearch
from hpsearch.core.settings import parse_settings
from hpsearch.data.tables import load_table
from hpsearch.model.file import to_bytes
from hpsearch.tabular.bootstrap import Bootstrap, interval
from hpsearch.tabular.metrics import Predictions
from hpsearch.tabular.scores import score
from hpsearch.tabular.thresholds import Cuts
from tests.support import QUICK, QUICK_FLAGS, TARGETS, essence, table_for


@pytest.mark.parametrize("kind", ["binary", "regression"])
def test_scrambled_test_labels_change_neither_the_trials_nor_the_model(kind):
    (target,), test = TARGETS[kind], table_for(kind, seed=1)
    scrambled = test.assign(**{target: test[target].to_numpy()[::-1]}, age=test.age * 3)
    options = QUICK | {"target": target} | ({"threshold": "f1"} if kind == "binary" else {})
    honest = hpsearch.run(table_for(kind), test=test, **options)
    other = hpsearch.run(table_for(kind), test=scrambled, storage="other.db", **options)
    assert essence(honest.trials) == essence(other.trials)
    assert to_bytes(honest.model) == to_bytes(other.model)
    assert other.test["loss"] > 2 * honest.test["loss"]
    again = hpsearch.run(table_for(kind), test=scrambled, **options)
    assert (again.trials, again.test) == (honest.trials, other.test)


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("binary", {"threshold": "f1"}),
        ("regression", {}),
        ("regression", {"order_by": "joined"}),
        ("regression", {"group": "age"}),
    ],
    ids=str,
)
def test_the_rows_held_back_by_default_change_neither_the_trials_nor_the_model(kind, options):
    (target,), table = TARGETS[kind], table_for(kind).drop_duplicates("spend")
    options = options | {"target": target}
    columns = load_table(table, parse_settings(options), False).test.columns
    held = table.spend.isin(next(column.values for column in columns if column.name == "spend"))
    # What decides the split stays as it is: classes, times and groups.
    changes = {"spend": table.spend * 1000, "plan": "Never seen"}
    changes |= {"age": 200 - table.age} if kind == "binary" else {target: table[target] * -9}
    scrambled = table.assign(**{name: table[name].mask(held, new) for name, new in changes.items()})
    honest = hpsearch.run(table, **QUICK | options)
    other = hpsearch.run(scrambled, storage="other.db", **QUICK | options)
    assert honest.test["rows"] == other.test["rows"] == held.sum()
    assert essence(honest.trials) == essence(other.trials)
    assert to_bytes(honest.model) == to_bytes(other.model)
    assert other.test["loss"] > 2 * honest.test["loss"]


def test_the_test_score_is_that_of_the_models_predictions():
    test = table_for("binary", seed=1)
    result = hpsearch.run(table_for("binary"), target="churn", test=test, **QUICK)
    chances, said, scores = (
        result.model.predict_proba(test)[:, 1],
        result.model.predict(test),
        result.test["metrics"],
    )
    assert result.test["loss"] == pytest.approx(sklearn.log_loss(test.churn, chances), 1e-4)
    assert scores["auc"] == pytest.approx(sklearn.roc_auc_score(test.churn, chances))
    assert scores["recall"] == pytest.approx(
        sklearn.recall_score(test.churn, said, pos_label="Yes")
    )


@pytest.mark.parametrize("options", [{}, {"loss": "mae"}, {"unscaled_target": True}])
def test_losses_are_in_the_targets_own_units(options):
    space = {"depth": 0, "optimizer": "sgd", "lr": 0.02}
    result = hpsearch.run("boston", space=space, finalists=1, **options)
    usual = 3.3 if options.get("loss") else 25
    assert (result.best[0].val_loss, result.test["loss"]) == pytest.approx((usual, usual), 0.2)
    weights = result.to_json()["linear_weights"]
    assert weights["of"] == "model"
    assert weights["weights"]["LSTAT"] < -1 < 1 < weights["weights"]["RM"]


def test_finalists_are_retrained_with_fresh_seeds_and_averaged():
    result = hpsearch.run("boston", **QUICK)
    first, second, third = result.to_json()["best"][:3]
    assert first["recheck"] != first["val_loss"]
    assert (second["recheck"] > 0, third["recheck"]) == (True, None)
    assert len(result.model.members) == 2 * 5


def test_no_finalists_means_no_model_and_no_test(cli):
    document = cli("run", "iris", *QUICK_FLAGS, "--finalists=0", "--json").json
    assert (document["test"], document["baselines"]) == (None, None)
    assert "has no model" in cli("export", "-o", "a.safetensors", status=1).err


def test_the_verdict_says_when_the_network_wins_and_when_it_loses():
    x = np.random.default_rng(0).normal(size=(600, 4))
    table = {f"x{i}": x[:, i] for i in range(4)} | {"y": (x**2).sum(axis=1) + x[:, 0] * x[:, 1]}
    space = {"units": 64, "depth": 2, "optimizer": "adam"}
    for lr, words in ((0.01, "beats the best baseline"), (1e-7, "loses to the best baseline")):
        assert (
            words
            in hpsearch.run(table, target="y", space=space | {"lr": lr}, folds=1).summary.sentence
        )


def test_the_interval_is_as_wide_as_theory_says_and_wider_for_groups():
    losses = np.random.default_rng(0).normal(5, 1, (10_000, 1))
    low, high = interval(Bootstrap(np.arange(10_000), 0).means(losses))
    assert high - low == pytest.approx(2 * 1.96 / 100, 0.12)
    low, high = interval(Bootstrap(np.arange(10_000) // 100, 0).means(losses[:100].repeat(100, 0)))
    assert high - low == pytest.approx(2 * 1.96 / 10, 0.2)


def test_metrics_give_the_books_worked_values():
    truth = np.array([1] * 6 + [0] * 94)[:, None]
    said = np.array([1] * 4 + [0] * 2 + [1] + [0] * 93)[:, None]
    scores = score(Predictions("binary", "binary_cross_entropy", truth, said))["metrics"]
    assert [scores[n] for n in ("accuracy", "precision", "recall", "fpr")] == pytest.approx(
        [0.97, 0.8, 2 / 3, 1 / 94]
    )
    assert (
        score(Predictions("binary", "binary_cross_entropy", truth[:3], said[:3]))["metrics"]["auc"]
        is None
    )


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("0.3", 0.3),
        ("f1", 0.6),
        ("recall=1.0", 0.2),
        ("recall=0.5", 0.8),
        ("precision=0.75", 0.6),
        ("precision=0.9", 0.8),
        ("cost=9:1", 0.8),
        ("cost=1:9", 0.2),
    ],
)
def test_a_threshold_follows_its_rule(rule, expected):
    truth, chances = np.array([1, 1, 0, 1, 0, 0, 0, 1, 0]), np.arange(9, 0, -1) / 10
    assert Cuts.of(truth, chances).threshold(rule) == expected


def test_the_threshold_changes_without_retraining(cli):
    table_for("binary", 400).to_csv("a.csv", index=False)
    run = ("run", "a.csv", "--target=churn", *QUICK_FLAGS, "--json")
    usual = cli(*run).json
    eager = cli("best", "--json", "--threshold=recall=1").json
    assert eager["test"]["metrics"]["fpr"] > usual["test"]["metrics"]["fpr"]
    assert cli("best", "--json").json == usual
    kept = cli(*run, "--threshold=recall=1")
    assert "Retraining" not in kept.err
    assert kept.json == cli("best", "--json").json == eager
    assert hpsearch.load("a-tpe").threshold == eager["threshold"]["value"] < 0.5


def test_phishing_is_also_scored_on_rows_with_no_twin(tables):
    test = hpsearch.run("phishing", **QUICK).test
    assert test["rows"] == 5527
    assert sum(test["metrics"]["confusion"][1]) == 2404
    assert test["unseen"]["rows"] / 5527 == pytest.approx(0.46, abs=0.01)
