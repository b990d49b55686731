"""A column's meaning is inferred once, and later rows are read by it."""

import json
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hpsearch import InputError
from hpsearch.core.settings import Settings
from hpsearch.data.reading.sources import read_table
from tests.columns import (
    NOISE,
    ROWS,
    N,
    days,
    later,
    load,
    saved,
    seconds,
    table_of,
    trained,
)
from tests.test_reading import seeded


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


def test_a_test_file_without_the_group_does_not_lend_it_another_column():
    table = pd.DataFrame({"g": N % 30, "x": NOISE, "y": N})
    test = saved(table.drop(columns="g") + 0.5, "test.csv", header=False)
    with pytest.raises(InputError, match="lacks the training table's column 1"):
        load(saved(table, header=False), target="3", group="1", test=test)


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
