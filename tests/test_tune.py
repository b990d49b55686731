"""A function written for Optuna, as an objective."""

import math
import os
import re
import threading
from pathlib import Path

import numpy as np
import optuna
import pytest

import hpsearch
from hpsearch import InputError
from hpsearch.search.history import History
from tests.support import ROOT, assert_optuna_agrees, essence


def tune(objective, **options):
    return hpsearch.tune(objective, **{"sampler": "random", "trials": 12} | options)


def bowl(trial):
    return trial.suggest_float("x", -1, 1) ** 2


def column(result, name):
    return [trial.params[name] for trial in result.trials if name in trial.params]


def test_every_form_of_suggest_keeps_to_what_it_asks_for(storage):
    got = []

    def objective(trial):
        trial.suggest_float("plain", -2, 2)
        trial.suggest_float("log", 1e-8, 1, log=True)
        trial.suggest_float("tenths", 0, 0.35, step=0.1)
        trial.suggest_float("fine", 0, 1, step=1e-12)
        trial.suggest_float("fixed", 3, 3)
        trial.suggest_int("whole", 1, 3)
        trial.suggest_int("eights", 8, 30, step=8)
        trial.suggest_int("whole log", 1, 10**6, log=True)
        trial.suggest_int("seed", 0, 2**64)
        trial.suggest_uniform("old", 5, 6)
        trial.suggest_loguniform("old log", 1e-8, 1)
        trial.suggest_discrete_uniform("old step", 0, 1, 0.5)
        got.append((trial.params, trial.distributions))
        return trial.suggest_float("plain", -2, 2)

    result = tune(objective, trials=40)
    assert got == [(trial.params, trial.distributions) for trial in result.study.trials]
    assert [trial.value for trial in result.trials] == column(result, "plain")
    listed = {"tenths": {0, 0.1, 0.2, 0.3}, "fixed": {3}, "old step": {0, 0.5, 1}}
    listed |= {"whole": {1, 2, 3}, "eights": {8, 16, 24}}
    assert {name: set(column(result, name)) for name in listed} == listed
    assert {type(value) for value in column(result, "whole log")} == {int}
    for name, most in {"log": 0.01, "old log": 0.01, "whole log": 10**5}.items():
        assert np.median(column(result, name)) < most
    assert all(5 <= value <= 6 for value in column(result, "old"))
    assert_optuna_agrees(storage, "objective-random")


@pytest.mark.parametrize("sampler", ["random", "tpe"])
def test_branches_and_ranges_may_depend_on_other_params(sampler):
    def objective(trial):
        if trial.suggest_categorical("optimizer", ["adam", "sgd"]) == "adam":
            return trial.suggest_float("lr", 1e-5, 1e-3, log=True)
        most = trial.suggest_float("momentum", 0.5, 1)
        return trial.suggest_float("lr", 0.1, most, log=True)

    result = tune(objective, sampler=sampler, trials=30)
    assert set(column(result, "optimizer")) == {"adam", "sgd"}
    for params in (trial.params for trial in result.trials):
        assert ("momentum" in params) == (params["optimizer"] == "sgd")
        low, high = (0.1, params["momentum"]) if "momentum" in params else (1e-5, 1e-3)
        assert low < params["lr"] < high  # never piled on an end
    assert_optuna_agrees("sqlite:///hpsearch.db", f"objective-{sampler}")


def test_a_name_that_is_asked_for_in_several_ways_still_gets_a_page(cli):
    def objective(trial):
        low = trial.suggest_int("low", 1, 5)
        trial.suggest_float("steps", low / 7, 2, step=0.25)
        whole = trial.suggest_int("n", low, 12, step=3)
        return whole + (trial.suggest_int if trial.number % 2 else trial.suggest_float)("x", 0, 3)

    assert len(tune(objective, trials=20).best) == 20
    cli("report")


def test_a_choice_may_be_any_object():
    choices, got = [None, (64, 32), math.sqrt, lambda: 1, lambda: 2, np.int64(3), 3.0, "None"], []

    def objective(trial):
        got.append(trial.suggest_categorical("choice", choices))
        return 0

    result = tune(objective, trials=40)
    assert set(map(id, got)) == set(map(id, choices))
    labels = column(result, "choice")
    assert len(set(labels)) == len(set(zip(labels, map(id, got), strict=True))) == len(choices)
    assert {None, "(64, 32)", "sqrt", 3, "None"} < set(labels)


@pytest.mark.parametrize("sampler", ["grid", "random", "tpe", "gp"])
def test_every_sampler_runs_and_a_resumed_study_equals_an_uninterrupted_one(sampler):
    options = {"sampler": sampler, "space": {"x": np.linspace(-1, 1, 30).tolist()}}
    whole = tune(bowl, storage="whole.db", **options)
    assert len(set(column(whole, "x"))) == 12
    first = tune(bowl, **options, trials=7)
    resumed = tune(bowl, **options)
    assert resumed.trials[:7] == first.trials
    assert essence(resumed.trials) == essence(whole.trials)


def test_with_one_job_the_sampler_sees_every_earlier_result():
    history = History(tune(bowl, sampler="tpe", trials=1).summary.study.spec)
    assert all(history.visible(number) == number for number in range(1000))


@pytest.mark.parametrize(("direction", "sign"), [("minimize", 1), ("maximize", -1)])
def test_trials_that_fall_behind_are_pruned_in_either_direction(direction, sign):
    def objective(trial):
        assert trial.study.direction.name == direction.upper()  # as Optuna's callbacks read it
        x = trial.suggest_float("x", 0, 1)
        for step in range(0, 100, 10):
            trial.report(sign * (x + 1 / (1 + step)), step)
            if trial.should_prune():
                raise optuna.TrialPruned
        return sign * x

    result = tune(objective, direction=direction, trials=30)
    assert result.best[0].params["x"] == min(column(result, "x"))
    pruned = result.study.get_trials(states=[optuna.trial.TrialState.PRUNED])
    assert pruned
    assert all(trial.value == trial.intermediate_values[trial.last_step] for trial in pruned)
    assert result.study.best_trial.number == result.best[0].number
    assert list(result.study.best_trial.intermediate_values) == list(range(0, 100, 10))
    assert len(tune(objective, direction=direction, pruner="none", trials=30).best) == 30


def test_user_attributes_and_long_curves_are_read_back(cli, storage):
    def objective(trial):
        trial.set_user_attr("scores", {"folds": np.arange(2), "odd": math.nan})
        for step in [2**40, *range(2500)]:
            trial.report(step, step)
        return len(trial.user_attrs)

    theirs, told = tune(objective, trials=1).study.trials[0], {"folds": [0, 1], "odd": None}
    assert theirs.user_attrs == cli("best", "--json").json["best"][0]["user_attrs"]
    assert (theirs.user_attrs, theirs.value, theirs.last_step) == ({"scores": told}, 1, 2499)


def test_param_replaces_what_the_function_asks_for():
    def objective(trial):
        assert trial.suggest_categorical("norm", [None, "1"]) in (None, "1")
        assert trial.suggest_categorical("act", ["relu"]) == "gelu"
        return trial.suggest_float("x", 50, 60) + trial.suggest_int("n", 50, 60)

    given = ["x=0..1", "n=1.2..3.8", "act=gelu", "norm=None,1", "typo=1,2"]
    result = tune(objective, param=given)
    assert [t.value for t in result.trials] == [
        t.params["x"] + t.params["n"] for t in result.trials
    ]
    assert all(0 < x < 1 for x in column(result, "x"))
    assert set(column(result, "n")) == {2, 3}
    assert "No trial used typo" in repr(result)


def test_a_value_is_never_stored_as_one_thing_and_tried_as_another():
    result = tune(lambda trial: trial.suggest_int("n", 1, 9), sampler="grid", param="n=1.5,2")
    assert {trial.params["n"]: trial.error for trial in result.trials} == {
        1.5: "ValueError: n is a whole number, but --param gives it 1.5",
        2: None,
    }


def test_a_space_given_up_front_is_in_the_trials_params():
    space = {"a": [1, 2], "b": ["1.10", None]}
    result = tune(lambda trial: trial.params["a"], space=space, sampler="grid")
    assert {(t.value, t.params["b"]) for t in result.trials} == {
        (a, b) for a in space["a"] for b in space["b"]
    }


def test_several_objectives_give_the_pareto_front_that_optuna_finds(cli, storage):
    def objective(trial):
        x, y = trial.suggest_float("x", 0, 1), trial.suggest_float("y", 0, 1)
        return x, x - y

    result = tune(objective, direction=["minimize", "maximize"], sampler="tpe", trials=30)
    front = {trial.number: trial.values for trial in result.study.best_trials}
    assert 1 < len(front) < 30
    assert {trial.number: list(trial.values) for trial in result.best} == front
    best = cli("best", "--json", "--top=1").json["best"]
    assert {trial["number"]: trial["values"] for trial in best} == front
    assert f"The Pareto front has {len(front)} trials" in cli("best").out
    assert cli("trials", "--csv").out.startswith("number,state,value_1,value_2,seconds,x,y")


def test_an_interrupted_trial_is_retried_with_its_params_seed_and_folder():
    def objective(trial):
        facts, checkpoint = f"{bowl(trial)} {trial.seed}", trial.folder / "checkpoint"
        if trial.number == 2 and not checkpoint.exists():
            checkpoint.write_text(facts)
            raise KeyboardInterrupt
        trial.set_user_attr("resumed", checkpoint.exists() and checkpoint.read_text() == facts)
        return trial.seed

    with pytest.raises(KeyboardInterrupt):
        tune(objective)
    trials = tune(objective).trials
    assert [trial.number for trial in trials if trial.user_attrs["resumed"]] == [2]
    assert len({trial.value for trial in trials}) == 12
    with pytest.raises(KeyboardInterrupt):  # another study finds no stale checkpoint
        tune(objective, seed=1)


def test_from_tries_another_studys_best_first():
    best = [trial.params["x"] for trial in tune(bowl, study="first").best[:3]]

    def wider(trial):
        return trial.suggest_float("x", -9, 9) + trial.suggest_int("new", 0, 5)

    assert column(tune(wider, from_="first", seed=1), "x")[:3] == best
    narrow = tune(lambda trial: trial.suggest_float("x", 5, 6), from_="first")
    assert column(narrow, "x")[0] == 5


def test_more_jobs_than_a_study_began_with_are_not_ignored_in_silence(caplog):
    tune(["echo", "value={x}"], param="x=0.0..1.0", trials=1)
    tune(["echo", "value={x}"], param="x=0.0..1.0", trials=2, jobs=4)
    assert "runs only 1 at a time" in caplog.text


def test_a_function_given_in_python_goes_to_workers_when_jobs_asks():
    def objective(trial):
        trial.set_user_attr("process", os.getpid())
        return trial.suggest_float("x", 0, 1)

    here, there = (
        tune(objective, jobs=n, window=2, trials=2, storage=f"{n}.db").trials for n in (1, 2)
    )
    assert essence(here) == essence(there)
    assert [t.user_attrs["process"] == os.getpid() for t in here + there] == [1, 1, 0, 0]
    lock = threading.Lock()
    with pytest.raises(InputError, match="cannot be sent to another process"):
        tune(lambda trial: lock.locked(), jobs=2)


def test_the_example_runs(cli):
    ran = cli(
        "tune", ROOT / "studies/digits-objective.toml", "--sampler=random", "--trials=2", "--json"
    )
    assert ran.json["best"][0]["value"] > 0.8


@pytest.mark.parametrize(
    ("objective", "options", "said"),
    [
        ("train.py", {}, "give train.py:objective"),
        ("gone.py:objective", {}, "there is no file"),
        ("broken.py:objective", {}, "ZeroDivisionError"),
        (bowl, {"direction": "maximise"}, "did you mean 'maximize'"),
        (bowl, {"direction": "minimize,minimize", "pruner": "asha"}, "needs one objective"),
        (bowl, {"sampler": "grid"}, "needs its space up front"),
        (bowl, {"param": "x=2..1"}, "try 1..2"),
        (bowl, {"param": "x=a..b"}, "number"),
        (bowl, {"folds": 3}, "is for networks"),
        (bowl, {"timeout": "soon"}, "timeout"),
        (["echo", "{x}"], {}, "needs its space up front"),
        (["echo", "{x}"], {"param": "y=1,2"}, "add {y}"),
        (["./gone", "{x}"], {"param": "x=1,2"}, "is not found"),
        (["echo value={x}"], {"param": "x=1,2"}, "as separate words"),
    ],
)
def test_bad_input_says_what_to_do_and_stores_nothing(objective, options, said):
    Path("broken.py").write_text("1 / 0")
    with pytest.raises(InputError, match=re.escape(said)):
        tune(objective, **options)
    assert not Path("hpsearch.db").exists()
