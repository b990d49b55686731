"""The report and the dashboard, in a real browser."""

import re
import shutil
import socket
from contextlib import contextmanager
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import pytest
from playwright.sync_api import expect, sync_playwright

import hpsearch
from tests.support import QUICK, QUICK_FLAGS, ROOT, TARGETS, needs, table_for

QUESTIONS = [
    "How good is the model?",
    "Which configuration?",
    "What mattered?",
    "Would more search help?",
    "Is it overfitting?",
    "Where is it wrong?",
]
NASTY = "</script><img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def browser():
    program = needs(shutil.which("chromium") or shutil.which("chromium-browser"), "Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@contextmanager
def visiting(browser, address, origin=None):
    """The page, which must log no error and ask for nothing from elsewhere."""
    page, faults = browser.new_page(viewport={"width": 1200, "height": 900}), []

    def route(request):
        if request.request.url.startswith(origin or address):
            return request.continue_()
        faults.append(request.request.url)
        return request.abort()

    page.route("**/*", route)
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", faults.append)
    page.on("dialog", faults.append)
    with page.context:
        page.goto(address)
        yield page
    assert not faults


@contextmanager
def report(cli, browser, *studies):
    cli("report", *studies, "-o", "report.html")
    with visiting(browser, Path("report.html").resolve().as_uri()) as page:
        assert page.locator("h2").all_inner_texts() == QUESTIONS
        expect(page.locator(".plot .cartesianlayer")).to_have_count(
            page.locator(".plot").count(), timeout=60_000
        )
        yield page


@pytest.mark.parametrize(
    ("kind", "charts"),
    [
        ("regression", {"Predicted against actual", "Residuals"}),
        (
            "binary",
            {
                "ROC curve",
                "Precision and recall",
                "Confusion matrix",
                "The ROC curve over the epochs",
            },
        ),
        ("multiclass", {"Confusion matrix"}),
        ("multilabel", {"Mistakes by label"}),
    ],
)
def test_the_report_draws_its_charts_and_fits_a_narrow_window(cli, browser, kind, charts):
    result = hpsearch.run(table_for(kind), target=TARGETS[kind], **QUICK | {"trials": 25})
    with report(cli, browser) as page:
        usual = {
            "Hyperparameter importance",
            "Results against lr",
            "Columns that the model relies on",
            "The best against time",
        }
        assert charts | usual <= set(page.locator("h3").all_inner_texts())
        assert page.inner_text(".verdict") == result.summary.sentence
        page.set_viewport_size({"width": 380, "height": 800})
        page.wait_for_function("() => document.documentElement.scrollWidth <= 380")


def test_studies_are_compared_and_a_grid_gets_a_heat_map(cli, browser):
    cli("run", ROOT / "studies" / "boston-grid.toml", "--param=epochs=10")
    cli("run", "boston", *QUICK_FLAGS, "--finalists=0")
    with report(cli, browser, "boston-grid", "boston-tpe") as page:
        assert "Units by learning rate" in page.locator("h3").all_inner_texts()
        assert {"boston-grid", "boston-tpe"} <= set(page.locator(".legendtext").all_text_contents())
        command = page.inner_text("pre")
    assert (
        cli(*command.split()[1:], "--json", "--study=boston-grid").json["trials"]["complete"] == 20
    )


@pytest.mark.parametrize(
    "command",
    [
        ("submit", "iris"),
        ("run", "iris", "--trials=1"),
        ("run", "iris", *QUICK_FLAGS, "--finalists=0"),
    ],
)
def test_a_study_with_little_in_it_still_gets_a_page(cli, browser, command):
    cli(*command)
    with report(cli, browser) as page:
        assert not re.search(r"\b(None|nan|undefined)\b", page.inner_text("body"))


def test_names_stay_text_in_the_page_and_the_terminal(cli, browser):
    table = table_for("binary").rename(columns={"age": "<b>age</b>", "churn": f"{NASTY}\x1b[2J"})
    table.replace({"Yes": "<a href=x>y</a>"}).to_csv("a.csv", index=False)
    ran = cli("run", "a.csv", "--target=6", "--study", NASTY, *QUICK_FLAGS)
    assert "\\x1b[2J" in ran.out
    with report(cli, browser) as page:
        assert page.inner_text("h1") == NASTY
        assert {"<b>age</b>", "<a href=x>y</a>"} <= set(page.locator(".ytick").all_text_contents())
        assert page.locator("img, a").count() == 0


def test_the_dashboard_shows_the_verdict_the_plots_and_new_trials(cli, spawn, browser):
    flags = ("run", "boston", *QUICK_FLAGS, "--study", f"a {NASTY}")
    verdict = cli(*flags, "--json").json["verdict"]
    origin = re.search(
        r"http://127\.0\.0\.1:\d+", spawn("dashboard", "--port=0").stdout.readline()
    )[0]
    with visiting(browser, f"{origin}/dashboard/studies/1", origin) as page:
        for text in (verdict, "validation mse"):
            expect(page.get_by_text(text).first).to_be_visible(timeout=60_000)
        expect(page.locator("#plot-history .point")).to_have_count(6, timeout=60_000)
        cli(*flags, "--trials=8", "--finalists=0")
        expect(page.locator("#plot-history .point")).to_have_count(8, timeout=60_000)
        page.goto(f"{origin}/dashboard/studies/1/note")
        expect(page.get_by_text("On 173 test rows")).to_contain_text(NASTY, timeout=60_000)
    with pytest.raises(HTTPError, match="403"):
        urlopen(Request(f"{origin}/api/studies", headers={"Host": "other.example"}))


def test_the_page_and_the_dashboard_draw_a_pareto_front(cli, spawn, browser):
    def objective(trial):
        x, shape = trial.suggest_float("x", 0, 1), trial.suggest_categorical("shape", [None, NASTY])
        return x, x - (shape is None)

    result = hpsearch.tune(objective, direction="minimize,maximize", sampler="random", trials=12)
    cli("report", "-o", "report.html")
    with visiting(browser, Path("report.html").resolve().as_uri()) as page:
        assert page.inner_text(".verdict") == f"The Pareto front has {len(result.best)} trials."
        assert page.locator("h3").all_inner_texts()[0] == "Value 2 against value 1"
        assert "Results against shape" in page.locator("h3").all_inner_texts()
        assert "None" in page.inner_text("table")
        front = page.locator(".plot").first.locator(".scatterlayer .trace").last
        expect(front.locator(".point")).to_have_count(len(result.best), timeout=60_000)
    origin = re.search(r"http://[\d.:]+", spawn("dashboard", "--port=0").stdout.readline())[0]
    with visiting(browser, f"{origin}/dashboard/studies/1", origin) as page:
        expect(page.get_by_text("Pareto Front", exact=True)).to_be_visible(timeout=60_000)
        expect(page.get_by_text("Objective Values")).to_have_count(len(result.best))


def test_a_busy_port_is_a_clear_error(cli):
    cli("submit", "iris")
    with socket.create_server(("127.0.0.1", 0)) as busy:
        assert "is in use" in cli("dashboard", "--port", busy.getsockname()[1], status=1).err
