"""Small tables, and their columns as training and later rows read them."""

import json
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import polars as pl

from hpsearch.core.settings import Settings, parse_settings
from hpsearch.data.encoding import Encoding
from hpsearch.data.reading.table import Table
from hpsearch.data.tables import load_table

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
