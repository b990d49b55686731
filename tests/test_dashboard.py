"""The dashboard, in a real browser. Loading its script is slow, so a test loads it once."""

import json
import re
import socket
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import optuna
import pytest
from playwright.sync_api import expect

import hpsearch
from hpsearch.store import dashboard_script
from tests.browsing import NASTY, visiting
from tests.support import QUICK_FLAGS

SOON = {"timeout": 60_000}
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:optuna.importance")


def test_the_dashboard_follows_a_study_to_its_verdict_and_draws_true_values(cli, spawn, browser):
    flags = ("boston", *QUICK_FLAGS, "--study", f"a {NASTY}")
    cli("submit", *flags)
    dashboard = spawn("dashboard", "--port=0")
    pruned = _pruned_study()
    origin = re.search(r"http://127\.0\.0\.1:\d+", dashboard.stdout.readline())[0]
    with visiting(browser, f"{origin}/dashboard", origin) as page:
        page.clock.install()
        _open(page, 1)
        expect(page.get_by_text("hpsearch id")).to_be_visible(**SOON)
        verdict = cli("run", *flags, "--json").json["verdict"]
        front = _study_of_two_goals()  # a new study also ends the server's two seconds of caching
        page.clock.fast_forward(10_000)  # to the next poll
        for text in (verdict, "validation mse", "Loss or reported value"):
            expect(page.get_by_text(text).first).to_be_visible(**SOON)
        expect(page.locator("#plot-history .point")).to_have_count(6, **SOON)
        page.click("a[href$='/note']")
        expect(page.get_by_text("On 173 test rows")).to_contain_text(NASTY, **SOON)

        _open(page, 2)
        page.click("a[href$='/analytics']")
        assert _contour(page) == {(0, 1): 15, (0, 2): 24, (1, 1): 16, (2, 2): 26}
        ranks = _traces(page, "#graph-rank")[1]
        complete = [t.params for t in pruned.trials if t.state.name == "COMPLETE"]
        assert (ranks["x"], ranks["y"]) == tuple([p[name] for p in complete] for name in "xy")

        _open(page, 3)
        expect(page.get_by_text("Pareto Front", exact=True)).to_be_visible(**SOON)
        expect(page.get_by_text("Objective Values")).to_have_count(len(front.best))

        _replace_the_newest(page, front.name, 3)
    with pytest.raises(HTTPError, match="403"):
        urlopen(Request(f"{origin}/api/studies", headers={"Host": "other.example"}))


@pytest.mark.parametrize("storage", ["postgresql"], indirect=True)
def test_a_study_made_after_a_delete_shows_its_own_trials_on_postgresql(storage, browser):
    name, origin = _constant(1).name, hpsearch.dashboard(port=0)
    with visiting(browser, f"{origin}dashboard/studies/1", origin) as page:
        assert _history(page) == [1, 1, 1]
        _replace_the_newest(page, name, 1)


def test_the_dashboard_forgets_a_replaced_database_and_a_value_that_was_typed_in():
    def values():
        with urlopen(f"{origin}api/studies/1") as response:
            return [trial.get("values") for trial in json.load(response)["trials"]]

    def objective(trial):
        storage = optuna.storages.RDBStorage("sqlite:///hpsearch.db")
        storage.set_trial_state_values(1, optuna.trial.TrialState.COMPLETE, [99])
        seen.append(values())
        return 2 + 0 * trial.suggest_float("x", 0, 1)

    _constant(1)
    origin, seen = hpsearch.dashboard(port=0), []
    assert values() == [[1]] * 3
    Path("hpsearch.db").unlink()
    hpsearch.tune(objective, sampler="random", trials=1)
    assert (seen, values()) == ([[[99]]], [[2]])


def test_a_script_that_cannot_be_mended_is_told_to_draw_on_the_server():
    assert dashboard_script.mended("run()") == "localStorage.plotBackendRendering ??= true;\nrun()"


def test_the_page_draws_a_pareto_front(cli, browser):
    result = _study_of_two_goals()
    cli("report", "-o", "report.html")
    with visiting(browser, Path("report.html").resolve().as_uri()) as page:
        assert page.inner_text(".verdict") == f"The Pareto front has {len(result.best)} trials."
        assert page.locator("h3").all_inner_texts()[0] == "Value 2 against value 1"
        assert "Value 1 against shape" in page.locator("h3").all_inner_texts()
        assert "None" in page.inner_text("table")
        front = page.locator(".plot").first.locator(".scatterlayer .trace").last
        expect(front.locator(".point")).to_have_count(len(result.best), timeout=60_000)


def test_a_busy_port_is_a_clear_error(cli):
    cli("submit", "iris")
    with socket.create_server(("127.0.0.1", 0)) as busy:
        assert "is in use" in cli("dashboard", "--port", busy.getsockname()[1], status=1).err


def _constant(value):
    def objective(trial):
        return value + 0 * trial.suggest_float("x", 0, 1)

    return hpsearch.tune(objective, sampler="random", trials=3, study="constant")


def _pruned_study():
    """The first trial is pruned, some have an x of 0, and a worse one repeats a point."""
    points = [(2, 1), (0, 2), (1, 1), (0, 1), (2, 2), (0, 1)]
    values = [None, 24, 16, 15, 26, 90]

    def objective(trial):
        x, y = points[trial.number]
        trial.suggest_int("x", x, x), trial.suggest_int("y", y, y)
        if values[trial.number] is None:
            raise optuna.TrialPruned
        return values[trial.number]

    return hpsearch.tune(objective, sampler="random", trials=6, study="pruned").study


def _study_of_two_goals():
    def objective(trial):
        x, shape = trial.suggest_float("x", 0, 1), trial.suggest_categorical("shape", [None, NASTY])
        return x, x - (shape is None)

    return hpsearch.tune(objective, direction="minimize,maximize", sampler="random", trials=12)


def _replace_the_newest(page, name, study_id):
    """Delete it, run another, and see that one's trials with no reload."""
    page.click("a[href='/dashboard/']")
    hpsearch.delete(name)
    _constant(7)
    _open(page, study_id + 1)
    assert _history(page) == [7, 7, 7]


def _open(page, study_id):
    if "/studies/" in page.url:
        page.click("a[href='/dashboard/']")
    page.get_by_role("button", name="Reload").click(**SOON)
    page.click(f"a[href$='/studies/{study_id}']", **SOON)


def _traces(page, plot):
    expect(page.locator(f"{plot} .point").first).to_be_attached(**SOON)
    return page.locator(plot).evaluate("plot => plot.data")


def _history(page):
    marks = [trace for trace in _traces(page, "#plot-history") if trace["mode"] == "markers"]
    return [value for trace in marks for value in trace["y"]]


def _contour(page):
    """Its values by point."""
    grid = _traces(page, "#graph-contour")[0]
    return {
        (x, y): value
        for y, row in zip(grid["y"], grid["z"], strict=True)
        for x, value in zip(grid["x"], row, strict=True)
        if value is not None
    }
