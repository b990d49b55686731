"""The samplers of the user's own objective learn in every kind of space, and repeatably."""

import math
from dataclasses import replace

import numpy as np
import optuna
import pytest

import hpsearch
from hpsearch.core.dimensions import Choice, Range
from hpsearch.core.space import Space
from hpsearch.core.steering import Steering
from hpsearch.core.trial import Goal, Result
from hpsearch.custom import experiment
from hpsearch.search.coordinates import Coordinates
from hpsearch.search.gp_sampler import GpSampler
from hpsearch.search.pruning import Pruner

every_sampler = pytest.mark.parametrize("sampler", ["auto", "gp", "tpe"])


def bowl(trial):
    x, y = trial.suggest_float("x", -1, 1), trial.suggest_float("y", 1e-4, 1, log=True)
    return (x - 0.3) ** 2 + (math.log10(y) + 3) ** 2 / 4


def branching(trial):
    if trial.suggest_categorical("kind", ["flat", "bowl", "steps"]) == "bowl":
        return bowl(trial)
    if trial.params["kind"] == "flat":
        return 3
    return 2 + trial.suggest_float("step", 0, 1, step=0.25)


def eventful(trial):
    """It branches, fails and prunes."""
    loss = branching(trial) + trial.suggest_int("n", 1, 9) / 10
    for step in range(4):
        trial.report(loss + 1 / (step + 1), step)
        if trial.should_prune():
            raise optuna.TrialPruned
    return math.nan if trial.params["n"] == 2 else loss


def essence(result):
    return [(t.state, t.values, t.params) for t in result.trials]


@pytest.mark.parametrize(("direction", "sign"), [("minimize", 1), ("maximize", -1)])
def test_the_default_needs_few_trials_whatever_the_sign_and_offset(direction, sign):
    result = hpsearch.tune(lambda t: sign * (bowl(t) - 1000), trials=30, direction=direction)
    assert sign * result.best[0].value + 1000 < 0.01


@every_sampler
def test_the_best_branch_is_searched(sampler):
    assert hpsearch.tune(branching, trials=50, sampler=sampler).best[0].value < 0.15  # elsewhere, 2


@every_sampler
def test_failures_are_kept_away_from(sampler):
    def objective(trial):
        loss = bowl(trial)
        return math.nan if trial.params["x"] < 0 else loss

    trials = hpsearch.tune(objective, trials=50, sampler=sampler).trials
    assert sum(trial.state == "failed" for trial in trials[20:]) < 10  # at random, 15


@every_sampler
def test_a_space_of_categories_is_searched_without_repeats(sampler):
    def objective(trial):
        return sum(trial.suggest_categorical(name, list("abcd")) != "c" for name in "wxyz")

    result = hpsearch.tune(objective, trials=60, sampler=sampler)
    assert result.best[0].value == 0
    assert len({repr(trial.params) for trial in result.trials}) == 60


@every_sampler
def test_several_objectives_are_searched_along_their_front(sampler):
    def objective(trial):
        x, y = trial.suggest_float("x", 0, 1), trial.suggest_float("y", 0, 1)
        return x + 3 * y, x - 3 * y

    front = hpsearch.tune(objective, trials=40, sampler=sampler, direction="minimize,maximize").best
    assert len(front) >= 5
    assert np.median([trial.params["y"] for trial in front]) < 0.15


@pytest.mark.parametrize("loss", [0, 1e308])
def test_losses_may_be_equal_or_vast(loss):
    assert hpsearch.tune(lambda t: loss * t.suggest_float("x", -1, 1), trials=14).best


@every_sampler
@pytest.mark.parametrize("window", [{}, {"window": 3}])
def test_a_study_in_parts_equals_one_run_whole(sampler, window, monkeypatch):
    short = replace(experiment._STEERING, gp_history=12, tpe_history=12, gp_trials=26)
    monkeypatch.setattr(experiment, "_STEERING", short)
    whole = hpsearch.tune(eventful, trials=34, sampler=sampler, storage="whole.db", **window)
    for trials in (5, 14, 19, 25, 29, 34):
        parts = hpsearch.tune(eventful, trials=trials, sampler=sampler, **window)
    assert essence(parts) == essence(whole)


def test_the_default_leaves_a_very_wide_space_to_tpe(monkeypatch):
    monkeypatch.delattr(GpSampler, "suggest")
    names = [f"name {n}" for n in range(60)]
    assert hpsearch.tune(lambda t: len(t.suggest_categorical("name", names)), trials=12).best


@pytest.mark.parametrize(
    "dimension",
    [Range(1, 50, True, True), Range(0.0, 1.0, step=0.1), Range(-2.0, 3.0), Choice(("a", None, 2))],
)
def test_a_candidate_is_scored_where_its_trial_will_run(dimension):
    coordinates = Coordinates(Space({"x": dimension}))
    snapped = coordinates.snapped(np.linspace(-0.1, 1.1, 200)[:, None])
    assert np.allclose([coordinates.positions(coordinates.point(row)) for row in snapped], snapped)


def test_a_dimension_that_a_branch_skips_tells_no_points_apart():
    coordinates = Coordinates(Space({"c": Range(0.0, 1.0), "kind": Choice(("svm", "tree"))}))
    seen = [{"kind": "svm", "c": 0.2}, {"kind": "tree"}]
    conditions = coordinates.conditions(np.array(list(map(coordinates.positions, seen))))
    points = [{"kind": kind, "c": c} for kind in ("svm", "tree") for c in (0.1, 0.9)]
    columns = coordinates.columns(np.array(list(map(coordinates.positions, points))), conditions)
    assert columns[:, 0].tolist() == [0.1, 0.9, 0.5, 0.5]


def test_a_rung_spares_trials_that_start_as_slowly_as_the_best_did():
    def cutoffs(spared):
        pruner = Pruner(Steering((1,), first_share=0.5, spared=spared), Goal("value"))
        for number, curve in enumerate([[1, 1], [2, 2], [3, 3], [9, 0]]):
            pruner.add(Result(number, "complete", (curve[-1],), None, np.array(curve), 0, 0.0))
        return pruner.limits(4)[0]

    assert (cutoffs(spared=0), cutoffs(spared=1)) == ({1: 2}, {1: 9})
