"""What the report says of why the model predicts as it does, and of what became of the table."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest

import hpsearch
from hpsearch.data.column import DATE, NUMBER, TEXT, Column
from hpsearch.data.features import DAY, learn_feature
from hpsearch.data.grids import grid_of
from hpsearch.report import effect_charts, explanation, learning
from hpsearch.report.blocks import Chart, Table
from hpsearch.report.text import figure
from tests.support import ROOT, TARGETS, table_for

BRIEF = {"space": {"units": 16, "epochs": 40}, "trials": 2, "finalists": 2, "folds": 3}
PLANS = {"Basic": 0, "Plus": 10, "Pro": 30}


def parcels(rows=600):
    """The price is 2 a kilogram, and more on better plans. A parcel of unknown mass costs 100."""
    rng = np.random.default_rng(0)
    mass, unknown = rng.uniform(0, 40, rows).round(1), rng.random(rows) < 0.1
    plan = rng.choice(list(PLANS), rows, p=[0.2, 0.5, 0.3])
    price = np.where(unknown, 100, 2 * mass) + [PLANS[each] for each in plan]
    return pd.DataFrame(
        {
            "mass": np.where(unknown, "", [f"{each} kg" for each in mass]),
            "plan": [*plan[:-1], "ann@example.org"],
            "noise": rng.normal(size=rows),
            "price": [f"${each:.2f}" for each in price],
        }
    )


@pytest.fixture(scope="module")
def priced(tmp_path_factory):
    storage = str(tmp_path_factory.mktemp("priced") / "studies.db")
    return hpsearch.run(parcels(), target="price", holdout=0, storage=storage, **BRIEF)


def effects_of(result):
    return {each["column"]: each for each in result.to_json()["effects"]["columns"]}


def charts_of(blocks):
    return {block.title: block for block in blocks if isinstance(block, Chart)}


def test_effects_follow_a_known_function_in_the_users_units(priced):
    mass, plan = (effects_of(priced)[name] for name in ("mass", "plan"))
    x, y = np.array([(p["value"], *p["prediction"]) for p in mass["points"]]).T
    assert (mass["unit"], priced.to_json()["effects"]["outputs"]) == ("kg", ["price ($)"])
    assert y == pytest.approx(2 * x + 14, abs=4)
    assert mass["missing"]["prediction"] == pytest.approx([114], abs=4)
    assert mass["missing"]["share"] == pytest.approx((parcels().mass == "").mean())
    assert [point["value"] for point in plan["points"]] == ["Plus", "Pro", "Basic"]
    plus, pro, basic = (point["prediction"][0] for point in plan["points"])
    assert (plus - basic, pro - basic) == pytest.approx((10, 30), abs=2)


def test_effects_are_what_the_delivered_model_predicts(priced):
    for name, effect in effects_of(priced).items():
        for point in effect["points"][::3]:
            cell = f"{point['value']} {effect['unit']}".strip()
            mean = priced.model.predict(parcels().assign(**{name: cell})).mean()
            assert point["prediction"] == pytest.approx([mean], abs=1)


def test_a_rare_level_is_shown_but_never_named(priced):
    assert effects_of(priced)["plan"]["rare"]["share"] == pytest.approx(1 / 600)
    assert "example.org" not in json.dumps(priced.to_json())


def test_the_charts_show_the_stored_effects(priced):
    drawn, stored = charts_of(explanation.effects(priced.summary)), effects_of(priced)["mass"]
    figure = drawn["Prediction by mass"].figure
    (curve, missing), layout = figure["data"], figure["layout"]
    assert curve["x"] == [point["value"] for point in stored["points"]]
    assert curve["y"] == [point["prediction"][0] for point in stored["points"]]
    assert missing["y"] == stored["missing"]["prediction"] * 2
    titles = [layout[axis]["title"]["text"] for axis in ("xaxis", "yaxis")]
    assert titles == ["mass (kg)", "predicted price ($)"]
    names = drawn["Prediction by plan"].figure["layout"]["yaxis"]["ticktext"]
    assert names == ["Plus", "Pro", "Basic", "(rare levels)"]


def test_reliance_has_the_size_that_theory_gives(priced):
    rises, errors = (priced.to_json()[key] for key in ("reliance", "reliance_errors"))
    assert rises["plan"] == pytest.approx(2 * parcels().plan.map(PLANS).var(), rel=0.15)
    assert abs(rises["noise"]) < 0.01 * rises["plan"]
    assert 0 < errors["plan"] < 0.1 * rises["plan"]


def test_the_reliance_chart_shows_the_useful_columns_and_counts_the_rest():
    rises = {f"c{n}": float(n) for n in range(-30, 21)}
    chart = effect_charts.reliance(rises, None, 60, "MSE")
    assert chart.figure["data"][0]["x"] == list(range(20, 5, -1))
    assert "5 columns with a smaller rise; 31 columns with no rise; 9 columns" in chart.caption


def test_weights_count_in_the_mean_and_in_the_shares():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=400), "far": [0, 1] * 200, "w": [1, 9] * 200})
    frame["y"] = 3 * frame.x + 10 * frame.far
    found = effects_of(hpsearch.run(frame, target="y", weight="w", holdout=0, **BRIEF))
    assert [point["share"] for point in found["far"]["points"]] == pytest.approx([0.1, 0.9])
    middle = min(found["x"]["points"], key=lambda point: abs(point["value"]))
    assert middle["prediction"] == pytest.approx([3 * middle["value"] + 9], abs=0.6)


@pytest.mark.parametrize(
    ("kind", "outputs"),
    [
        ("binary", ["churn = Yes"]),
        ("multiclass", ["low", "mid", "top"]),
        ("multilabel", ["churn = Yes", "older = 1"]),
        ("multitarget", ["value", "visits"]),
    ],
)
def test_every_kind_of_target_has_effects_of_named_outputs(kind, outputs):
    frame = table_for(kind)
    result = hpsearch.run(frame, target=TARGETS[kind], holdout=0, **BRIEF)
    assert result.to_json()["effects"]["outputs"] == outputs
    point = effects_of(result)["age"]["points"][-3]
    predict = result.model.predict if kind == "multitarget" else result.model.predict_proba
    means = predict(frame.assign(age=point["value"])).mean(axis=0)[-len(outputs) :]
    assert point["prediction"] == pytest.approx(means, rel=0.01, abs=0.02)
    chart = charts_of(explanation.effects(result.summary))["Prediction by age"]
    assert list(chart.choices or [trace["name"] for trace in chart.figure["data"]]) == outputs


def test_a_long_signal_has_effects_too():
    x = np.random.default_rng(0).normal(size=(150, 120))
    frame = pd.DataFrame(x).add_prefix("t").assign(y=x[:, 77])
    space = {
        "network": "conv1d",
        "filters": 4,
        "depth": 1,
        "epochs": 15,
        "optimizer": "adam",
        "lr": 0.02,
    }
    options = {"space": space, "trials": 1, "folds": 1, "holdout": 0}
    assert "t77" in effects_of(hpsearch.run(frame, target="y", **options))


def grid(kind, values, **more):
    column = Column("c", kind, np.array(values, float), **more)
    return grid_of(learn_feature(column), column, None)


def test_a_grid_gives_away_no_number_of_a_single_row():
    accounts = np.random.default_rng(0).integers(10**8, 10**9, 300)
    assert not set(grid(NUMBER, accounts).values) & set(accounts)
    assert grid(NUMBER, [1, 2, 3] * 20 + [7654321]).values == [1, 2, 3]


def test_a_grid_has_the_commonest_of_many_levels():
    codes = np.repeat(np.arange(12), np.arange(12) + 3)
    assert grid(TEXT, codes, levels=tuple("abcdefghijkl")).values == list("lkjihgfe")


def test_dates_are_dates_and_each_row_keeps_its_weekday():
    days = (np.datetime64("2023-01-01").astype(int) + np.arange(500)) * DAY
    found = grid(DATE, days)
    assert (found.values[0], found.values[-1]) == ("2023-01-11", "2024-05-04")
    cells = found.cells_for(days)
    assert not ((cells - days) % (7 * DAY)).any()
    assert np.abs(cells.T - found.cells).max() <= 3.5 * DAY


def table_of(result):
    return next(b for b in explanation.treatments(result.summary) if isinstance(b, Table)).rows[1:]


def test_each_column_has_its_role_and_treatment_even_without_a_model():
    days = pd.date_range("2024-01-01", periods=200).strftime("%d/%m/%Y")
    more = {"day": days, "shop": np.arange(200) // 5, "w": [1, 2] * 100, "one": 1, "memo": "x"}
    parcels(200).assign(**more).to_csv("parcels.csv", index=False)
    roles = {"order_by": "day", "group": "shop", "weight": "w", "drop": "memo"}
    result = hpsearch.run("parcels.csv", target="price", **roles, **BRIEF | {"finalists": 0})
    rows, blank = table_of(result), (parcels(200).mass == "").mean()
    assert [row[:3] for row in rows] == [
        ["mass", "input", "number (kg)"],
        ["plan", "input", "category"],
        ["noise", "input", "number"],
        ["price", "target", "number ($)"],
        ["day", "time, input", "date (day-first)"],
        ["shop", "group", "category"],
        ["w", "weight", "number"],
        ["one", "left out", "number"],
        ["memo", "dropped", ""],
    ]
    assert result.to_json()["data"]["table"][0]["missing"] == blank
    assert "filled with the median" in rows[0][4]
    assert rows[4][4].endswith("made into a trend, a weekly cycle")
    assert rows[7][3:] == ["0%", "constant"]


def test_the_columns_of_a_wide_table_share_rows():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 151))).add_prefix("c")
    frame = frame.assign(two=list("ab") * 15, three=list("abc") * 10)
    result = hpsearch.run(frame, target="c150", **BRIEF | {"trials": 1, "finalists": 0})
    names = [row[0][:21] for row in table_of(result)]
    assert names == ["150 columns: c0, c1, ", "c150", "2 columns: two, three"]
    assert len(result.to_json()["data"]["table"]) == 153


def test_each_learning_curve_says_what_it_is(priced):
    own = next(learning.overfitting(priced.summary))
    assert own.figure["data"][0]["name"] == f"trial {priced.best[0].number}"
    assert min(own.figure["data"][0]["y"]) == priced.best[0].val_loss
    result = hpsearch.run("iris", **BRIEF)
    again, best = next(learning.overfitting(result.summary)), result.best[0]
    curve = again.figure["data"][0]
    assert curve["name"] == f"trial {best.number}'s recheck"
    said = f"{figure(min(curve['y']))}, where the trial itself reached {figure(best.val_loss)}."
    assert said in again.caption


def test_a_study_stored_without_effects_keeps_its_reliance_and_notes():
    shutil.copy(ROOT / "tests" / "stored" / "format-1.sqlite", "hpsearch.db")
    summary = hpsearch.open().summary
    bars = charts_of(explanation.effects(summary))["Columns that the model relies on"]
    assert bars.figure["data"][0]["x"][0] == max(summary.verdict["reliance"].values())
    texts = [block.text for block in explanation.treatments(summary)]
    assert texts[len(summary.study.about["warnings"]) :] == summary.study.about["notes"]
