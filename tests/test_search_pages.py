"""What the report says of a search, and of several."""

import json
import math
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest

import hpsearch
from hpsearch import api
from hpsearch.core.trial import Record
from hpsearch.report import comparison, search_charts, trial_curves
from hpsearch.report.blocks import Chart, Table
from hpsearch.report.loading import load_curves
from hpsearch.report.page import render
from hpsearch.report.sections import sections
from tests.browsing import NASTY, cells, drawn, report
from tests.support import QUICK, ROOT

GRID = {"units": [4, 16], "depth": [1, 2], "optimizer": ["sgd", "adam"], "epochs": 30}


def titled(blocks, title):
    return next(block for block in blocks if getattr(block, "title", None) == title)


def mattered(summary):
    return list(search_charts.what_mattered(summary))


def trace(chart, name):
    return next(each for each in chart.figure["data"] if each["name"] == name)


def with_losses(summary, name, losses, noise=None):
    """The same study with other results, each of which took two seconds."""
    params = summary.trials[0].params
    trials = [
        Record(n, "complete", (x,), 1, params, 1, 2.0, None, None) for n, x in enumerate(losses)
    ]
    final = noise and replace(summary.final, verdict=summary.verdict | {"noise": noise})
    return replace(summary, study=replace(summary.study, name=name), trials=trials, final=final)


def bowl(trial):
    x, shape = trial.suggest_float("x", -5, 5), trial.suggest_categorical("shape", [NASTY, None])
    trial.suggest_float("idle", 0, 1)
    if x > 4:
        raise ValueError("too far")
    return -((x - 1) ** 2) - (shape is None)


def descent(trial):
    for step in range(0, 3000, 10):
        trial.report(trial.params["x"] + abs(step - 1230) / 1000, step)
        if trial.should_prune():
            raise hpsearch.TrialPruned
    return trial.params["x"]


@pytest.fixture(scope="module")
def storage(tmp_path_factory):
    return tmp_path_factory.mktemp("studies") / "hpsearch.db"


@pytest.fixture(scope="module")
def boston(storage):
    return hpsearch.run("boston", storage=storage, **QUICK).summary


@pytest.fixture(scope="module")
def grid(storage):
    options = {"sampler": "grid", "space": GRID, "folds": 1, "finalists": 0}
    return hpsearch.run("boston", storage=storage, **options).summary


@pytest.fixture(scope="module")
def function(storage):
    options = {"sampler": "random", "direction": "maximize", "trials": 60}
    return hpsearch.tune(bowl, storage=storage, **options).summary


def test_a_winner_is_named_only_on_more_than_noise(boston):
    def said(noise):
        slow = with_losses(boston, "slow", [900.0, 25.0, 16.0, 16.0], noise)
        quick = with_losses(boston, "quick", [16.0, 9.0], noise)
        (section,) = comparison.sections([slow, quick])
        return section.blocks

    soon = "To reach 4, quick took 1 trial (2 s) and slow took 3 trials (6 s)."
    verdict, table, *_ = said(noise=1.2)
    assert verdict.text == (
        f"quick did best, by more than noise: val RMSE 3 against 4 for slow. {soon}"
    )
    assert [row[:8] for row in table.rows[1:]] == [
        ["quick", "tpe", 2, 4, 3, pytest.approx(0.2), 1, 2],
        ["slow", "tpe", 4, 8, 4, pytest.approx(0.15), 3, 6],
    ]
    assert said(noise=6.0)[0].text == (
        f"quick and slow are within noise of each other: val RMSE 3 and 4. {soon}"
    )
    assert "the gap may be chance" in said(noise=None)[0].text


def test_two_early_bad_trials_do_not_flatten_the_comparison(boston):
    one = with_losses(boston, "one", [1e6, 1e4, 16.0, 12.25, 9.0, 10.0])
    other = with_losses(boston, "other", [25.0, 16.0, 20.0])
    chart = titled(comparison.sections([one, other])[0].blocks, "The best against trials")
    lines = [(line["x"], line["y"]) for line in chart.figure["data"]]
    assert lines == [([3, 4, 5, 6], [4, 3.5, 3, 3]), ([1, 2, 3], [5, 4, 4])]
    assert chart.figure["layout"]["xaxis"]["dtick"] == 1


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"seed": 1}, "rows, columns or splits"),
        ({"folds": 2}, "folds (2 against 5)"),
        ({"loss": "mae"}, "loss (mae against mse)"),
        ({"metric": "r2"}, "metric (r2 against none)"),
    ],
)
def test_studies_on_other_terms_are_not_ranked(boston, options, reason):
    odd = hpsearch.run("boston", study="odd", **QUICK | {"trials": 1, "finalists": 0} | options)
    ranked, apart = comparison.sections([odd.summary, boston, with_losses(boston, "twin", [99.0])])
    assert [row[0] for row in ranked.blocks[1].rows[1:]] == ["boston-tpe", "twin"]
    assert apart.blocks[0].text == (
        f"odd cannot be ranked against boston-tpe and twin: they differ in {reason}."
    )


def test_studies_of_several_objectives_are_compared_by_their_fronts():
    def both(trial):
        return trial.params["x"] ** 2, (trial.params["x"] - 2) ** 2

    options = {"sampler": "grid", "direction": "minimize,minimize"}
    near, far = (
        hpsearch.tune(both, space={"x": x}, study=name, **options).summary
        for name, x in (("near", [0, 1, 2]), ("far", [0.5, 3]))
    )
    verdict, table, _ = comparison.sections([far, near])[0].blocks
    assert (
        verdict.text
        == "Of the 4 trials that no trial of any study beats, far has 1 and near has 3."
    )
    assert [row[4:] for row in table.rows[1:]] == [[0.25, 1, 2, 1], [0, 0, 3, 3]]


def test_a_grid_prunes_nothing_unless_it_began_so(grid):
    assert (grid.study.spec.pruner, grid.counts["pruned"]) == ("none", 0)
    options = {"sampler": "grid", "space": {"x": list(range(12))}}
    assert hpsearch.tune(descent, **options).summary.counts["complete"] == 12
    hpsearch.tune(descent, study="old", pruner="asha", trials=6, **options)
    resumed = hpsearch.tune(descent, study="old", trials=12, **options).summary
    assert (resumed.study.spec.pruner, resumed.finished) == ("asha", 12)


def test_each_value_has_its_best_result_and_its_counts(grid):
    def row(name):
        trials = [trial for trial in grid.trials if trial.params["optimizer"] == name]
        best = min((trial for trial in trials if trial.values), key=lambda trial: trial.value)
        return [name, pytest.approx(math.sqrt(best.value)), best.number, 16]

    header, *rows = titled(mattered(grid), "The best by optimizer").rows
    assert header[:4] == ["optimizer", "best val RMSE", "in trial", "trials"]
    assert [each[:4] for each in rows] == [row("sgd"), row("adam")]


def test_a_pruned_value_never_passes_for_a_best(grid):
    def trial(number, state, loss, optimizer):
        params = grid.trials[0].params | {"optimizer": optimizer}
        return Record(number, state, (loss,), 1, params, 1, 1.0, None, None)

    results = ("pruned", 16.0, "sgd"), ("complete", 9.0, "adam"), ("pruned", 4.0, "adam")
    blocks = mattered(replace(grid, trials=[trial(n, *each) for n, each in enumerate(results)]))
    assert blocks[0].style == "warning"
    assert titled(blocks, "The best by optimizer").rows[1:] == [
        ["sgd", "pruned at 4", 0, 1, 1],
        ["adam", "3 (one pruned at 2)", 1, 2, 1],
    ]


def test_the_rate_is_drawn_as_it_was_searched_so_that_advice_agrees(grid):
    def loss(trial):
        return 1 / grid.space.point(trial.params)["lr_multiple"]

    trials = [trial._replace(state="complete", values=(loss(trial),)) for trial in grid.trials]
    summary = replace(grid, trials=trials)
    chart = titled(mattered(summary), "Results against lr")
    assert summary.edges["lr"] == "high"
    assert chart.caption.startswith("The best trials are at the high edge")
    assert chart.figure["layout"]["xaxis"]["ticktext"] == ["0.03", "0.3", "3", "30"]
    assert round(*trace(chart, "best")["x"]) == 3


def test_every_trial_of_a_function_is_a_named_mark_and_importance_finds_the_cause(function):
    blocks = mattered(function)
    chart, best = titled(blocks, "Results against x"), function.best[0]
    failed = [trial.params["x"] for trial in function.trials if trial.state == "failed"]
    assert failed and trace(chart, "failed")["x"] == failed
    marks = [text for each in chart.figure["data"][1:-1] for text in each["hovertext"]]
    assert sorted(int(text.split(":")[0].split()[1]) for text in marks) == list(range(60))
    assert trace(chart, "best")["y"] == [best.value]
    assert f"x {best.params['x']:.4g}" in trace(chart, "best")["hovertext"][0]
    assert "<img" not in json.dumps([b.figure for b in blocks if isinstance(b, Chart)])
    assert [row[0] for row in titled(blocks, "The best by shape").rows[1:]] == [NASTY, "None"]
    bars = titled(blocks, "Hyperparameter importance").figure["data"][0]
    shares = dict(zip(bars["hovertext"], bars["x"], strict=True))
    assert shares["x"] > 0.7 > 0.1 > shares["idle"]


def test_a_thinned_curve_keeps_its_own_steps_and_its_best_point(monkeypatch):
    monkeypatch.setattr(trial_curves, "_MOST_POINTS", 7)
    summary = hpsearch.tune(descent, sampler="grid", space={"x": [1, 2]}).summary
    (line,) = titled(mattered(summary), "The curve of any trial").choices["trial 1: value 2"]
    assert line["x"] == [0, 600, 1200, 1230, 1800, 2400, 2990]
    assert line["y"] == [3.23, 2.63, 2.03, 2, 2.57, 3.17, 3.76]


def test_thousands_of_trials_make_few_marks_and_keep_the_best(grid):
    many = [grid.best[n % 20]._replace(number=n, values=(5000.0 - n,)) for n in range(4999)]
    chart = titled(mattered(replace(grid, trials=many)), "Results against units")
    assert sum(len(each["x"]) for each in chart.figure["data"]) < 800
    assert trace(chart, "best")["y"] == [math.sqrt(2)]
    assert "of 4,999 trials are drawn" in chart.caption


def test_one_trial_gives_no_advice_and_no_chart_of_progress(grid):
    alone = replace(grid, trials=[max(grid.best, key=lambda trial: trial.params["lr"])])
    assert alone.remarks() == []
    assert not list(search_charts.progress([alone]))
    assert [block.title for block in mattered(alone)] == ["The curve of any trial"]


def test_a_study_that_only_diverged_shows_what_it_tried(cli):
    cli("run", "boston", "--param=lr=1000", "--param=optimizer=sgd", "--trials=2", status=1)
    summary = api.summary_of(None, None)
    (table,) = (block for block in mattered(summary) if isinstance(block, Table))
    assert [row[:2] for row in table.rows[1:]] == [[0, "diverged"], [1, "diverged"]]
    assert "the lowest lr was 1000" in summary.remarks()[0]
    assert "No trial of boston-tpe and boston-tpe is complete." in render([summary, summary])


def test_format_1_studies_have_curves_and_a_page_needs_no_heavy_library():
    shutil.copy(ROOT / "tests" / "stored" / "format-1-many.sqlite", "hpsearch.db")
    chart = titled(mattered(api.summary_of("format-1-tpe", None)), "The curve of any trial")
    assert min(chart.choices["trial 2: val cross-entropy 0.5115"][0]["y"]) == 0.51153
    code = (
        "import sys; from hpsearch.cli import execute;"
        "assert execute(['report', 'format-1-tpe', 'timed']) == 0;"
        "print({'optuna', 'sklearn', 'scipy', 'numba', 'torch'} & sys.modules.keys())"
    )
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert printed == "set()\n"


def test_the_reader_picks_a_map_and_a_curve(cli, browser, storage, boston, grid):
    def pick(title, label):
        page.get_by_label(title).select_option(label=label)
        return drawn(page, title)[-1]

    trial = next(t for t in grid.best if (t.params["optimizer"], t.params["depth"]) == ("adam", 2))
    rmse = f"{math.sqrt(trial.value):.4g}"
    with report(cli, browser, "boston-grid", "boston-tpe", "--storage", storage) as page:
        assert page.locator("h2").first.inner_text() == "Which study?"
        assert [row[:3] for row in cells(page, "Which study?")[1:]] == [
            ["boston-grid", "grid", "32"],
            ["boston-tpe", "tpe", "6"],
        ]
        sheet = pick("Units by learning rate", "optimizer adam, depth 2")
        curve = pick("The curve of any trial", f"trial {trial.number}: val RMSE {rmse}")
    hovers = [text for row in sheet["hovertext"] for text in row]
    assert len(hovers) == 8 and all("adam" in text and "depth 2" in text for text in hovers)
    row = [3e-5, 3e-4, 3e-3, 3e-2].index(trial.params["lr"])
    assert sheet["text"][row][[4, 16].index(trial.params["units"])] == rmse
    assert curve["y"] == pytest.approx(load_curves(grid)[trial.number] ** 0.5, rel=1e-4)


def test_the_command_on_a_page_repeats_its_study(cli):
    cli("run", ROOT / "studies" / "boston-grid.toml", "--param=epochs=10")
    blocks = [block for section in sections(api.summary_of(None, None)) for block in section.blocks]
    assert titled(blocks, "Units by learning rate").choices is None
    command = titled(blocks, "To repeat the study").text
    ran = cli(*command.split()[1:], "--json", "--study=boston-grid")
    assert ran.json["trials"]["complete"] == 20
