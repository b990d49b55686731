"""More rows, columns or fits cost no more work than the job needs."""

import os

import numpy as np
import pandas as pd
import pytest

from hpsearch.core.settings import Settings
from hpsearch.data.column import NUMBER, Column
from hpsearch.data.tables import load_table
from hpsearch.tabular import experiment
from hpsearch.tabular.baselines import boosting, fit_baselines


def loaded(table, **options):
    return load_table(table, Settings(target=("y",), space="strong", **options), as_signal=False)


def test_of_many_columns_only_one_whose_values_matter_is_taken_for_a_category():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(400, 400)).round(2) / 0.8).add_prefix("x")
    table["shop"] = rng.integers(0, 100, 400)
    table["y"] = rng.normal(size=400)
    assert not any(feature.codes for feature in loaded(table).encoding.features)
    table["y"] = rng.normal(size=100)[table.shop] + table.y / 5
    assert [f.name for f in loaded(table).encoding.features if f.codes] == ["shop"]


def test_a_column_without_gaps_is_held_once():
    column = Column("a", NUMBER, np.arange(5.0))
    assert np.shares_memory(column.present, column.values)


def test_weighted_boosting_bins_each_column_once_for_all_its_fits(monkeypatch):
    rng, binned, calls = np.random.default_rng(0), boosting._binned, []
    table = pd.DataFrame(rng.random((400, 4)), columns=["a", "b", "w", "y"])
    monkeypatch.setattr(boosting, "_binned", lambda *pair: calls.append(1) or binned(*pair))
    fit_baselines(loaded(table, weight="w"), seed=0, threads=1)
    assert len(calls) == 2


@pytest.mark.parametrize(
    ("chosen", "spins"),
    [({}, "2000"), ({"GOMP_SPINCOUNT": "7"}, "7"), ({"OMP_WAIT_POLICY": "active"}, None)],
)
def test_openmp_loads_with_short_waits_unless_the_user_chose(chosen, spins, monkeypatch):
    seen = []
    monkeypatch.setattr(os, "environ", dict(chosen))
    monkeypatch.setattr(
        experiment, "import_module", lambda _: seen.append(os.environ.get("GOMP_SPINCOUNT"))
    )
    experiment._load_baselines()
    assert (seen, os.environ) == ([spins], chosen)
