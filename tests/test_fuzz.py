"""Whatever a file holds, it is read, or refused with a message. HPSEARCH_FUZZ=50 tries far more."""

import csv
import io
import os
from contextlib import suppress
from functools import cache
from pathlib import Path

import pandas as pd
import polars as pl
import tomli_w
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from hpsearch import InputError
from hpsearch.core.config import HYPERPARAMETERS
from hpsearch.core.request import Request, parse_request
from hpsearch.core.settings import SETTINGS, parse_settings
from hpsearch.data.reading.sources import Trained, read_rows, read_table

seeded = settings(
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=100 * int(os.environ.get("HPSEARCH_FUZZ", "1")),
    suppress_health_check=list(HealthCheck),  # examples share one folder, and overwrite one file
)

WORDS = ["", "", "a", "b", "y", "0", "1", "2", "3", "2016", "1,5", "NA", "Total", "a b c", "a (2)"]
ODD = ["*", "^a$", '"', '"a"', " ", "\t", "\r", "\x1c", "\ufeff", "²", "٣", "1:2", "%", "inf"]
cells = st.sampled_from(WORDS) | st.sampled_from(WORDS + ODD) | st.text(max_size=3)
even = st.integers(1, 5).flatmap(lambda n: st.lists(st.lists(cells, min_size=n, max_size=n)))
texts = st.builds(
    lambda rows, separator, times: "".join(separator.join(row) + "\n" for row in rows) * times,
    even | st.lists(st.lists(cells, max_size=5)),
    st.sampled_from(",,;\t| "),
    st.sampled_from([1, 1, 1, 70]),
)
options = st.fixed_dictionaries(
    {},
    optional={
        "header": st.sampled_from(["yes", "no"]),
        "separator": st.sampled_from([",", ";", "tab", "space", "§", "\\", "\0", "ab", ""]),
        "encoding": st.sampled_from(["utf8", "latin1", "utf-16", "utf-7", "zip", "idna", "\0"]),
        "sheet": st.just("Sheet1"),
    },
)
models = st.sampled_from(
    [
        Trained(["a", "b", "y"], ["a", "b"], "utf-8"),
        Trained(["a", "y"], ["a"], "cp1252"),
        Trained(["1", "2", "3"], ["1", "2"], "utf-8"),
        Trained(["1", "2016", "0"], ["2016"], "utf-16"),
    ]
)
suffixes = st.sampled_from([".csv", ".txt", ".arff", ".parquet", ".xlsx", ".xls", ".ods", ".gz"])


def read_both_ways(content, suffix, given_options, trained):
    path, reading = Path(f"a{suffix}"), parse_settings(given_options)
    path.write_bytes(content)
    for read, known in ((read_table, trained.inputs), (read_rows, trained)):
        with suppress(InputError):
            table = read(path, reading, known)
            assert len(table)
            assert table.names


@cache
def sound_file(suffix):
    columns, buffer = {"a": [1.5, 2.5, None], "b": ["x", "y", "z"]}, io.BytesIO()
    if suffix == ".parquet":
        pl.DataFrame(columns).write_parquet(buffer)
    elif suffix == ".xlsx":
        pd.DataFrame(columns).to_excel(buffer)
    else:
        buffer.write(b"@relation r\n@attribute a real\n@attribute b {x,y}\n@data\n1,x\n{0 2}\n")
    return buffer.getvalue()


@seeded
@given(st.binary() | texts.map(str.encode), suffixes, options, models)
def test_any_bytes_give_a_table_or_a_message(content, suffix, given_options, trained):
    read_both_ways(content, suffix, given_options, trained)


@seeded
@given(texts, st.just({}) | options, models)
def test_any_text_like_a_table_gives_a_table_or_a_message(text, given_options, trained):
    read_both_ways(text.encode(), ".csv", given_options, trained)


@seeded
@given(st.sampled_from([".parquet", ".xlsx", ".arff"]), st.data(), models)
def test_a_damaged_file_gives_a_table_or_a_message(suffix, data, trained):
    content = bytearray(sound_file(suffix))
    start, patch = data.draw(st.integers(0, len(content))), data.draw(st.binary(max_size=4))
    content[start : start + data.draw(st.sampled_from([len(patch), 1, 10**6]))] = patch
    read_both_ways(bytes(content), suffix, {}, trained)


@seeded
@given(
    st.lists(
        st.tuples(*[st.sampled_from(["", "1", "2", "2,5", "red", "New York"])] * 2), min_size=1
    ),
    st.sampled_from(",;\t|"),
    st.sampled_from([None, "r{}", "Total"]),
)
def test_rows_under_known_names_are_read_back_one_for_one(rows, separator, label):
    ids = ["id", *((label or "").format(n) for n in range(len(rows)))]
    lines = zip(ids, [("a", "b"), *rows], strict=True)
    with Path("a.csv").open("w", newline="") as file:
        writer = csv.writer(file, delimiter=separator)
        writer.writerows([name, *row] if label else row for name, row in lines)
    table = read_rows("a.csv", parse_settings({}), Trained(["id", "a", "b"], ["a", "b"], "utf-8"))
    assert table.frame["a", "b"].fill_null("").rows() == rows


SPELLED = [
    "1..3",
    "0..1",
    "..",
    "1..1e400",
    "a..b",
    "1,2",
    ",",
    "9" * 400,
    "9" * 400 + "..1",
    "nan",
]
SPELLED += ["1.." + "9" * 400, "true..2", "5m", "units=2", "=", "cost=1:2", "mlp", "a:b", "\0", ""]
keys = st.sampled_from([*SETTINGS, *HYPERPARAMETERS, "source", "base", "own"]) | st.text(max_size=3)
scalars = st.one_of(
    st.sampled_from([*SPELLED, 10**400, -(10**400)]),
    *(st.text(), st.integers(), st.floats(), st.booleans(), st.dates(), st.times(), st.datetimes()),
)
toml_values = st.recursive(
    scalars, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=2)
)


def parse(text):
    Path("a.toml").write_bytes(text.encode())
    with suppress(InputError):
        assert isinstance(parse_request("a.toml", {}), Request)


@seeded
@given(st.sampled_from([*SETTINGS, "source"]), toml_values)
def test_any_value_of_a_setting_gives_a_request_or_a_message(key, value):
    parse(tomli_w.dumps({"source": "iris", key: value}))


@seeded
@given(st.sampled_from([*HYPERPARAMETERS, "base", "own", "own"]), toml_values)
@example("units", 10**400)
@example("own", "9" * 400 + "..1")
def test_any_dimension_gives_a_request_or_a_message(key, value):
    parse(tomli_w.dumps({"source": "iris", "network": "a:b", "space": {key: value}}))


@seeded
@given(
    st.lists(
        st.sampled_from(['source = "iris"\n', "seed = ", "[space]\n", "[" * 2000, "9" * 5000, "\n"])
        | st.text(max_size=9)
    )
)
@example(["seed = ", "[" * 2000])
@example(["seed = ", "9" * 5000])
def test_any_study_file_gives_a_request_or_a_message(parts):
    parse("".join(parts))
