"""The Python API, as a notebook uses it."""

import inspect
import io
import shutil
import sys
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import numpy as np
import optuna
import pytest
from scipy import stats

import hpsearch
from hpsearch import InputError, SearchError
from hpsearch.report import meter
from scripts import make_keywords
from tests.support import customers, table_for

TINY = {
    "space": {"base": "core", "units": "4..8", "epochs": 5},
    "trials": 3,
    "folds": 1,
    "finalists": 1,
}
UNTESTED = TINY | {"finalists": 0}


def bowl(trial):
    return trial.suggest_float("x", -1, 1) ** 2


def echo(trial):
    return trial.params["x"]


@pytest.fixture
def sales():
    table_for("regression").to_csv("sales.csv", index=False)
    return hpsearch.run("sales.csv", target="value", **TINY)


def test_dir_shows_the_api_and_a_star_import_leaves_open_alone():
    assert {"run", "tune", "submit", "work", "studies", "open", "stop", "delete"} < {*dir(hpsearch)}
    assert all(getattr(hpsearch, name).__doc__ for name in dir(hpsearch))
    assert "open" not in hpsearch.__all__


def test_keywords_have_types_and_help_and_editors_get_the_current_ones():
    run, tune = (inspect.signature(f).parameters for f in (hpsearch.run, hpsearch.tune))
    assert run["trials"].annotation == int | None
    assert {"from_", "target"} < run.keys() and "direction" not in run
    assert {"space", "direction"} < tune.keys() and "target" not in tune
    assert "holdout: The share of rows held back" in hpsearch.submit.__doc__
    assert make_keywords.PATH.read_text() == make_keywords.source(), "run scripts/make_keywords.py"
    with pytest.raises(InputError, match="did you mean 'trials'"):
        hpsearch.run("iris", n_trials=3)


def test_open_gives_what_run_gave_and_the_list_is_the_commands(cli, sales):
    opened = hpsearch.open("sales-tpe")
    assert (repr(opened), opened.to_json()) == (repr(sales), sales.to_json())
    assert opened.model.predict("sales.csv").tolist() == sales.model.predict("sales.csv").tolist()
    (line,) = listing = hpsearch.studies()
    assert (listing, f"{listing}\n") == (cli("list", "--json").json, cli("list").out)
    assert (line["target"], line["test_score"]["value"]) == (
        ["value"],
        pytest.approx(sales.test["loss"] ** 0.5),
    )
    ended = sales.study.trials[-1].datetime_complete.astimezone(UTC)
    assert datetime.fromisoformat(line["date"]).date() == ended.date()


def test_a_result_exports_what_the_command_does_and_never_over_its_data(cli, sales):
    for suffix in (".safetensors", ".toml"):
        sales.export(f"a{suffix}")
        cli("export", "-o", f"b{suffix}")
    assert Path("a.toml").read_text() == Path("b.toml").read_text()
    a, b = (hpsearch.load(f"{name}.safetensors").predict("sales.csv").tolist() for name in "ab")
    assert a == b
    with pytest.raises(InputError, match="raw is for a"):
        sales.export("a.pt2", raw=True)
    for write, name in ((sales.export, "link.toml"), (sales.report, "link.html")):
        Path(name).symlink_to("sales.csv")
        with pytest.raises(InputError, match="would replace a study's own data"):
            write(name)
    sales.report("page.html", hpsearch.tune(bowl, trials=2).name)
    assert ">bowl-auto</td>" in Path("page.html").read_text()


def test_a_frames_trial_is_exported_alone_and_evaluated_against_the_model():
    table, later = table_for("regression"), table_for("regression", seed=1)
    result = hpsearch.run(table, target="value", **TINY)
    result.export("one.safetensors", trial=result.best[0].number)
    alone = hpsearch.load("one.safetensors")
    assert len(alone.members) == 1
    scores = hpsearch.evaluate(result, later, against="one.safetensors")
    for model, score in ((result.model, scores), (alone, scores["against"])):
        errors = model.predict(later) - later["value"]
        assert score["loss"] == pytest.approx(np.mean(errors**2), rel=1e-5)
    with pytest.raises(InputError, match="a table in memory"):
        hpsearch.open().export("one.safetensors", trial=result.best[0].number)
    with pytest.raises(InputError, match="metric does not apply to evaluate"):
        hpsearch.evaluate(result.name, later, metric="mae")


def test_a_frame_has_a_column_for_each_hyperparameter(monkeypatch):
    result = hpsearch.tune(bowl, trials=4)
    frame = result.to_frame()
    assert list(frame) == ["number", "state", "value", "seconds", "x"]
    assert (frame["x"] ** 2).tolist() == pytest.approx([trial.value for trial in result.trials])
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(InputError, match="'pandas' extra"):
        result.to_frame()


def test_a_notebook_shows_users_words_as_text_and_gets_plotly_figures():
    table = table_for("binary").rename(columns={"churn": "<b>churn"})
    result = hpsearch.run(table, target="<b>churn", **TINY)
    for page in (result._repr_html_(), hpsearch.studies()._repr_html_()):
        assert "&lt;b&gt;churn" in page and "<b>" not in page and "<table>" in page
    assert len(result.plots) > 3
    assert all(figure.data and figure.layout.title.text for figure in result.plots.values())


@pytest.mark.parametrize(
    ("is_terminal", "delay", "progress", "is_shown"),
    [
        (True, 0, True, True),
        (True, 0, False, False),
        (True, 999, True, False),
        (False, 0, True, False),
    ],
)
def test_only_a_long_run_on_a_terminal_shows_progress(
    monkeypatch, is_terminal, delay, progress, is_shown
):
    screen = io.StringIO()
    screen.isatty = lambda: is_terminal
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.setattr(meter, "_SHORT_SECONDS", delay)
    hpsearch.tune(bowl, trials=2, progress=progress)
    assert "0/2" in screen.getvalue() if is_shown else not screen.getvalue()


def test_the_queue_is_worked_through_past_a_failure_which_is_then_raised():
    table_for("regression").to_csv("gone.csv", index=False)
    names = [hpsearch.submit("gone.csv", target="value", **UNTESTED)]
    names += [hpsearch.submit("iris", seed=seed, **UNTESTED) for seed in (0, 1)]
    assert names == ["gone-tpe", "iris-tpe", "iris-tpe-2"]
    assert hpsearch.stop("iris-tpe-2")
    Path("gone.csv").unlink()
    with pytest.raises(SearchError, match=r"gone-tpe: .*cannot be read"):
        hpsearch.work()
    assert [line["state"] for line in hpsearch.studies()] == ["failed", "done", "stopped"]
    assert not hpsearch.stop("iris-tpe")
    hpsearch.delete("gone-tpe")
    hpsearch.submit("iris", seed=1, **UNTESTED)
    assert [(result.name, len(result.trials)) for result in hpsearch.work()] == [("iris-tpe-2", 3)]


def test_a_setting_that_would_do_nothing_is_refused():
    for call in (partial(hpsearch.tune, bowl), partial(hpsearch.submit, "iris")):
        with pytest.raises(InputError, match="device does not apply"):
            call(device="cuda")
    with pytest.raises(InputError, match="seed does not apply"):
        hpsearch.work(seed=1)


def test_submit_refuses_what_no_worker_could_reach():
    with pytest.raises(InputError, match="a worker cannot reach"):
        hpsearch.submit(table_for("binary"), target="churn")
    with pytest.raises(InputError, match="a worker cannot reach"):
        hpsearch.submit(bowl)
    assert not Path("hpsearch.db").exists()


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ((1e-4, 1e-1), r'write "0.0001..0.1" or \[0.0001, 0.1\]'),
        ((1e-4, 1e-1, "log-uniform"), "could be a range or a list"),
        ("(0.001, 0.1)", "would be split at its commas"),
        (stats.loguniform(1e-4, 1e-1), "takes no distribution"),
        (optuna.distributions.FloatDistribution(1e-4, 1e-1), "takes no distribution"),
    ],
)
def test_a_dimension_that_could_be_misread_is_refused(given, message):
    for call, subject in ((hpsearch.run, "iris"), (hpsearch.tune, bowl)):
        with pytest.raises(InputError, match=f"lr: .*{message}"):
            call(subject, space={"lr": given})


@pytest.mark.parametrize("given", [{3, 1, 2}, np.arange(1, 4), (1, 2, 3), range(1, 4)])
def test_any_collection_of_values_is_a_list(given):
    result = hpsearch.tune(echo, space={"x": given}, sampler="grid")
    assert [repr(trial.params["x"]) for trial in result.best] == ["1", "2", "3"]


def test_a_trial_that_optuna_would_add_is_never_silently_ignored(storage):
    study = hpsearch.tune(bowl, trials=2).study
    for add in (study.ask, lambda: study.enqueue_trial({"x": 0}), lambda: study.optimize(bowl, 1)):
        with pytest.raises(InputError, match="only hpsearch adds trials"):
            add()
    theirs = optuna.load_study(study_name="bowl-auto", storage=study._storage)
    theirs.enqueue_trial({"x": 0})
    with pytest.raises(InputError, match="has removed 1 from bowl-auto"):
        hpsearch.tune(bowl, trials=3)
    study = hpsearch.tune(bowl, trials=3).study
    assert [(t.number, t.state.name) for t in study.trials] == [(n, "COMPLETE") for n in range(3)]
    optuna.load_study(study_name="bowl-auto", storage=study._storage).optimize(bowl, 1)
    with pytest.raises(InputError, match="trials that Optuna added, so it cannot go on"):
        hpsearch.tune(bowl, trials=5)
    assert [(line["state"], line["budget"]) for line in hpsearch.studies()] == [("done", 3)]


def test_a_frames_study_is_named_for_its_target_and_also_answers_to_table():
    table = customers()[["age", "spend", "churn", "value"]].rename(columns={"churn": "Has Left?"})
    names = [
        hpsearch.run(table, target=t, **UNTESTED).name for t in ("Has Left?", "value", "Has Left?")
    ]
    assert names == ["has-left-tpe", "value-tpe", "has-left-tpe"]
    assert [hpsearch.open(name).name for name in ("table-tpe", "table-tpe-2")] == names[:2]
    with pytest.raises(InputError, match="unknown study 'table-tpe'"):
        hpsearch.delete("table-tpe")


def test_a_named_study_file_runs_again_on_next_months_data(caplog):
    table_for("regression").to_csv("sales.csv", index=False)
    first = hpsearch.run("sales.csv", target="value", study="monthly", **UNTESTED)
    first.export("job.toml")
    shutil.copy("job.toml", "first.toml")
    assert hpsearch.run("job.toml").name == "monthly"
    for month in (2, 3):
        table_for("regression", 250, seed=month).to_csv("sales.csv", index=False)
        with pytest.raises(InputError, match="choose another --study"):
            hpsearch.run("job.toml", seed=1)
        for _ in range(2):
            result = hpsearch.run("job.toml")
            assert result.name == f"monthly-{month}"
        assert caplog.text.count(f"It is kept, and monthly-{month} is a new study.") == 1
        result.export("job.toml")
    assert hpsearch.run("first.toml").name == "monthly-3"
    assert hpsearch.open("monthly").trials == first.trials
    assert "superseded by monthly-3" in repr(hpsearch.open("monthly"))


def test_a_result_never_gives_the_study_that_took_its_name():
    first = hpsearch.tune(lambda trial: 1.0, trials=1, study="a")
    hpsearch.delete("a")
    hpsearch.tune(lambda trial: 2.0, trials=1, study="a")
    with pytest.raises(hpsearch.StorageError, match="deleted"):
        first.study  # noqa: B018
