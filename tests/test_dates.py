"""Dates, times and durations keep the meaning that training gave them."""

from dataclasses import replace
from datetime import timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest

from hpsearch import InputError
from hpsearch.core.settings import Settings
from hpsearch.data.schema import Schema
from tests.columns import NOISE, N, column_of, days, later, load, saved, seconds, table_of, trained


def test_dates_keep_their_order_and_a_stray_is_named():
    encoding = trained(x=days("%d/%m/%Y"))
    rows = saved({"x": ["01/11/2023", "11/13/2023"]})
    np.testing.assert_array_equal(later(encoding, rows).values, [seconds(2023, 11, 1), np.nan])
    assert "'11/13/2023'" in encoding.inputs(encoding.read(rows, Settings()))[1][0]
    assert later(encoding, rows, dates="month-first").values[0] == seconds(2023, 1, 11)
    with pytest.raises(InputError, match="give --dates month-first"):
        later(encoding, saved({"x": days("%m/%d/%Y")}))


def test_times_with_dots_are_times_even_where_one_could_be_a_date():
    whole = column_of("18.00.00", "10.11.12")
    assert whole.values.tolist() == [64_800, 36_672]
    assert table_of(["10.11.12"]).column_like(whole).values == [36_672]


def test_one_instant_is_one_value():
    zones = ("06:00Z", "18:00+12:00", "01:00:00-05", "11:30 +0530", "06:00 UTC")
    column = column_of(*(f"2024-01-01T{clock}" for clock in zones))
    assert set(column.values) == {seconds(2024, 1, 1, 6)}


def test_two_digit_years_fall_in_one_span_that_is_named_and_kept():
    dataset = load(saved({"x": days("%d/%m/%y", "1950-01-01", 61), "y": NOISE}))
    assert "two-digit years in x as 1951 to 2001" in " ".join(dataset.notes)
    assert later(dataset.encoding, {"x": ["25/03/55"]}).values == [seconds(1955, 3, 25)]
    assert column_of("25/03/55").values == [seconds(1955, 3, 25)]


def test_a_date_that_may_start_with_its_year_is_named_and_its_option_settles_it():
    with pytest.raises(InputError, match=r"the day or the year first; .* --dates year-first"):
        column_of(*days("%y-%m-%d"))
    assert column_of("24-03-15", dates="year-first").values == [seconds(2024, 3, 15)]
    assert column_of("99-03-15", "01-02-03").values[1] == seconds(2001, 2, 3)
    assert column_of(*days("%d-%m-%y")).schema.date_order == "day-first"


@pytest.mark.parametrize(
    "form", ["%a, %d %b %Y", "%A, %B %d, %Y", "%dth %B %Y", "%d%b%Y", "%Y年%m月%d日"]
)
def test_dates_with_words_are_dates(form):
    np.testing.assert_array_equal(column_of(*days(form)).values, column_of(*days("%F")).values)


@pytest.mark.parametrize("every", [2, 12])
def test_dates_in_two_orders_are_an_error(every):
    mixed = np.where(N % every, days("%d/%m/%Y"), days("%m/%d/%Y")).tolist()
    with pytest.raises(InputError, match=r"has day-first dates such as .* and month-first ones"):
        column_of(*mixed)
    assert column_of(*mixed, dates="day-first").unreadable


def test_serial_numbers_in_a_column_of_dates_are_read_and_named():
    encoding = trained(x=days("%F"))
    for rows in ({"x": [44_927.25]}, saved({"x": ["44927.25"]})):
        column = later(encoding, rows)
        assert column.values == [seconds(2023, 1, 1, 6)]
        assert "spreadsheet" in column.assumed[0]
    assert later(encoding, {"x": ["99999"]}).unreadable == ("99999",)


@pytest.mark.parametrize("unit", ["h", "D"])
def test_durations_are_the_same_seconds_in_a_frame_and_in_its_csv(unit):
    table = pd.DataFrame({"x": pd.to_timedelta(N - 50, unit), "y": NOISE})
    for source in [table, saved(table)] if unit == "h" else [table]:
        encoding = load(source).encoding
        for rows in (table, saved(table, "b.csv")):
            np.testing.assert_array_equal(later(encoding, rows).values, table.x.dt.total_seconds())
    with pytest.raises(InputError, match="holds durations, and the training table had numbers"):
        later(trained(x=N), table)


def test_format_1_reads_durations_in_the_unit_that_it_did():
    encoding = trained(x=N)
    old = replace(encoding, schema={"x": Schema("number", format_1=True)})
    frame = pd.DataFrame({"X": np.array([2000, "NaT"], "m8[ms]")})
    np.testing.assert_array_equal(later(old, frame).values, [2000, np.nan])
    assert later(old, pl.DataFrame({"x": [timedelta(seconds=2)]})).values == [2]


def test_a_weekday_with_no_date_is_not_dropped_from_its_time():
    assert column_of("Mon 10:00", "Tue 10:00").levels == ("Mon 10:00", "Tue 10:00")
