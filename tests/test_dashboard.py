"""The dashboard, in a real browser."""

import re
import socket
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import pytest
from playwright.sync_api import expect

import hpsearch
from tests.browsing import NASTY, visiting
from tests.support import QUICK_FLAGS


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
