"""A file as people save it gives the same study as a clean one, or a message with the cause."""

import csv
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hpsearch import InputError
from hpsearch.core.settings import parse_settings
from hpsearch.data.reading import delimited
from hpsearch.data.reading.sources import read_table
from hpsearch.data.tables import load_table
from tests.support import table_for

TABLE = table_for("binary", rows=260)
CLEAN = TABLE.to_csv(index=False)
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=60)


def digest(source, **options):
    return load_table(source, parse_settings({"target": "churn"} | options), False).digest


def saved(text, name="a.csv", encoding="utf-8"):
    Path(name).write_text(text, encoding, newline="")
    return name


def cells(*texts, separator=";", **options):
    text = f"id{separator}x\n" + "".join(
        f'r{n}{separator}"{cell}"\n' for n, cell in enumerate(texts)
    )
    return read_table(saved(text), parse_settings(options), ["x"]).column("x")


def written(**options):
    return TABLE.to_csv(**{"index": False} | options)


FORMS = {
    "tabs": written(sep="\t"),
    "bars": written(sep="|"),
    "semicolons and decimal commas": written(sep=";", decimal=","),
    "quoted decimal commas": written(decimal=","),
    "all quoted": written(quoting=csv.QUOTE_ALL),
    "spaces around quotes": written(quoting=csv.QUOTE_ALL).replace('","', '" , "'),
    "spaces": CLEAN.replace(",", " , "),
    "aligned": TABLE.replace("Plus plan", '"Plus plan"').to_string(index=False),
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "title": "Customers, March 2024\nExported 2024-03-01\n\n" + CLEAN,
    "padded title": "Customers,,,,,\n,,,,,\n" + CLEAN,
    "blank rows": CLEAN.replace("\nC-001", "\n\n  \n,,,,,\nC-001") + "\n\n",
    "blank columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "trailing separators": CLEAN.replace("\n", ",\n").replace(",\n", "\n", 1),
    "saved index": written(index=True),
    "shuffled index": TABLE.set_axis(range(520, 0, -2)).to_csv(),
    "row names from R": written(index=True)[1:],
    "header repeated": CLEAN.replace("\nC-0100", "\n" + CLEAN.split()[0] + "\nC-0100"),
    "total row": CLEAN + "Total,12000,99999.5,,,\n",
    "footnote": CLEAN + "\nSource: our records\n",
    "upper case": CLEAN.upper(),
    "day first": written(date_format="%d/%m/%Y"),
    "month first": written(date_format="%m/%d/%y"),
    "month names": written(date_format="%d %b %Y"),
    "timestamps": written(date_format="%Y-%m-%dT%H:%M:%SZ"),
    "currency": TABLE.assign(spend=TABLE.spend.map("${:,.2f}".format)).to_csv(index=False),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_file_as_people_save_it_is_the_same_study(form):
    assert digest(saved(FORMS[form])) == digest(saved(CLEAN, "clean.csv"))


def test_every_format_is_the_same_study():
    frame = pl.read_csv(CLEAN.encode(), try_parse_dates=True)
    frame.write_parquet("a [1].parquet")
    with pd.ExcelWriter("a.xlsx") as book:
        pd.DataFrame().to_excel(book, sheet_name="empty")
        TABLE.to_excel(book, sheet_name="data", startrow=2, startcol=1)
    kinds = [
        "string",
        "numeric",
        "real",
        "{Basic,'Plus plan',Pro}",
        'date "yyyy-MM-dd"',
        "{No,Yes}",
    ]
    head = "".join(f"@attribute {name} {kind}\n" for name, kind in zip(TABLE, kinds, strict=True))
    arff = saved(
        f"% hello\n@relation a\n{head}@data\n"
        + written(header=False).replace("Plus plan", "'Plus plan'"),
        "a.arff",
    )
    sources = [
        TABLE,
        TABLE.convert_dtypes(),
        TABLE.astype({"plan": "category"}),
        frame,
        "a [1].parquet",
        "a.xlsx",
        arff,
    ]
    assert {digest(source) for source in sources} == {digest(saved(CLEAN))}
    assert digest(saved(written(header=False)), target="6") == digest(TABLE)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_named_and_its_option_settles_it(encoding):
    path = saved(CLEAN.replace("Basic", "Bésic"), encoding=encoding)
    with pytest.raises(InputError, match="give its --encoding"):
        digest(path)
    assert digest(path, encoding=encoding) == digest(TABLE)


def test_an_ambiguous_date_is_named_and_its_option_settles_it():
    with pytest.raises(InputError, match=r"column x: '01/02/2024' .* --dates day-first"):
        cells("01/02/2024", "03/04/2024")
    assert cells("01/02/1970", dates="day-first").values[0] == 31 * 86400
    assert cells("01/02/1970 1:30 PM", dates="month-first").values[0] == 86400 + 13.5 * 3600


@pytest.mark.parametrize("cell", ["1,234", "1.234"])
def test_an_ambiguous_number_is_named_and_its_option_settles_it(cell):
    with pytest.raises(InputError, match="--decimal point or --decimal comma"):
        cells(cell, "950")
    assert {cells(cell, "950", decimal=mark).values[0] for mark in ("point", "comma")} == {
        1234,
        1.234,
    }


@pytest.mark.parametrize(
    ("texts", "numbers"),
    [
        (["1,234", "2,5"], [1.234, 2.5]),
        (["1,234", "2.5"], [1234, 2.5]),
        (["1.234", "1.234.567,5"], [1234, 1234567.5]),
        (["−5", "(6)", "7-", "1 000", "12%", "1e3"], [-5, -6, -7, 1000, 12, 1000]),
        (["1", " ", "NA", "-", "inf", "?"], [1, *[np.nan] * 5]),
    ],
)
def test_numbers_are_read_as_they_were_meant(texts, numbers):
    np.testing.assert_array_equal(cells(*texts).values, numbers)


def test_one_unit_after_every_number_makes_no_difference():
    assert digest(TABLE.assign(age=TABLE["age"].map("{} years".format, "ignore"))) == digest(TABLE)
    lengths = [f"{n},5m²" for n in range(12)]
    np.testing.assert_array_equal(cells(*lengths, "NA").values, [*np.arange(12) + 0.5, np.nan])
    assert cells(*lengths, "3 ha").unreadable == ("3 ha",)
    assert cells("36 months", "60 months").levels == ("36 months", "60 months")
    one_row = read_table(pd.DataFrame({"x": ["4 mm"]}), parse_settings({}), ["x"])
    assert one_row.column("x", "number").values == [4]


def test_none_is_a_category_and_codes_with_a_word_are_categories():
    assert cells("None", "Mild", " mild", "NA").levels == ("Mild", "None")
    assert cells(*["1", "2", "1", "2", "3+"] * 3).levels == ("1", "2", "3+")


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", {}, "has no rows"),
        ("a,churn\n", {}, "has no rows"),
        (CLEAN, {"target": "chrun"}, "The columns are customer, age, spend"),
        (CLEAN, {"target": None}, "with --target. The columns are customer"),
        (CLEAN, {"target": "joined"}, "holds dates"),
        (CLEAN, {"target": "customer"}, "choose another --target"),
        (CLEAN, {"kind": "regression"}, "try --kind binary"),
        (CLEAN, {"drop": "age,spend,plan,joined"}, "no column is left"),
        (CLEAN, {"order_by": "plan"}, "holds text"),
        (CLEAN, {"group": "plan", "folds": 5}, "too few"),
        (CLEAN.replace("Yes", "No"), {}, "has one value"),
        (CLEAN + "a,1,2,3,4,5,6\n", {}, "7 values on line 262"),
        (CLEAN + 'a,1,"2,3\n', {}, "quotation mark"),
    ],
    ids=lambda value: value[-12:] if isinstance(value, str) else None,
)
def test_a_table_that_cannot_work_says_why(text, options, message):
    with pytest.raises(InputError, match=message):
        digest(saved(text), **options)


@pytest.mark.parametrize("name", ["a.xlsx", "a.parquet", "a.arff", "a.csv.gz"])
def test_a_file_that_is_not_what_its_name_says_is_refused(name):
    with pytest.raises(InputError, match=name):
        digest(saved(CLEAN, name))


def test_a_workbook_with_two_tables_needs_a_sheet():
    with pd.ExcelWriter("a.xlsx") as book:
        TABLE.head(20).to_excel(book, sheet_name="old")
        TABLE.to_excel(book, sheet_name="new")
    with pytest.raises(InputError, match="old, new; choose one with --sheet"):
        digest("a.xlsx")
    assert digest("a.xlsx", sheet="new") == digest(TABLE)


def test_a_table_past_the_limits_is_refused():
    with pytest.raises(InputError, match="the limits are"):
        digest(np.zeros((2, 20_001)))


@seeded
@given(
    rows=st.lists(
        st.tuples(
            st.floats(-1e12, 1e12), st.text('ab ,;|"\né', min_size=1).map(lambda text: f"x{text}x")
        ),
        min_size=3,
        max_size=20,
    ),
    separator=st.sampled_from(",;\t|"),
    plain_rows=st.sampled_from([0, 250]),
)
def test_what_a_csv_writer_wrote_is_read_back(tmp_path_factory, rows, separator, plain_rows):
    path, rows = tmp_path_factory.mktemp("csv") / "a.csv", [(0.5, "word")] * plain_rows + rows
    with path.open("w", newline="") as file:
        csv.writer(file, delimiter=separator).writerows([("n", "text"), *rows])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "_CHUNK", 64)  # so that both readers take turns
        table = read_table(path, parse_settings({"decimal": "point"}), ["n"])
    texts = table.text("text").to_list()
    assert list(zip(table.column("n").values, texts, strict=True)) == rows
