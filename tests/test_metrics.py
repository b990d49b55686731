"""The user's own question: metrics, weights, costs, and scoring a model on other rows."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sklearn

import hpsearch
from hpsearch.tabular.bootstrap import Bootstrap
from hpsearch.tabular.metrics import Predictions
from hpsearch.tabular.scores import Scores, score
from tests.support import QUICK, QUICK_FLAGS, TARGETS, customers, table_for

RNG = np.random.default_rng(0)
WEIGHTS = RNG.integers(1, 9, 400).astype(float)
LABELS = (RNG.random((400, 3)) < 0.3).astype(float)
CHANCES = (0.3 * LABELS + 0.7 * RNG.random((400, 3))).round(2)  # with ties


def metrics_of(kind, loss, truth, outputs, **more):
    return score(Predictions(kind, loss, truth, outputs, WEIGHTS, **more))["metrics"]


def test_weighted_metrics_are_scikit_learns():
    def theirs(truth, said, **functions):
        return {n: f(truth, said, sample_weight=WEIGHTS) for n, f in functions.items()}

    y, p = LABELS[:, 0], CHANCES[:, 0]
    ours = metrics_of("binary", "binary_cross_entropy", y[:, None], p[:, None], costs=(2, 7))
    cells = sklearn.confusion_matrix(y, p >= 0.5, sample_weight=WEIGHTS)
    assert ours.pop("confusion") == cells.tolist()
    assert ours == pytest.approx(
        theirs(y, p, auc=sklearn.roc_auc_score, average_precision=sklearn.average_precision_score)
        | theirs(y, p >= 0.5, accuracy=sklearn.accuracy_score, f1=sklearn.f1_score)
        | theirs(y, p >= 0.5, precision=sklearn.precision_score, recall=sklearn.recall_score)
        | {"fpr": cells[0, 1] / cells[0].sum()}
        | {"cost": (2 * cells[0, 1] + 7 * cells[1, 0]) / WEIGHTS.sum()}
    )
    truth, said = 1e6 + 10 * CHANCES, 1e6 + 10 * LABELS
    assert metrics_of("multitarget", "mse", truth, said) == pytest.approx(
        theirs(truth, said, mse=sklearn.mean_squared_error, mae=sklearn.mean_absolute_error)
        | theirs(truth, said, r2=sklearn.r2_score)
        | {
            "rmse": sklearn.mean_squared_error(truth, said, sample_weight=WEIGHTS) ** 0.5,
            "rmsle": sklearn.mean_squared_log_error(truth, said, sample_weight=WEIGHTS) ** 0.5,
        }
    )
    classes = LABELS.argmax(axis=1)
    assert metrics_of("multiclass", "cross_entropy", np.eye(3)[classes], CHANCES)[
        "f1"
    ] == pytest.approx(
        sklearn.f1_score(classes, CHANCES.argmax(axis=1), average="macro", sample_weight=WEIGHTS)
    )
    assert metrics_of("multilabel", "binary_cross_entropy", LABELS, CHANCES)["f1"] == pytest.approx(
        sklearn.f1_score(LABELS, CHANCES >= 0.5, average="micro", sample_weight=WEIGHTS)
    )


@pytest.mark.parametrize("metric", ["auc", "average_precision"])
def test_a_ranking_metrics_interval_is_that_of_sorting_each_resample(metric):
    def of(rows):
        return Predictions("binary", "binary_cross_entropy", LABELS[rows, :1], CHANCES[rows, :1])

    rng = np.random.default_rng(1)
    slow = [of(rng.integers(400, size=400)).value(metric) for _ in range(1000)]
    fast = Scores(of(slice(None)), Bootstrap(np.arange(400), 0)).with_intervals()
    assert fast["intervals"][metric] == pytest.approx(np.quantile(slow, [0.025, 0.975]), abs=0.008)


@pytest.mark.parametrize("space", ["strong", "core"])
def test_a_metric_ranks_the_trials_and_decides_the_verdict(space):
    options = QUICK | {"space": QUICK["space"] | {"base": space}, "trials": 12, "target": "churn"}
    result = hpsearch.run(table_for("binary"), metric="auc", **options)
    values, losses = zip(*((t.value, t.val_loss) for t in result.best), strict=True)
    assert list(values) == sorted(values, reverse=True)
    assert values[0] > 0.9 > 0.5 > losses[0]
    assert list(losses) != sorted(losses)
    assert result.study.best_value == values[0]
    document = result.to_json()
    aucs = {name: each["auc"] for name, each in document["baseline_metrics"].items()}
    best = max(aucs, key=aucs.get)
    assert document["comparison"] == {"baseline": best, **document["comparisons"][best]["auc"]}
    assert (aucs["constant"], document["comparisons"]["constant"]["auc"]["outcome"]) == (
        0.5,
        "beats",
    )
    assert f"test AUC {result.test['metrics']['auc']:.4g} against {aucs[best]:.4g}" in str(result)


def test_a_trials_metric_is_that_of_its_out_of_fold_predictions():
    result = hpsearch.run("boston", metric="rmse", **QUICK)
    for trial in result.best:  # kept within 7% of its best loss
        assert 0.98 * trial.val_loss <= trial.value**2 <= 1.08 * trial.val_loss


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["boston", "--metric=auc"], "does not apply to a regression task; use rmse"),
        (["a.csv", "--target=churn", "--metric=cost"], "needs the costs"),
        (["a.csv", "--target=churn", "--weight=plan"], "--weight plan is missing or no number"),
        (["a.csv", "--target=churn", "--weight=change"], "--weight change goes down to -"),
        (["a.csv", "--target=change", "--metric=rmsle"], "needs values of 0 or more"),
        (["boston", "--loss=quantile=90"], "not between 0 and 1"),
    ],
)
def test_a_question_that_cannot_be_asked_is_refused(cli, flags, words):
    customers().eval("change = value - 100").to_csv("a.csv", index=False)
    assert words in cli("run", *flags, status=2).err


def test_weights_decide_what_is_learned_and_how_it_is_scored():
    def table(seed):
        x, heavy = np.random.default_rng(seed).normal(size=400), np.arange(400) % 2
        return pd.DataFrame({"x": x, "y": np.where(heavy, x, -x), "w": np.where(heavy, 9, 1)})

    test = table(1)
    result = hpsearch.run(table(0), target="y", weight="w", test=test, trials=2, folds=3)
    assert result.model.encoding.names == ["x"]
    assert result.model.predict(pd.DataFrame({"x": [-1, 1]})) == pytest.approx(
        [-0.8, 0.8], abs=0.12
    )
    errors = (result.model.predict(test) - test.y) ** 2
    assert result.test["loss"] == pytest.approx(np.average(errors, weights=test.w))
    assert result.baselines["linear"] == pytest.approx(result.test["loss"], 0.1)
    assert result.best[0].val_loss == pytest.approx(0.36, 0.2)


def test_costs_are_reported_and_only_another_rule_ranks_anew(cli):
    table_for("binary", 400).to_csv("a.csv", index=False)
    run = ("run", "a.csv", "--target=churn", *QUICK_FLAGS, "--metric=cost")
    document = cli(*run, "--threshold=cost=1:5", "--json").json
    (_, alarms), (misses, _) = document["test"]["metrics"]["confusion"]
    assert document["test"]["metrics"]["cost"] == pytest.approx((alarms + 5 * misses) / 80)
    assert f"cost {alarms + 5 * misses} on the test rows" in " ".join(cli("best").out.split())
    moved = cli(*run, "--threshold=1", "--json").json
    assert (moved["study"], moved["threshold"]["value"]) == ("a-tpe", 1)
    assert moved["test"]["metrics"]["cost"] == pytest.approx(
        moved["baseline_metrics"]["linear"]["cost"]
    )
    assert cli(*run, "--threshold=cost=5:1", "--json").json["study"] == "a-tpe-2"


def test_a_model_that_flags_nobody_says_what_to_do(cli):
    rng = np.random.default_rng(0)
    x = rng.normal(size=800)
    pd.DataFrame({"x": x, "y": rng.random(800) < 0.06 + 0.03 * np.sign(x)}).to_csv("a.csv")
    run = ("run", "a.csv", "--target=y", "--trials=1", "--folds=3")
    assert "flags almost none of the True rows. To flag more" in cli(*run).out
    assert (
        "no threshold gives a precision of 0.9"
        in cli(*run, "--threshold=precision=0.9", status=1).err
    )
    assert "To flag more" not in cli(*run, "--threshold=recall=0.8").out


def test_the_headline_is_in_the_targets_units_and_the_smallest_good_trial_is_named():
    result = hpsearch.run("boston", **QUICK | {"trials": 16, "pruner": "none"})
    assert f"test RMSE {result.test['loss'] ** 0.5:.4g} against" in result.summary.sentence
    limit = result.best[0].value + result.summary.verdict["noise"]
    assert 1.05 < limit / result.best[0].value < 1.4
    fewest = min(trial.parameters for trial in result.best if trial.value <= limit)
    assert result.to_json()["smallest"]["parameters"] == fewest


def test_evaluate_gives_the_test_score_and_compares_two_models(cli):
    for name, seed in (("a", 0), ("b", 1)):
        table_for("regression", seed=seed).to_csv(f"{name}.csv", index=False)
    run = ("run", "a.csv", "--target=value", "--test=b.csv", *QUICK_FLAGS)
    tested = cli(*run, "--json").json["test"]
    assert cli("evaluate", "a-tpe", "b.csv", "--json").json == tested
    cli(*run, "--study=blind", "--drop=age")
    assert "a-tpe beats blind: RMSE" in cli("evaluate", "a-tpe", "b.csv", "--against=blind").out
    assert "that was trained on" in cli("evaluate", "a-tpe", "a.csv").err
    table_for("binary").to_csv("c.csv", index=False)
    assert "lacks value" in cli("evaluate", "a-tpe", "c.csv", status=2).err


@pytest.mark.parametrize("kind", ["regression", "binary"])
def test_a_trial_is_exported_as_one_network_that_learned_from_every_tuning_row(cli, kind):
    table_for(kind, 400).to_csv("a.csv", index=False)
    table_for(kind, 400, seed=1).to_csv("b.csv", index=False)
    rule = ["--threshold=recall=0.99"] * (kind == "binary")
    cli("run", "a.csv", f"--target={TARGETS[kind][0]}", "--trials=2", "--folds=3", *rule)
    cli("export", "--trial=1", "-o", "one.safetensors")
    one = hpsearch.load("one.safetensors")
    assert [member.config.units for member in one.members] == [
        cli("trials", "--json").json[1]["params"]["units"]
    ]
    assert one.threshold < 0.3 if rule else one.intervals
    scores = cli("evaluate", "one.safetensors", "b.csv", "--against=a-tpe", "--json").json
    assert scores["loss"] < 1.3 * scores["against"]["loss"]
    assert "has no trial 7" in cli("export", "--trial=7", "-o", "x.safetensors", status=2).err
    table_for(kind, 400, seed=2).to_csv("a.csv", index=False)
    assert "data or code has changed" in cli("export", "--trial=1", "-o", "x.pt2", status=2).err


def test_next_months_study_detects_the_same_class_and_the_old_name_says_it_is_old(cli):
    def month(cut):
        table = customers()[["age", "spend"]]
        table.assign(kind=np.where(table.age > cut, "old", "young")).to_csv("a.csv", index=False)

    month(60)
    cli("run", "a.csv", "--target=kind", "--study=m", "--holdout=0", *QUICK_FLAGS)
    assert "The threshold is 0.5." in cli("best").out
    cli("export", "-o", "m.toml")
    month(35)
    document = cli("run", "m.toml", "--json").json
    assert (document["study"], document["data"]["classes"]) == ("m-2", ["young", "old"])
    assert "superseded by m-2" in cli("export", "m", "-o", "m.safetensors").err
    cli("export", "m.safetensors", "--threshold=0.2", "-o", "n.safetensors")
    assert hpsearch.load("n.safetensors").threshold == 0.2
    pd.read_csv("a.csv").replace("old", "O").to_csv("b.csv", index=False)
    assert "lacks: 'O'; write them as" in cli("evaluate", "m-2", "b.csv", status=2).err
