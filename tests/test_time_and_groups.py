"""Time runs forward, groups stay apart, and no verdict comes from rows that were trained on."""

from statistics import median

import numpy as np
import pandas as pd
import pytest

import hpsearch
from hpsearch import InputError
from hpsearch.data.splits import Rows, hold_back, make_splits
from tests.support import QUICK, table_for
from tests.test_tables import load


def visits(people, years, stagger=0.0, seed=0):
    """Each person is seen in `years` years running, and starts `stagger` after the one before."""
    rng = np.random.default_rng(seed)
    person, visit = np.divmod(np.arange(people * years), years)
    x = rng.normal(size=len(person))
    y = x + rng.normal(size=people)[person] * 2 + rng.normal(0, 0.1, len(x))
    return pd.DataFrame({"person": person, "year": 2000 + visit + person * stagger, "x": x, "y": y})


def test_a_time_ordered_model_of_bike_rentals_is_no_worse_than_a_linear_one(tables):
    options = {"target": "cnt", "order_by": "dteday", "drop": "casual,registered"}
    results = [hpsearch.run(tables / "bike-day.csv", seed=seed, **options) for seed in range(5)]
    assert median(result.test["loss"] for result in results) <= 1.66e6


def test_a_time_ordered_model_learns_from_the_latest_tuning_rows():
    rng = np.random.default_rng(0)
    t, x = np.arange(4000), rng.normal(size=4000)
    y = np.where(t < 2667, 2, -2) * x + rng.normal(0, 0.5, 4000)
    result = hpsearch.run({"t": t, "x": x, "y": y}, target="y", order_by="t")
    assert result.test["loss"] < 1  # a constant guess has 4.25, and the older rule 16


@pytest.mark.parametrize("folds", [1, 2, 5])
@pytest.mark.parametrize("stagger", [0.1, 1])
def test_no_row_is_scored_by_a_network_that_saw_a_later_one_or_its_group(folds, stagger):
    table = visits(300, 4, stagger)
    rows = Rows(table.person.to_numpy(), np.zeros(len(table)), table.year.to_numpy())
    held = hold_back(rows, 0.2, 0)
    tuning = rows.take(rows.before(held))
    splits = make_splits(tuning, folds, 0)
    pairs = [(tuning.take(split.train), tuning.take(split.valid)) for split in splits[:folds]]
    for seen, scored in [*pairs, (tuning, rows.take(held))]:
        assert seen.times.max() < scored.times.min()
        assert not set(seen.units) & set(scored.units)
        assert len(scored.times) == pytest.approx(0.2 * len(tuning.times), 0.45)
    for split in splits[folds:]:
        assert tuning.times[split.train].max() >= np.quantile(tuning.times, 0.95)


def test_rows_that_overlap_the_test_in_time_are_left_out_and_counted():
    dataset = load(visits(100, 4, 1), target="y", group="person", order_by="year")
    assert (len(dataset.truth), len(dataset.test.truth)) == (314, 80)
    assert "Left out 6 rows that are no earlier than the test rows" in " ".join(dataset.notes)


@pytest.mark.parametrize("stagger", [0, 0.001])
def test_a_panel_says_that_its_groups_and_its_time_cannot_both_hold(stagger):
    with pytest.raises(InputError, match=r"cannot both hold.*leave out --group.*--order-by"):
        load(visits(595, 7, stagger), target="y", group="person", order_by="year")


@pytest.mark.parametrize("years", [3, 7])
def test_a_panel_can_be_forecast(years):
    result = hpsearch.run(visits(100, years), target="y", order_by="year", **QUICK)
    assert result.test["rows"] == 100


def test_too_few_times_are_named():
    with pytest.raises(InputError, match="too few distinct times"):
        load(visits(100, 2), target="y", order_by="year")


def test_a_test_files_groups_widen_its_interval():
    table, test = visits(40, 20), visits(10, 20, seed=1).eval("person = person + 100")
    options = QUICK | {"target": "y", "test": test}
    by_group = hpsearch.run(table, group="person", **options).test["interval"]
    by_row = hpsearch.run(table, drop="person", **options).test["interval"]
    assert np.ptp(by_group) > 2 * np.ptp(by_row)


def test_test_rows_of_a_known_group_or_an_earlier_time_are_left_out_or_refused():
    table, test = visits(40, 5), visits(10, 5, seed=1).eval("person = person + 36\nyear = year + 2")
    for option, rows, why in (
        ({"group": "person"}, 30, "left out 20 of the test rows in the table: they share"),
        ({"order_by": "year"}, 30, "an earlier one than the latest"),
    ):
        dataset = load(table, target="y", test=test, **option)
        assert (len(dataset.test.truth), why in " ".join(dataset.warnings)) == (rows, True)
        with pytest.raises(InputError, match="cannot test the model"):
            load(table, target="y", test=test.head(2), **option)
    with pytest.raises(InputError, match="person"):
        load(table, target="y", test=test.drop(columns="person"), group="person")


@pytest.mark.parametrize("columns", [["age", "spend", "churn"], ["plan", "churn"]])
def test_a_test_file_that_repeats_the_training_rows_gives_no_verdict(cli, columns):
    table_for("binary")[columns].to_csv("a.csv", index=False)
    ran = cli("run", "a.csv", "--target=churn", "--test=a.csv", "--trials=2", "--json")
    assert (ran.json["test"], ran.json["verdict"]) == (None, None)
    assert "they repeat rows that the model learns from" in ran.json["data"]["warnings"][-1]


def test_only_the_repeated_rows_of_a_test_file_are_left_out():
    table, new = table_for("binary"), table_for("binary", 50, seed=1)
    dataset = load(table, target="churn", test=pd.concat([table.tail(30), new]))
    assert len(dataset.test.truth) == 50


def test_twins_by_chance_stay_in_a_test_file(tables):
    table = pd.read_csv(tables.parent / "phishing.csv")
    test, train = (rows.drop(columns="split") for _, rows in table.groupby("split"))
    assert len(load(train, target="RESULT", test=test).test.truth) == 5527
    assert load(train, target="RESULT", test=train.head(2000)).test is None
