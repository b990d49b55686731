"""What a study holds, and that nothing but its settings decides that."""

import re
import time
from functools import partial
from statistics import mean

import numpy as np
import pytest

import hpsearch
from hpsearch import api
from hpsearch.core.config import BASE_LR, Config
from hpsearch.core.network_spec import NetworkTrial
from hpsearch.core.request import parse_request
from hpsearch.core.steering import Steering, rungs
from hpsearch.core.trial import Goal, Result
from hpsearch.engine.network import Epochs
from hpsearch.model.file import to_bytes
from hpsearch.search.history import History
from hpsearch.search.pruning import Pruner
from hpsearch.search.samplers import Sampler
from hpsearch.tabular import drafting
from hpsearch.tabular.objective import Folds
from hpsearch.tabular.training import Training
from tests.support import ROOT, SMALL, essence
from tests.test_engines import problem_of


def search(source="iris", **options):
    return hpsearch.run(source, **{"finalists": 0, "space": SMALL} | options)


def distinct(trials):
    return len({repr(trial.params) for trial in trials})


@pytest.mark.parametrize("sampler", ["grid", "random", "tpe", "gp"])
@pytest.mark.parametrize("task", ["boston", "iris", "phishing"])
def test_every_sampler_runs_on_every_task(request, task, sampler):
    if task == "phishing":
        request.getfixturevalue("tables")
    result = search(task, sampler=sampler, trials=18)
    assert distinct(result.trials) == 18
    # A linear model's MSE on Boston is about 25.
    assert result.best[0].val_loss < {"boston": 16, "iris": 0.15, "phishing": 0.16}[task]
    assert result.study.best_trial.number == result.best[0].number


def test_the_default_run_on_boston_is_far_better_than_a_linear_model():
    result = hpsearch.run("boston")
    assert result.test["loss"] < 14 < 20 < result.baselines["linear"]


@pytest.mark.parametrize(
    ("trials", "options"),
    [
        (50, {"sampler": "grid"}),
        (50, {"sampler": "random"}),
        (70, {"sampler": "tpe"}),
        (19, {"sampler": "gp"}),
        (70, {"sampler": "tpe", "window": 32}),
        (90, {"sampler": "random", "window": 64}),
    ],
    ids=str,
)
def test_a_study_is_the_same_for_any_jobs_and_when_run_in_parts(monkeypatch, trials, options):
    whole = search(trials=trials, jobs=1, storage="whole.db", **options)
    advance = Folds.advance

    def straggling(self, part):
        """Later trials overtake the first of the last part, as far as they are allowed to."""
        if self._training.trial.number == 12 and not self._training.epochs_done:
            time.sleep(0.5)
        return advance(self, part)

    monkeypatch.setattr(Folds, "advance", straggling)
    for part, jobs in ((3, 8), (12, 2), (trials, 64)):
        pieces = search(trials=part, jobs=jobs, **options)
    assert essence(pieces.trials) == essence(whole.trials)
    assert essence(search(trials=3, seed=1, **options).trials) != essence(whole.trials[:3])


def test_a_study_begun_with_many_jobs_has_the_trials_and_the_model_of_one_job():
    one, many = (search(trials=40, finalists=3, jobs=n, storage=f"{n}.db") for n in (1, 64))
    assert essence(many.trials) == essence(one.trials)
    assert to_bytes(many.model) == to_bytes(one.model)
    assert (many.test, many.baselines) == (one.test, one.baselines)


def test_a_resumed_study_is_the_same_after_the_samplers_history_is_cut(monkeypatch):
    monkeypatch.setattr(drafting, "Steering", partial(Steering, tpe_history=12))
    whole = search(trials=60, storage="whole.db")
    search(trials=41)
    assert essence(search(trials=60).trials) == essence(whole.trials)


def test_the_budget_is_an_exact_total():
    first = search(trials=12).trials
    assert search(trials=12).trials == search(trials=5).trials == search().trials == first
    assert search(trials=13).trials[:12] == first


@pytest.mark.parametrize("sampler", ["grid", "random", "tpe"])
def test_each_point_of_a_small_space_is_trained_exactly_once(sampler):
    space = {
        "units": [4, 5, 6],
        "depth": "0..2",
        "lr": [0.01, 0.1],
        "optimizer": "sgd,adam",
        "epochs": 5,
    }
    trials = search(sampler=sampler, space=space, jobs=8).trials
    assert len(trials) == distinct(trials) == (1 + 3 + 3) * 2 * 2
    assert all(("units" in trial.params) == (trial.params["depth"] > 0) for trial in trials)


def test_a_grid_takes_evenly_spaced_points_from_a_range():
    space = {"units": 4, "depth": 1, "lr": "1e-4..1e-1", "optimizer": "adam", "epochs": 2}
    trials = search(sampler="grid", space=space).trials
    assert sorted(trial.params["lr"] for trial in trials) == [1e-4, 1e-3, 1e-2, 1e-1]


def test_the_default_learning_rate_suits_its_optimizer():
    trials = search(sampler="random", trials=60).trials
    multiples = [trial.params["lr"] / BASE_LR[trial.params["optimizer"]] for trial in trials]
    assert 0.03 <= min(multiples) < 0.1 < 10 < max(multiples) <= 30


def test_tpe_learns_from_diverged_trials_and_they_never_rank():
    space = {"units": 8, "depth": 2, "optimizer": "sgd", "lr": "1e-3..1e3", "epochs": 10}
    result = search("boston", space=space, trials=80)
    diverged = [trial.state == "diverged" for trial in result.trials]
    assert mean(diverged[:16]) >= 0.5 > 0.3 > mean(diverged[40:])
    assert all(trial.val_loss is None for trial in result.trials if trial.state == "diverged")
    assert {trial.state for trial in result.best} == {"complete"}


def test_if_every_trial_diverges_the_run_says_so_and_fails(cli):
    ran = cli(
        "run",
        "boston",
        "--param=lr=1e3..1e4",
        "--param=optimizer=sgd",
        "--trials=4",
        "--json",
        status=1,
    )
    assert "every one of its 4 trials diverged" in ran.err
    assert not ran.out
    assert cli("list", "--json").json[0]["state"] == "failed"
    assert [trial["val_loss"] for trial in cli("trials", "--json").json] == [None] * 4


def test_pruning_ends_most_trials_early_but_changes_none_that_it_spares():
    full, pruned = (search(sampler="random", trials=60, pruner=p).trials for p in ("none", "asha"))
    spared = [trial for trial in pruned if trial.state == "complete"]
    assert {trial.state for trial in full} == {"complete"}
    assert 9 <= len(spared) < 30
    assert essence(spared) == essence(full[trial.number] for trial in spared)
    assert (rungs(200), rungs(400)) == ((7, 21, 63), (15, 45, 135))


def trained_on(*curves, **trial):
    """The result when the folds' validation curves are these."""
    config = Config(epochs=len(curves[0]), batch_size=8)
    training = Training(
        problem_of("mse"),
        NetworkTrial(0, {}, (0,), config=config, folds=(0,) * len(curves), **trial),
        None,
    )
    while not training.state:
        span = slice(training.epochs_done, training.epochs_done + training.wanted)
        training.record([Epochs(np.array(curve[span], float), None) for curve in curves])
    result = training.result()
    return result.state, result.value, result.best_step, len(result.curve)


def test_the_score_is_the_lowest_point_of_the_mean_curve():
    assert trained_on([9, 1, 3, 9], [9, 9, 3, 1]) == ("complete", 3, 3, 4)


def test_patience_counts_from_the_best_epoch():
    assert trained_on([5, 6, 4, 4, 6, 1], patience=2) == ("complete", 4, 3, 5)


def test_a_trial_is_pruned_at_the_first_rung_that_it_misses():
    assert trained_on([5, 4, 6, 3, 2, 1], cutoffs={3: 4, 5: 1.5}) == ("pruned", 2, 5, 5)


def test_a_trial_behind_the_leaders_is_pruned_soon_after_it_stops_gaining():
    early, late = [3, 2, *[4] * 98], [*range(41, 1, -1), *[4] * 60]
    assert trained_on(early, patience=50, leading_loss=1) == ("pruned", 2, 2, 12)
    assert trained_on(late, patience=50, leading_loss=1) == ("pruned", 2, 40, 60)
    assert trained_on(early, patience=50, leading_loss=2) == ("complete", 2, 2, 52)
    assert trained_on(early, patience=0, leading_loss=1) == ("complete", 2, 2, 100)


def test_rungs_pass_two_thirds_and_then_a_third_of_the_trials_below_the_horizon():
    pruner = Pruner(Steering(rungs(200)), Goal("loss"))
    for number, loss in reversed(list(enumerate([4, 3, 9, 1, 2, 5, 8, 7, 6, 0.1]))):
        pruner.add(Result(number, "complete", (loss,), 1, np.full(51, loss), 0, 0.0))
    assert pruner.limits(9) == ({7: 6, 21: 3, 63: 3}, 5)
    assert pruner.limits(0) == ({}, np.inf)


def test_proposals_that_another_process_overtook_leave_no_trace():
    plan = api.plan_of(parse_request("iris", {}))
    overtaken = History(plan.spec)
    histories = History(plan.spec), overtaken
    samplers = [Sampler(history) for history in histories]
    for number in range(30):
        point = samplers[0].propose()
        for units in (5, 6):
            overtaken.add_point(point | {"units": units})
            samplers[1].propose()
        overtaken.forget_points_from(number)
        assert samplers[1].propose() == point
        for history in histories:
            history.add_point(point)
            history.add_result(Result(number, "complete", (point["units"],), 1, np.ones(9), 9, 0.0))


@pytest.mark.parametrize("curve", [[1, np.nan, 1], [1, np.inf, 1], [1e9, 1e8]])
def test_a_loss_that_blows_up_is_divergence(curve):
    assert trained_on(curve)[:3] == ("diverged", None, None)


def test_from_starts_with_another_studys_best_and_is_a_study_of_its_own():
    first = search(trials=12)
    second = search(trials=8, from_="iris-tpe", space=SMALL | {"units": "4..64"})
    assert second.summary.study.name == "iris-tpe-2"
    for earlier, again in zip(first.best[:5], second.trials, strict=False):
        assert again.params == earlier.params | {"lr": pytest.approx(earlier.params["lr"], 1e-5)}


def test_a_time_limit_ends_the_run_with_a_model():
    result = search(trials=10**6, time="0.3s", finalists=1)
    assert 1 <= len(result.trials) == result.summary.finished < 10**6
    assert result.test["rows"] == 24


def test_the_wide_space_searches_every_hyperparameter():
    result = hpsearch.run("iris", space="wide", param="units=4..8", trials=20, finalists=0)
    names = "activation init dropout l1 l2 lr_decay batch_size epochs"
    for name in names.split():
        assert len({trial.params[name] for trial in result.trials}) > 1


def test_best_values_at_the_edge_of_a_range_are_pointed_out():
    space = {"units": 8, "depth": 1, "optimizer": "adam", "lr": "1e-6..1e-3"}
    result = search(space=space, trials=30)
    assert result.to_json()["edges"] == {"lr": "high"}
    assert "edge of a range: lr (high)" in repr(result)


@pytest.mark.parametrize("engine", ["torch", "packed"])
def test_the_other_engines_make_the_same_study_and_model(engine):
    options = {
        "sampler": "random",
        "trials": 14,
        "folds": 2,
        "finalists": 2,
        "space": SMALL | {"activation": "tanh", "lr": "1e-3..3e-2"},
    }
    ours, theirs = search(**options), search(**options, engine=engine, storage="other.db")
    assert [t.state for t in theirs.trials] == [t.state for t in ours.trials]
    assert [t.val_loss for t in theirs.trials] == pytest.approx(
        [t.val_loss for t in ours.trials], 0.01
    )
    assert theirs.test["loss"] == pytest.approx(ours.test["loss"], 0.01)


def test_the_search_knows_nothing_of_networks():
    sources = "".join(path.read_text() for path in (ROOT / "hpsearch" / "search").rglob("*.py"))
    assert not re.findall(r"(?i)\b(?:network|table|epoch|fold)s?\b", sources)
