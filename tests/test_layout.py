"""The table is found in a file, and rows to predict are neither lost nor added."""

import csv
import gzip
import io
import pickle
import tarfile
from pathlib import Path

import pandas as pd
import polars as pl
import pytest

from hpsearch import InputError
from hpsearch.core.settings import parse_settings
from hpsearch.data.reading import delimited
from hpsearch.data.reading.sources import Trained, read_rows, read_table

NAMES = "id,mass,plan,churn\n"
ROWS = "".join(
    f"C-{n},{n * 7 % 31}.5,{'ABC'[n % 3]},{'yes' if n % 2 else 'no'}\n" for n in range(30)
)
CUSTOMERS = Trained(["id", "mass", "plan", "churn"], ["mass", "plan"], "utf-8")
TWO = Trained(["id", "a", "b", "y"], ["a", "b"], "utf-8")
ONE = Trained(["x", "y"], ["x"], "utf-8")
UNNAMED = Trained(["1", "2", "3", "4", "5"], ["1", "2", "3", "4"], "utf-8")


def saved(content, name="a.csv"):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def training(content, names=(), name="a.csv", **options):
    return read_table(saved(content, name), parse_settings(options), names)


def predicting(content, trained=TWO, **options):
    return read_rows(saved(content), parse_settings(options), trained)


def lines(table):
    return ["|".join(cell or "" for cell in row) for row in table.frame.iter_rows()]


@pytest.mark.parametrize(
    ("text", "trained", "rows"),
    [
        ("a,b\n1,2\n,\n3,4\n", TWO, ["1|2", "|", "3|4"]),
        ("a,b\n,\n1,2\n,\n", TWO, ["|", "1|2", "|"]),
        (",\n1,2\n", TWO, ["|", "1|2"]),
        ("a,b\n,\n", TWO, ["|"]),
        ("a,b\n\n1,2\n  \n3,4\n\n", TWO, ["1|2", "3|4"]),
        ("a,b,y\n1,2,\n,,\n", TWO, ["1|2|", "||"]),
        ("id,a,b\nr1,1,2\n,,\nr3,3,4\n", TWO, ["r1|1|2", "||", "r3|3|4"]),
        ("b;a\n1,5;2,5\n", TWO, ["1,5|2,5"]),
        ("1,5;2,5\n", TWO, ["1,5|2,5"]),
        ("red,round\n", TWO, ["red|round"]),
        ("red,round\nblue,flat\n", TWO, ["red|round", "blue|flat"]),
        ("r1,,2,\n", TWO, ["r1||2|"]),
        ("r1,,,\nr2,1,2,3\nr3,4,5,6\n", TWO, ["r1|||", "r2|1|2|3", "r3|4|5|6"]),
        ("a,b\n,few\n1,2\n3,4\n", TWO, ["|few", "1|2", "3|4"]),
        ("id,a,b\nr1,few,many\nr2,1,2\n", TWO, ["r1|few|many", "r2|1|2"]),
        ("id,a,b\nAnn,few,many\nBo,1,2\n", TWO, ["Ann|few|many", "Bo|1|2"]),
        ("x\n5\n", ONE, ["5"]),
        ("5\n", ONE, ["5"]),
        ("x\n1,5\n2,5\n3,5\n", ONE, ["1,5", "2,5", "3,5"]),
        ("x\nNew York\nSan Jose\n", ONE, ["New York", "San Jose"]),
        ("New York\nSan Jose\n", ONE, ["New York", "San Jose"]),
        ('x\n1\n\n3\n""\n\n', ONE, ["1", "", "3", ""]),
        ("1,2,3,4\n7,9,8,6\n", UNNAMED, ["1|2|3|4", "7|9|8|6"]),
        ("0,1,2,3\n7,9,8,6\n", UNNAMED, ["0|1|2|3", "7|9|8|6"]),
        ("p,q,r,s\nt,u,v,w\n", UNNAMED, ["p|q|r|s", "t|u|v|w"]),
    ],
)
def test_every_row_to_predict_is_kept_in_order(text, trained, rows):
    assert lines(predicting(text, trained)) == rows


@pytest.mark.parametrize("last", ["Total,5,A,no", "mean,15.5,,", "Ann Lee,,,", "C-99,,,", ",,A,"])
def test_a_last_row_that_could_be_data_is_a_row(last):
    table = predicting(f"{NAMES}{ROWS}{last}\n", CUSTOMERS)
    assert lines(table)[30:] == [last.replace(",", "|")]


def test_blank_rows_are_kept_on_the_fast_path_too(monkeypatch):
    monkeypatch.setattr(delimited, "_CHUNK", 8)
    table = predicting("a,b\n" + "x^,2\n,\n,\n,\n" * 100)
    assert lines(table) == ["x^|2", "|", "|", "|"] * 100
    assert "300 rows of blanks" in table.warnings[0]


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("Customers in March\n\n" + NAMES + ROWS, "Customers in March"),
        ("Customers in March\n\n" + ROWS, "Customers in March"),
        ("0,1,2,3\n" + NAMES + ROWS, "0, 1, 2, 3"),
        (NAMES + ",kg,,\n" + ROWS, "kg"),
        (NAMES + ",-,,\n" + ROWS, "'-'"),
        ("```csv\n" + NAMES + ROWS + "```\n", "```csv"),
        (NAMES + ",,Response,Response\n" + ROWS, "Response"),
        (NAMES + ROWS.replace("C-9,", "\ufeff" + NAMES + "C-9,"), "repeats its header"),
        (NAMES + ROWS + ",,,\n,,,\n", "2 rows of blanks"),
        (NAMES + ROWS + "\nOur records\n", "Our records"),
        (NAMES + ROWS + ",,,\nSource: our records,,,\n", "Source: our records"),
        (NAMES + ROWS + "Total,456,,\n", "Total"),
    ],
    ids=lambda value: value if len(value) < 30 else "",
)
def test_a_line_that_is_no_row_is_left_out_and_named(text, named):
    table = predicting(text, CUSTOMERS)
    assert lines(table) == ROWS.replace(",", "|").split()
    assert named in table.warnings[0]


def test_units_are_no_row_where_the_target_has_one_too():
    assert lines(predicting("a,b,y\nkg,cm,EUR\n1,2,3\n4,5,6\n")) == ["1|2|3", "4|5|6"]


def test_a_line_that_may_be_no_row_is_named():
    assert "values on line 3" in predicting("a,b\n1,2\npage 2\n3,4\n").warnings[0]
    assert "'END', which was taken as a row" in predicting("a,b\n1,2\nEND\n").warnings[0]
    assert "'kg', which was taken as a row" in predicting("a,b\n,kg\n1,2\n").warnings[0]
    assert "'Sum', which was taken as a row" in predicting("id,a,b\nr,1,2\nSum,3,4\n").warnings[0]


def test_a_header_is_known_by_its_names_even_if_they_are_numbers():
    years = Trained(["2015", "2016", "2017"], ["2015", "2016"], "utf-8")
    table = predicting("2016,2015\n1,2\n2016,2015\n", years)
    assert (table.names, lines(table)) == (["2016", "2015"], ["1|2", "2016|2015"])
    assert len(predicting("1,2\n2015,2016\n", years)) == 2


@pytest.mark.parametrize("header", ["a,c", "c,d"])
def test_a_header_with_other_names_is_not_a_row(header):
    table = predicting(f"{header}\n1,2\n3,4\n")
    assert (table.has_header, table.names) == (True, header.split(","))


def test_a_value_too_many_in_a_lone_row_is_not_its_name():
    with pytest.raises(InputError, match="2 names in its header but 3 values"):
        predicting("a,b\n1,234,5\n")


def test_a_sheet_gives_the_same_rows_to_predict_as_text_does():
    with pd.ExcelWriter("a.xlsx") as book:
        pd.DataFrame().to_excel(book, sheet_name="empty")
        pd.DataFrame({"x": [1, None, 3]}).to_excel(book, sheet_name="new", index=False, startrow=2)
    assert lines(read_rows("a.xlsx", parse_settings({}), ONE)) == ["1", "", "3"]


@pytest.mark.parametrize("trained", ["cp1252", "utf-16", "utf-16-le"])
@pytest.mark.parametrize("repeated", [False, True])
def test_the_encoding_is_remembered_and_utf8_still_reads_as_utf8(trained, repeated):
    options = {"encoding": trained} if repeated else {}
    for encoding in (trained, "utf-8", "utf-8-sig"):
        table = predicting("x\nCafé\n".encode(encoding), ONE._replace(encoding=trained), **options)
        assert (table.names, lines(table)) == (["x"], ["Café"])


def test_an_encoding_that_is_given_overrides_the_remembered_one():
    trained = ONE._replace(encoding="cp1252")
    assert lines(predicting("x\nЩи\n".encode("cp1251"), trained, encoding="cp1251")) == ["Щи"]


def test_years_are_names_in_training_and_in_predicting(tables):
    path = tables / "world-population.csv"
    table = read_table(path, parse_settings({}), ["2016"])
    assert (len(table), table.find("--target", ["2016"])) == (264, ["2016"])
    rows = read_rows(path, parse_settings({}), Trained(table.names, table.names[4:-2], "utf-8"))
    assert rows.frame.equals(table.frame)


@pytest.mark.parametrize(
    ("name", "target", "rows"), [("abalone.csv", "9", 4177), ("ECG200_TRAIN.txt", "1", 100)]
)
def test_a_target_that_is_a_position_makes_no_header(tables, name, target, rows):
    table = read_table(tables / name, parse_settings({}), [target])
    assert (table.has_header, len(table)) == (False, rows)


def test_a_number_is_a_name_only_where_it_cannot_be_a_position():
    text = "400,2,550\n" + "".join(f"{n},{n * 3},{n % 4}\n" for n in range(20))
    assert training(text, ["550"]).names == ["400", "2", "550"]
    assert not training(text, ["2"]).has_header


@pytest.mark.parametrize("header", [None, "yes"])
@pytest.mark.parametrize("names", [["churn"], ["4"]])
@pytest.mark.parametrize(
    "top",
    [
        "0,1,2,3\n" + NAMES,
        "Customers\n1,2,3,4\n" + NAMES,
        NAMES + "1,2,3,4\n",
        NAMES + ",,Response,Response\n",
        NAMES + ",kg,,\n",
        NAMES + "-,kg,-,-\n",
        NAMES + 'Who?,How heavy?,Which?,Gone?\n"{q}","{r}","{s}","{t}"\n',
    ],
)
def test_column_numbers_units_and_questions_make_no_difference(top, names, header):
    table = training(top + ROWS, names, header=header)
    assert table.frame.equals(training(NAMES + ROWS).frame)
    assert bool(table.warnings) == top.startswith(NAMES)


@pytest.mark.parametrize("first", ["C-77,unknown,D,maybe", ",heavy,A,", ",3,,"])
def test_an_odd_first_row_of_data_is_trained_on(first):
    assert len(training(f"{NAMES}{first}\n{ROWS}", ["churn"])) == 31


def test_a_survey_of_words_and_ticked_boxes_loses_only_its_second_heading():
    rows = "".join(f"{n},{'ab'[n % 2]},{'cde'[n % 3]},{'Red' * (n % 2)}\n" for n in range(100, 130))
    text = "id,q,r,Colours\n,Response,Response,Red\n" + rows
    trained = Trained(["id", "q", "r", "Colours"], ["q", "Colours"], "utf-8")
    for table in (training(text, ["r"]), predicting(text, trained)):
        assert lines(table) == rows.replace(",", "|").split()


def test_blank_rows_are_not_trained_on():
    assert lines(training("a,b\n1,2\n,\n3,4\n,\n")) == ["1|2", "3|4"]


def test_repeated_names_stay_distinct():
    assert training("a (3),a,a\n1,2,3\n").names == ["a (3)", "a", "a (3) (3)"]


def test_a_name_that_looks_like_a_pattern_is_a_name():
    assert lines(training("^a.*$,*,y\n1,2,3\n")) == ["1|2|3"]


def archive(mode):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=mode) as tar:
        tar.addfile(tarfile.TarInfo("a.csv"))
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("content", "name", "cause"),
    [
        ("+1 1:0.5 3:-1\n-1 2:1 3:0.25\n" * 9, "a.txt", "LIBSVM"),
        ('{"a": 1, "b": "x"}\n' * 9, "a.jsonl", "JSON"),
        ('[\n  {\n    "a": 1\n  }\n]\n', "a.csv", "JSON"),
        ("<!DOCTYPE html>\n<p>Please, sign in</p>\n", "a.csv", "HTML"),
        (archive("w:gz"), "a.tgz", "unpack it"),
        (archive("w"), "a.csv", "unpack it"),
        (gzip.compress(ROWS.encode()), "a.csv", "unpack it"),
        (ROWS.replace("C-2,", "C-2\0,"), "a.csv", "NUL character on line 3"),
        (pickle.dumps([1]), "a.pkl", "pickle"),
        (bytes(range(256)), "a.bin", "if not, save the table as CSV"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 11 else "",
)
def test_a_file_that_is_no_table_of_text_is_named_for_what_it_is(content, name, cause):
    with pytest.raises(InputError, match=cause):
        training(content, name=name)


@pytest.mark.parametrize("quote", ["", '"'])
def test_a_cell_may_be_of_any_length(quote):
    limit, cell = csv.field_size_limit(), "word " * 30_000 + "end"
    table = training(f"{NAMES}C-77,1,{quote}{cell}{quote},no\n{ROWS}")
    assert (table.frame["plan"][0], csv.field_size_limit()) == (cell, limit)


def test_an_arff_file_keeps_its_declared_types():
    head = "@relation r\n@attribute zip {02134,1.10}\n@attribute n integer\n@data\n"
    frame = training(head + "02134,2.5\n?,?\n1.10,3\n", name="a.arff").frame
    assert frame.dtypes == [pl.Categorical, pl.Float64]
    assert frame.rows() == [("02134", 2.5), (None, None), ("1.10", 3)]
