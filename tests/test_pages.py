"""The report, in a real browser."""

import re
import shlex

import pandas as pd
import pytest
from sklearn.metrics import confusion_matrix

import hpsearch
from hpsearch.report.blocks import Code, Text
from hpsearch.report.charts import axis, chart, line, named_axis
from hpsearch.report.sections import sections
from tests.browsing import NASTY, cells, drawn, report
from tests.support import QUICK, QUICK_FLAGS, TARGETS, table_for

# Whatever is wider than the page, or than the box that it is in.
CUT = """() => [...document.querySelectorAll("table, pre, .plot, .plot text, input")].filter(e => {
    const box = e.getBoundingClientRect(), frame = e.closest("section").getBoundingClientRect();
    return box.width && (box.right > frame.right + 1 || box.left < frame.left - 1);
}).map(e => e.textContent.slice(0, 40))"""


@pytest.mark.parametrize(
    ("kind", "charts"),
    [
        ("regression", {"Predicted against actual", "Residuals"}),
        ("binary", {"ROC curve", "Precision and recall", "Calibration"}),
        ("multiclass", {"Confusion matrix", "Calibration"}),
        ("multilabel", {"Mistakes by label"}),
    ],
)
def test_the_report_draws_its_charts_and_cuts_nothing_on_a_phone_or_on_paper(
    cli, browser, kind, charts
):
    long = "the number of years since the customer was born, as of last "
    table = table_for(kind).rename(columns={"age": f"{long}May", "spend": f"{long}June"})
    result = hpsearch.run(table, target=TARGETS[kind], **QUICK | {"trials": 12})
    with report(cli, browser) as page:
        assert charts <= set(page.locator("h3").all_inner_texts())
        assert page.inner_text(".verdict") == result.summary.sentence
        page.set_viewport_size({"width": 390, "height": 800})
        page.wait_for_function(f"() => !({CUT})().length")
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        if kind == "binary":
            page.set_viewport_size({"width": 1200, "height": 800})
            page.emulate_media(media="print")
            page.wait_for_function(f"() => document.body.clientWidth < 700 && !({CUT})().length")


@pytest.mark.parametrize("weight", [None, "age"])
def test_the_matrix_follows_the_threshold_and_the_pages_command_stores_it(cli, browser, weight):
    test, options = table_for("binary", seed=1), QUICK | {"threshold": "cost=1:4", "study": "a b"}
    result = hpsearch.run(table_for("binary"), target="churn", test=test, weight=weight, **options)
    chances = result.model.predict_proba(test)[:, 1]

    def shown(page):
        values = page.locator("[data-rows=test] [data-shows]").all_inner_texts()
        return [float(value.replace(",", "")) for value in values]

    def expected(threshold):
        said, weights = chances >= threshold, test[weight] if weight else None
        tn, fp, fn, tp = confusion_matrix(test.churn == "Yes", said, sample_weight=weights).ravel()
        return pytest.approx(
            [tn, fp, fn, tp, tp / (tp + fp), tp / (tp + fn), fp + 4 * fn], abs=6e-4
        )

    with report(cli, browser) as page:
        assert shown(page) == expected(result.model.threshold)
        page.get_by_label("Threshold", exact=True).fill("0.42")
        assert shown(page) == expected(0.42)
        page.get_by_label("from the probability").fill("0.0537")
        assert shown(page) == expected(0.0537)
        assert drawn(page, "ROC curve")[-1]["y"] == pytest.approx([shown(page)[5]], abs=6e-4)
        command = page.inner_text("#threshold pre")
        page.get_by_role("button").click()
        cheapest = float(page.get_by_label("from the probability").input_value())
        assert cheapest == pytest.approx(result.model.threshold, 0.01)
    cli(*shlex.split(command)[1:])
    assert hpsearch.load("a b").threshold == 0.0537
    stored = hpsearch.open("a b").test["metrics"]
    (tn, fp), (fn, tp) = stored["confusion"]
    assert [tn, fp, fn, tp, stored["precision"], stored["recall"], fp + 4 * fn] == expected(0.0537)


def blocks(kind):
    found = (block for section in sections(hpsearch.open().summary) for block in section.blocks)
    return [block for block in found if isinstance(block, kind)]


def test_the_page_is_true_of_a_model_that_later_trials_have_left_behind(cli):
    cli("run", "boston", *QUICK_FLAGS, "--trials=2")
    cli("run", "boston", *QUICK_FLAGS, "--trials=2", "--finalists=0")
    assert "--finalists 2" in blocks(Code)[0].text
    assert not [text for text in blocks(Text) if text.style == "warning"]
    cli("run", "boston", *QUICK_FLAGS, "--trials=20", "--finalists=0")
    assert "later trials have overtaken its finalists" in blocks(Text)[0].text
    assert blocks(Code)[0].title == "To repeat the search, which makes no model"


def test_calibration_sets_probabilities_against_what_came_true():
    test = table_for("binary", seed=1)
    result = hpsearch.run(table_for("binary"), target="churn", test=test, **QUICK)
    chances = pd.Series(result.model.predict_proba(test)[:, 1])
    tenths, points = pd.qcut(chances, 10), result.plots["Calibration"].data[-1]
    assert points.x == pytest.approx(chances.groupby(tenths).mean().tolist(), abs=1e-5)
    assert points.y == pytest.approx((test.churn == "Yes").groupby(tenths).mean().tolist())


def test_long_names_can_be_told_apart_and_a_narrow_range_has_labels():
    names = [f"{'a' * 50} {word} {'z' * 50}" for word in ("one", "two")]
    assert len(set(named_axis("", names)["ticktext"])) == 2
    traces = [line("", [1, 2], [10.1, 10.4], "red")]
    assert (
        chart("", "", traces, axis("x"), axis("y", log=True)).figure["layout"]["yaxis"]["type"]
        == "linear"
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
        assert "<b>age</b>" in page.locator(".ytick").all_text_contents()
        assert cells(page, "Which threshold?")[2][0] == "actual <a href=x>y</a>"
        assert page.locator("img, a").count() == 0
