"""The report, in a real browser."""

import re

import pytest

import hpsearch
from tests.browsing import NASTY, report
from tests.support import QUICK, QUICK_FLAGS, TARGETS, table_for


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
