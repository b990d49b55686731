"""The docs' examples run as they are written, on made-up tables and with fewer trials."""

import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import hpsearch
from hpsearch.core import presets
from tests.support import ROOT


@pytest.fixture
def follow(cli, monkeypatch):
    """Run the blocks under a heading, or on a whole page. Gives what was printed, and the names."""
    usual = presets.defaults
    monkeypatch.setattr(presets, "defaults", lambda *a: usual(*a)._replace(trials=2, folds=3))

    def run(page, heading=None, blocks=slice(None)):
        text = (ROOT / page).read_text()
        text = text.split(f"## {heading}")[1].split("\n## ")[0] if heading else text
        printed, names = "", {"__name__": "docs"}
        for language, code in re.findall(r"```(sh|python)\n(.*?)```", text, re.DOTALL)[blocks]:
            if file := re.match(r"# (\w+\.py)\n", code):
                Path(file[1]).write_text(code)
            elif language == "python":
                exec(code, names)
            for line in code.splitlines() if language == "sh" else ():
                program, *words = shlex.split(line, comments=True)
                assert program == "hpsearch"
                printed += cli(*words).out
        return printed, names

    return run


def test_fraud_goes_from_a_cost_to_a_raw_graph(follow):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"amount": rng.lognormal(4, 1, 1500).round(2)})
    table = table.assign(channel=rng.choice(["web", "shop"], 1500), hour=rng.integers(0, 24, 1500))
    odds = 2 * np.log(table.amount) + 2 * (table.channel == "web") - 14
    table.assign(fraud=1 * (rng.logistic(size=1500) < odds)).to_csv("payments.csv", index=False)
    printed, names = follow("docs/examples.md", "Catch fraud")
    assert "test cost per row" in printed
    model = hpsearch.load("payments-tpe")
    assert model.threshold == pytest.approx(1 / 21, abs=0.04)
    assert names["chance"][0] == pytest.approx(
        model.predict_proba(names["payment"])[:, 1], abs=1e-4
    )
    assert names["flagged"].tolist() == model.predict(names["payment"]).tolist() == [1]


def test_skewed_prices_get_intervals_that_cover_them(follow):
    rng = np.random.default_rng(0)
    area = rng.lognormal(4.5, 0.6, 2000).round()
    table = pd.DataFrame({"area": area, "price": (area * rng.lognormal(8, 0.2, 2000)).round()})
    table[:1000].to_csv("houses.csv", index=False)
    table[1000:].drop(columns="price").assign(street="Elm").to_csv("listings.csv", index=False)
    follow("docs/examples.md", "Price houses")
    priced, prices = pd.read_csv("priced.csv"), table.price[1000:].to_numpy()
    assert list(priced) == ["street", "prediction", "lower", "upper"]
    assert ((priced.lower <= prices) & (prices <= priced.upper)).mean() == pytest.approx(
        0.9, abs=0.04
    )


def test_this_months_model_is_compared_with_last_months(follow):
    def month(seed, slope):
        visits, noise = np.random.default_rng(seed).normal(size=(2, 300))
        return pd.DataFrame({"visits": visits, "revenue": slope * visits + noise})

    month(0, 1).to_csv("sales.csv", index=False)
    follow("docs/examples.md", "Compare last", slice(1))
    pd.concat([month(0, 1), month(1, 3)]).to_csv("sales.csv", index=False)
    month(2, 3).to_csv("latest.csv", index=False)
    printed, _ = follow("docs/examples.md", "Compare last", slice(1, 2))
    assert "february.safetensors beats january.safetensors: RMSE" in printed
    hpsearch.load("monthly").save("kept.safetensors")
    assert Path("kept.safetensors").read_bytes() == Path("january.safetensors").read_bytes()


def test_the_tutorial_goes_from_a_raw_table_to_predictions(follow):
    printed, names = follow("docs/tutorial.md")
    assert "Left out customer" in printed
    scored, truth = pd.read_csv("scored.csv"), names["table"]["churn"][3000:].to_numpy()
    assert list(scored) == ["customer", "prediction", "p_no", "p_yes"]
    assert (scored.prediction[truth == "yes"] == "yes").mean() == pytest.approx(0.8, abs=0.07)
    assert (scored.prediction[truth == "no"] == "no").mean() > 0.65


def test_the_tutorial_for_optunas_users_extends_one_study(follow):
    result = follow("docs/optuna.md")[1]["result"]
    assert len(result.trials) == 15
    assert result.study.best_value == result.best[0].value > 0.93


def test_every_setting_of_run_has_a_purpose_in_its_help(cli):
    others = cli("run", "--help").out.split("Other options:")[1]
    assert re.findall(r"--\w+", others) == ["--json", "--help"]


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *ROOT.glob("docs/*.md")], ids=lambda p: p.name
)
def test_every_link_leads_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]
