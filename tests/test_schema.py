"""A column's meaning is inferred once, and later rows are read by it."""

import json
from dataclasses import replace
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hpsearch import InputError
from hpsearch.core.settings import Settings, parse_settings
from hpsearch.data.encoding import Encoding
from hpsearch.data.reading.sources import read_table
from hpsearch.data.reading.table import Table
from hpsearch.data.schema import Schema
from hpsearch.data.tables import load_table
from tests.test_reading import seeded

ROWS = 300
N = np.random.default_rng(0).permutation(ROWS) + 10
NOISE = np.random.default_rng(1).normal(size=ROWS)


def saved(columns, name="a.csv", **options):
    pd.DataFrame(columns).to_csv(name, index=False, **options)
    return name


def load(source, **options):
    return load_table(source, parse_settings({"target": "y"} | options), False)


def trained(**columns):
    """The encoding as a stored model has it."""
    encoding = load(saved(columns | {"y": N % 37})).encoding
    return Encoding.from_json(json.loads(json.dumps(encoding.to_json())))


def later(encoding, rows, **options):
    """The first input's column, from new rows."""
    table = encoding.read(rows, parse_settings(options))
    return table.apply({name: encoding.schema[name] for name in encoding.names})[0]


def table_of(texts, **settings):
    return Table("t", pl.DataFrame({"x": pl.Series(texts, dtype=pl.String)}), Settings(**settings))


def column_of(*texts, **settings):
    return table_of(texts, **settings).column("x")


def seconds(*parts):
    return datetime(*parts, tzinfo=UTC).timestamp()


def days(form, start="2023-01-01", step=1):
    return (pd.Timestamp(start) + pd.to_timedelta(N * step, "D")).strftime(form)


def test_a_column_keeps_the_decimal_mark_that_its_table_showed():
    table = {"area": [f"{n}.356" for n in N], "y": [f"{n},91" for n in N]}
    encoding = load(saved(table)).encoding
    assert later(encoding, saved({"area": ["5.000"]})).values == [5000]
    assert later(encoding, saved({"area": ["5.000"]}), decimal="point").values == [5]
    assert later(encoding, {"area": [5.125]}).values == [5.125]


def test_a_row_alone_is_read_as_in_a_batch():
    encoding = trained(x=["8,548", *(f"1,{n:03}.50" for n in N[1:])])
    assert later(encoding, saved({"x": ["8,548"]})).values == [8548]


def test_a_file_with_the_other_mark_is_read_unless_a_cell_is_in_doubt():
    encoding = trained(x=N / 8, z=N / 4)
    assert later(encoding, saved({"x": ["2,5"], "z": ["0,25"]})).values == [2.5]
    doubtful = saved({"x": ["1,125"], "z": ["2,5"]})
    with pytest.raises(InputError, match=r"'2,5' .* '1,125' .* --decimal comma"):
        later(encoding, doubtful)
    assert later(encoding, doubtful, decimal="comma").values == [1.125]


def test_dates_keep_their_order_and_a_stray_is_named():
    encoding = trained(x=days("%d/%m/%Y"))
    rows = saved({"x": ["01/11/2023", "11/13/2023"]})
    np.testing.assert_array_equal(later(encoding, rows).values, [seconds(2023, 11, 1), np.nan])
    assert "'11/13/2023'" in encoding.inputs(encoding.read(rows, Settings()))[1][0]
    assert later(encoding, rows, dates="month-first").values[0] == seconds(2023, 1, 11)
    with pytest.raises(InputError, match="give --dates month-first"):
        later(encoding, saved({"x": days("%m/%d/%Y")}))


@pytest.mark.parametrize(
    ("form", "same", "other", "units"),
    [
        ("{} kg", "50KG", "110 lb", "'lb'.*'kg'"),
        ("${}", "50 $", "€50", "'€'.*'\\$'"),
        ("US${}", "50", "R$50", "'R\\$'.*'US\\$'"),
        ("{}.0k", "50 K", "5.0M", "'M'.*'k'"),
        ("{}.0k", "50k", "5000", "no unit.*'k'"),
        ("{} mW", "50mW", "5 MW", "'MW'.*'mW'"),
        ("{}", "50", "50%", "'%'.*no unit"),
    ],
)
def test_another_unit_is_an_error_that_names_both(form, same, other, units):
    encoding = trained(x=[form.format(n) for n in N])
    assert later(encoding, saved({"x": [same], "note": "a"})).values == [50]
    assert later(encoding, {"x": [50]}).values == [50]
    with pytest.raises(InputError, match=f"column x: .*{units}"):
        later(encoding, saved({"x": [same, other]}))


def test_a_few_cells_in_a_second_unit_are_missing_and_named():
    texts = [f"{n / 10} {'km/kg' if n % 100 == 0 else 'kmpl'}" for n in N]
    dataset = load(saved({"x": texts, "y": NOISE}))
    assert "x (3, such as '" in dataset.warnings[0] and "km/kg" in dataset.warnings[0]
    expected = np.where(N % 100, N / 10, np.nan)
    np.testing.assert_array_equal(later(dataset.encoding, "a.csv").values, expected)


@pytest.mark.parametrize(("name", "every"), [("y", 2), ("y", 100), ("x", 2)])
def test_two_currencies_are_an_error_that_names_both(name, every):
    amounts = [f"{'$' if n % every else '¥'}{n}" for n in N]
    with pytest.raises(InputError, match=r"'\$', '¥'"):
        load(saved({"x": NOISE, "y": NOISE} | {name: amounts}))


@pytest.mark.parametrize("form", [bool, int, float, "boolean", str])
def test_booleans_are_zero_and_one_either_way(form):
    flags = pd.Series(N % 3 == 0)
    encoding = load(pd.DataFrame({"x": flags.astype(form), "y": NOISE})).encoding
    rows = [pd.DataFrame({"x": flags.astype(other)}) for other in (bool, int, float)]
    rows += [saved(frame, f"{n}.csv") for n, frame in enumerate(rows)]
    results = [encoding.inputs(encoding.read(source, Settings())) for source in rows]
    for x, warnings in results:
        assert not warnings
        np.testing.assert_array_equal(x[:, -1] > 0, flags)


def test_codes_with_leading_zeros_are_categories_even_once_the_zeros_are_gone():
    encoding = trained(zip=[f"{2134 + n % 25 * 700:05}" for n in N])
    assert len(encoding.labels) == 25
    for rows in (saved({"zip": ["02134"]}), {"zip": [2134]}, {"zip": [2134.0]}):
        assert later(encoding, rows).levels == ("02134",)


def test_declared_and_typed_categories_are_categories():
    table = pd.DataFrame({"zip": 10_000 + N % 25, "y": NOISE})
    typed = pl.DataFrame({"zip": table.zip.astype(str).tolist(), "y": NOISE})
    typed.cast({"zip": pl.Categorical}).write_parquet("a.parquet")
    enum = typed.cast({"zip": pl.Enum(typed["zip"].unique())})
    datasets = [load(source) for source in (table.astype({"zip": "category"}), "a.parquet", enum)]
    for dataset in [*datasets, load(saved(table), column="ZIP=category")]:
        assert len(dataset.encoding.labels) == 25
        assert later(dataset.encoding, table.head(1)).levels == (str(table.zip[0]),)
    assert len(load(typed).encoding.labels) == 1


@pytest.mark.parametrize("library", [pd, pl])
@pytest.mark.parametrize(
    ("cell", "kind", "value"),
    [
        (date(1955, 3, 1), "date", seconds(1955, 3, 1)),
        (datetime(2024, 1, 1, 6, 30), "date", seconds(2024, 1, 1, 6, 30)),
        (pd.Timestamp("2024-01-01 18:00", tz="Etc/GMT-12"), "date", seconds(2024, 1, 1, 6)),
        (time(1, 30), "date", 5400),
        (timedelta(days=1, seconds=1.5), "number", 86_401.5),
        (Decimal("1.234"), "number", 1.234),
        (7, "number", 7),
        (True, "text", 0),
    ],
    ids=str,
)
def test_every_type_is_believed(library, cell, kind, value):
    frame = library.DataFrame({"x": [cell, None]})
    for source in [frame, frame.convert_dtypes()] if library is pd else [frame]:
        column = read_table(source, Settings()).column("x")
        assert column.kind == kind
        np.testing.assert_array_equal(column.values, [value, np.nan])


def test_a_column_is_what_the_user_says_it_is():
    table = {"day": days("%Y%m%d"), "code": [f"{n % 9:02}" for n in N], "n": NOISE, "y": N % 5}
    kinds = {"day": "date", "code": "number", "n": "id", "y": "number"}
    encoding = load(saved(table), column=kinds).encoding
    assert {f.name: f.kind for f in encoding.features} == {"day": "date", "code": "number"}
    assert (encoding.ids, encoding.target.kind) == (("n",), "regression")
    with pytest.raises(InputError, match="no column 'cod' for --column"):
        load("a.csv", column="cod=id")
    with pytest.raises(InputError, match="column code: no cell is a date"):
        load("a.csv", column="code=date")


def test_full_width_digits_are_numbers():
    wide = [text.translate({n: n + 0xFEE0 for n in range(33, 127)}) for text in ("12.5", "-3")]
    assert column_of(*wide).values.tolist() == [12.5, -3]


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


@pytest.mark.parametrize("name", ["air_quality_index", "store_id"])
def test_a_column_that_carries_signal_is_kept_whatever_its_name(name):
    for y in (N + NOISE, np.sin(N / 20) + NOISE / 3, np.where(N + 30 * NOISE > 150, "a", "b")):
        dataset = load({name: N * 7, "z": np.cos(N * N), "y": y})
        assert name in dataset.encoding.names
        assert f"Kept {name}" in " ".join(dataset.notes)
    assert load({name: N * 7, "z": NOISE, "y": NOISE + N / 1000}).encoding.names == [name, "z"]
    assert load({name: N * 7, "z": np.cos(N * N), "y": NOISE}).encoding.names == ["z"]


def test_a_counter_is_kept_if_the_target_follows_it_but_not_for_sorting_a_file():
    count, z = np.arange(ROWS), np.cos(N * N)
    assert "t" in load({"t": count, "z": z, "y": count + NOISE}).encoding.names
    assert "t" in load({"t": count, "z": z, "y": NOISE}, order_by="t").encoding.names
    assert "t" not in load({"t": count, "z": z, "y": NOISE}).encoding.names
    for y in (np.sort(NOISE), np.repeat(["b", "c", "a"], 100)):
        assert load({"Id": count, "z": z, "y": y}).encoding.names == ["z"]
    assert load(np.c_[count, z, np.sort(NOISE)], target="3").encoding.names == ["2"]


def test_every_column_left_out_is_named():
    constants = {f"c{n}": np.ones(ROWS) for n in range(12)}
    notes = " ".join(load(constants | {"x": N, "y": NOISE}).notes)
    assert all(f"{name} (constant)" in notes for name in constants)


def test_a_merge_of_spellings_is_shown_and_a_declared_category_is_never_merged():
    letters = np.array(["a", "A", "b", "B", "a", "b"])[N % 6]
    table = pd.DataFrame({"x": letters, "y": letters[::-1]})
    merged = load(table)
    assert "x ('a' = 'A', 'b' = 'B')" in " ".join(merged.notes)
    assert "--column y=category" in merged.warnings[0]
    for apart in (load(table.astype("category")), load(table, column=["x=category", "y=category"])):
        assert apart.encoding.target.classes == (("A", "a", "B", "b"),)
        assert apart.problem.x.sum(axis=1).max() == 1 and apart.problem.x.shape[1] == 4


@pytest.mark.parametrize("classes", [("NA", "EU", "APAC"), ("None", "1", "2")])
def test_a_common_class_that_may_mean_missing_is_named_and_either_option_settles_it(classes):
    path = saved({"x": NOISE, "y": np.array(classes)[N % 3]})
    with pytest.raises(InputError, match=f"is '{classes[0]}' in 100 rows"):
        load(path)
    assert load(path, missing=classes[0]).encoding.target.kind == "binary"
    declared = load(path, column="y=category", test=path)
    assert set(declared.encoding.target.classes[0]) == set(classes)
    assert not np.isnan(declared.encoding.labelled(path, Settings()).truth).any()


def test_test_labels_that_match_no_class_are_shown_beside_the_classes():
    labels = np.where(N % 2, "<=50K", ">50K")
    test = saved({"x": NOISE, "y": np.char.add(labels, ".")}, "test.csv")
    with pytest.raises(InputError, match=r"holds '.=?50K\.', and the training table's .*'>50K'"):
        load(saved({"x": NOISE, "y": labels}), test=test)


def test_an_encoding_holds_no_value_that_it_does_not_use():
    mail = [f"user{n}@example.com" if n < 96 else "none given" for n in N]
    encoding = trained(mail=mail, name=[f"Person {n}" for n in N])
    assert encoding.labels == ["mail = none given", "mail is rare"]
    assert not any(word in json.dumps(encoding.to_json()) for word in ("example.com", "Person"))


def test_the_text_encoding_is_remembered():
    Path("a.csv").write_text("x,y\n" + "é,1\ne,2\n" * 20, "cp1252")
    assert load("a.csv", encoding="cp1252").encoding.text_encoding == "cp1252"


def test_features_may_be_in_any_order():
    encoding = load({"a": N, "b": NOISE, "y": N % 37}).encoding
    swapped = replace(encoding, features=encoding.features[::-1])
    x, y = (e.inputs(e.read(np.array([[50.0, 1]]), Settings()))[0] for e in (encoding, swapped))
    np.testing.assert_array_equal(x, y[:, ::-1])


def test_other_rows_never_change_a_cell_of_a_column_that_stored_no_mark():
    whole, typed = trained(x=N * 20), load({"x": N * 20.5, "y": NOISE}).encoding
    alone, batch = saved({"x": ["1.234"]}), saved({"x": ["1.234", "2,5"], "n": "a"}, "b.csv")
    assert later(whole, batch).values.tolist() == [1234, 2.5]
    assert later(typed, alone).values == [1.234]
    for encoding, rows in ((whole, alone), (typed, batch)):
        with pytest.raises(InputError, match=r"'1.234' could have .* --decimal"):
            later(encoding, rows)
        assert later(encoding, rows, decimal="comma").values[0] == 1234


def test_dotted_thousands_beside_smaller_numbers_are_not_taken_as_decimals():
    with pytest.raises(InputError, match=r"'1.250' could have .* --decimal"):
        column_of("850", "1.250")
    assert column_of("850", "1.250", decimal="comma").values.tolist() == [850, 1250]
    assert column_of("0", "1.250").values.tolist() == [0, 1.25]


def test_a_fraction_is_never_read_as_a_percentage():
    encoding = trained(x=[f"{n / 4}%" for n in N])
    for rows in ({"x": [0.25]}, saved({"x": ["0.25"]}), {"x": ["30%", "0.25"]}):
        with pytest.raises(InputError, match=r"could be 0.25% or 25%"):
            later(encoding, rows)
    assert later(encoding, {"x": [0.25, 30, 40]}).values.tolist() == [0.25, 30, 40]
    assert later(encoding, {"x": ["0.25%", "0"]}).values.tolist() == [0.25, 0]
    with pytest.raises(InputError, match=r"could be 0.25% or 25%"):
        column_of(*(f"{n}%" for n in N), "0.25")


def test_a_test_file_without_the_group_does_not_lend_it_another_column():
    table = pd.DataFrame({"g": N % 30, "x": NOISE, "y": N})
    test = saved(table.drop(columns="g") + 0.5, "test.csv", header=False)
    with pytest.raises(InputError, match="lacks the training table's column 1"):
        load(saved(table, header=False), target="3", group="1", test=test)


@pytest.mark.parametrize(
    "form", ["Rs. {}", "kr {}", "SEK {}", "{} m2", "{} sq. ft.", "{} µg/m3", "{} l/100km", "{}‰"]
)
def test_amounts_in_any_usual_unit_are_numbers(form):
    encoding = trained(x=[form.format(n) for n in N])
    assert later(encoding, {"x": [form.format(50)]}).values == [50]
    with pytest.raises(InputError, match="'NOK', and the training table had"):
        later(encoding, {"x": ["NOK 50"]})


def test_a_plural_is_the_same_unit():
    encoding = trained(x=[f"{n} years" for n in N])
    assert later(encoding, {"x": ["1 year", "2 Years"]}).values.tolist() == [1, 2]
    with pytest.raises(InputError, match="'m', and the training table had 'ms'"):
        later(trained(x=[f"{n} ms" for n in N]), {"x": ["1 m"]})


def test_a_unit_on_some_of_the_cells_is_named_and_does_not_make_an_id():
    with pytest.raises(InputError, match="has amounts in no unit, 'kg'"):
        column_of(*(f"{n}" if n % 3 else f"{n} kg" for n in N))


def test_accounting_zeros_and_typeset_minus_signs_are_numbers():
    assert column_of("$ 5.50", "$ -", "$-", "–$2").values.tolist() == [5.5, 0, 0, -2]
    assert column_of("5,50 €", "- €").values.tolist() == [5.5, 0]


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


FORMS = [
    *(
        st.floats(-1e7, 1e7).map(form.format)
        for form in ("{:,.2f}", "{:.3f}", "${:,.0f}", "{:g} kg")
    ),
    st.floats(0, 1e4).map(lambda n: f"{n:,.{int(n) % 3}f}".translate({44: 46, 46: 44})),
    st.integers(0, 120).map("{:03}".format),
    *(
        st.datetimes(datetime(1930, 1, 1), datetime(2040, 1, 1)).map(form.format)
        for form in ("{:%d/%m/%Y}", "{:%m/%d/%y %H:%M}", "{:%y-%m-%d}", "{:%Y-%m-%dT%H:%M}+02:00")
    ),
    st.sampled_from(["a", "A", "b ", "NA", "true", "1", "1.0"]),
    st.text("0123456789.,-+ $%()eEk:/'５"),  # noqa: RUF001
    st.text(),
]
COLUMNS = st.sampled_from(FORMS).flatmap(
    lambda form: st.lists(form | st.sampled_from([None, "", "NA"]) | form, min_size=1, max_size=30)
)


@seeded
@given(COLUMNS, st.sampled_from([None, "number", "text", "date"]), st.booleans(), st.data())
def test_any_text_is_a_column_or_an_error_and_any_of_its_rows_read_alike(
    texts, kind, declared, data
):
    try:
        whole = table_of(texts).column("x", kind, declared)
    except InputError:
        return
    rows = data.draw(st.lists(st.integers(0, len(texts) - 1), min_size=1, unique=True))
    try:
        part = table_of([texts[row] for row in rows]).column_like(whole)
    except InputError as error:  # the strays alone, which look like a file saved another way
        assert "give --d" in str(error) and len(rows) > 1
        return
    values = part.positions_in(whole.levels) if whole.kind == "text" else part.values
    missing = -2 if whole.kind == "text" else np.nan
    np.testing.assert_array_equal(values, np.nan_to_num(whole.values[rows], nan=missing))
