"""Columns, targets and splits, on made-up tables and on public ones."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hpsearch
from hpsearch.core.settings import parse_settings
from hpsearch.data.column import NUMBER, Column
from hpsearch.data.encoding import Encoding
from hpsearch.data.features import encode, learn_feature
from hpsearch.data.splits import Rows, hold_back, make_splits
from hpsearch.data.tables import load_table
from tests.support import QUICK_FLAGS, TARGETS, table_for
from tests.test_reading import seeded


def load(table, **options):
    return load_table(table, parse_settings(options), as_signal=False)


@pytest.mark.parametrize("engine", ["compiled", "torch"])
@pytest.mark.parametrize("kind", TARGETS)
def test_each_kind_of_task_is_inferred_and_learned(kind, engine):
    space = {"units": 16, "depth": 1, "optimizer": "adam", "lr": 0.02, "epochs": 20}
    result = hpsearch.run(
        table_for(kind, 400), target=TARGETS[kind], engine=engine, space=space, folds=1
    )
    assert result.to_json()["kind"] == kind
    assert result.test["loss"] < 0.6 * result.baselines["constant"]


@pytest.mark.parametrize(
    ("name", "target", "kind", "said"),
    [
        ("penguins.csv", "species", "multiclass", ""),
        ("winequality-red.csv", "quality", "multiclass", "240 rows repeat"),
        ("telco-churn.csv", "churn", "binary", "customerID (an id"),
        ("abalone.csv", "9", "regression", "extreme values in 4"),
        ("california-housing.csv", "median_house_value", "regression", "rare levels in ocean"),
        ("bike-day.csv", "cnt", "regression", "follows from casual, registered;"),
        ("AirQualityUCI.csv", "CO(GT)", "regression", "give --missing=-200"),
        ("credit-g.arff", "class", "binary", ""),
        ("ENB2012_data.xlsx", "Y1,Y2", "multitarget", ""),
        ("emotions.csv", "1,2,3,4,5,6", "multilabel", ""),
        ("ECG200_TRAIN.txt", "1", "binary", ""),
    ],
)
def test_each_public_table_works_as_it_stands(cli, tables, name, target, kind, said):
    test = ["--test", tables / "ECG200_TEST.txt"] if "ECG" in name else []
    command = ("run", tables / name, "--target", target, *test, "--json")
    strong = cli(*command, "--trials=1", "--folds=2", "--param=epochs=15").json
    assert strong["test"]["loss"] < strong["baselines"]["constant"]
    ran = cli(*command, *QUICK_FLAGS, "--space=core")
    assert ran.json["kind"] == kind
    assert ran.json["test"]["loss"] < ran.json["baselines"]["constant"]
    assert said in ran.err
    assert bool(ran.json["data"]["warnings"]) == (name[:3] in ("win", "bik", "Air", "ECG"))
    scored = cli("predict", ran.json["study"], tables / name).out.splitlines()
    assert len(scored) - 1 >= ran.json["data"]["tuning_rows"]


def test_ids_counters_constants_and_rows_with_no_target_are_left_out_and_named():
    table = table_for("regression").assign(
        row=range(1, 201), site="A", order_id=np.arange(200)[::-1] * 7
    )
    table.loc[:4, "value"] = np.nan
    dataset = load(table, target="value")
    assert dataset.encoding.names == ["age", "spend", "plan", "joined"]
    assert len(dataset.truth) + len(dataset.test.truth) == 195
    for words in (
        "5 rows",
        "row (a row counter)",
        "site (constant)",
        "order_id (an id",
        "customer (an id",
    ):
        assert words in " ".join(dataset.notes)


def test_a_code_for_missing_is_named_until_it_is_declared():
    table = table_for("regression")
    table.loc[:9, "age"] = table.loc[10:14, "value"] = -999
    assert "--missing=-999" in load(table, target="value").warnings[0]
    declared = load(table, target="value", missing="-999")
    assert not declared.warnings
    assert declared.digest == load(table.replace(-999, np.nan), target="value").digest


def test_a_column_that_gives_the_target_away_is_named_and_kept():
    table = table_for("binary")
    dataset = load(
        table.assign(status=table.churn.map({"Yes": "closed", "No": "open"})), target="churn"
    )
    assert "follows from status" in dataset.warnings[0]
    assert "status" in dataset.encoding.names


def test_a_rare_class_is_named_and_stays_among_the_tuning_rows():
    table = table_for("multiclass")
    table.loc[0, "tier"] = "unique"
    for seed in range(8):
        dataset = load(table, target="tier", seed=seed)
        assert "unique (1)" in dataset.warnings[0]
        assert "unique" in dataset.encoding.target.classes[0]


@pytest.mark.parametrize(
    ("labels", "positive"),
    [
        (("no", "yes"), "yes"),
        (("yes", "no"), "yes"),
        (("good", "bad"), "bad"),
        ((1, -1), "1"),
        ((True, False), "True"),
    ],
)
def test_the_positive_class_is_yes_or_else_the_rarer(labels, positive):
    table = table_for("binary").assign(churn=[labels[n % 4 == 0] for n in range(200)])
    assert load(table, target="churn").encoding.target.classes[0][1] == positive
    assert load(table, target="churn", positive=str(labels[0])).encoding.target.classes[0][
        1
    ] == str(labels[0])


def test_identical_rows_stay_on_one_side_of_every_split():
    table = table_for("binary", 100).drop(columns="customer")
    dataset = load(table.loc[[*range(100)] * 3], target="churn")
    assert not dataset.has_twin().any()
    for split in dataset.problem.splits:
        train, valid = (
            {row.tobytes() for row in dataset.problem.x[rows]}
            for rows in (split.train, split.valid)
        )
        assert not train & valid


def test_rows_that_repeat_by_chance_are_split_as_any_others():
    assert load(table_for("binary")[["plan", "churn"]], target="churn").has_twin().all()


def test_groups_stay_together_and_time_runs_one_way():
    table = table_for("regression")
    grouped = load(table.assign(shop=table.age), target="value", group="shop")
    assert "shop" not in grouped.encoding.names
    assert not set(grouped.test_x[:, 0]) & set(grouped.problem.x[:, 0])
    ordered = load(table, target="value", order_by="joined")
    times = ordered.problem.x[:, -1]
    assert ordered.test_x[:, -1].min() > times.max()
    assert all(
        times[split.train].max() < times[split.valid].min()
        for split in ordered.problem.splits[: ordered.folds]
    )


def test_one_wild_value_does_not_flatten_its_column():
    values = np.append(np.random.default_rng(0).normal(size=500), 1e9)
    column = Column("x", NUMBER, values)
    assert encode([learn_feature(column)], [column])[:500].std() > 0.4


def test_a_larger_table_takes_larger_batches_and_fewer_epochs():
    small, large = (load(table_for("binary", rows), target="churn") for rows in (200, 9000))
    assert (small.folds, large.folds) == (5, 1)
    assert small.usual.batch_size < large.usual.batch_size
    assert small.usual.epochs > large.usual.epochs


def test_an_encoding_survives_json():
    encoding = load(table_for("multilabel"), target="churn,older").encoding
    assert Encoding.from_json(json.loads(json.dumps(encoding.to_json()))) == encoding


NUMBERS = st.floats(-1e100, 1e100, allow_subnormal=False) | st.just(np.nan)


@seeded
@given(st.lists(NUMBERS, min_size=1, max_size=50), st.lists(NUMBERS, min_size=1, max_size=20))
def test_encoded_numbers_are_bounded_and_keep_their_order(tuning, later):
    feature = learn_feature(Column("x", NUMBER, np.array([*tuning, 1.0])))
    column = Column("x", NUMBER, np.sort(later))
    x = encode([feature], [column])
    assert np.abs(x).max() < 100
    assert (np.diff(x[: len(column.present), 0]) >= 0).all()


@seeded
@given(
    st.integers(0, 1000), st.integers(60, 400), st.integers(1, 4), st.integers(1, 6), st.booleans()
)
def test_splits_cover_every_row_keep_units_whole_and_are_stratified(
    seed, count, classes, folds, grouped
):
    rng = np.random.default_rng(seed)
    rows = Rows(
        rng.integers(0, count // 2, count) if grouped else np.arange(count),
        rng.integers(0, classes, count),
    )
    held, splits = hold_back(rows, 0.2, seed), make_splits(rows, folds, seed)
    assert not set(rows.units[held]) & set(rows.units[~held])
    assert sorted(np.concatenate([split.valid for split in splits])) == list(range(count))
    for split in splits:
        assert len(split.train) + len(split.valid) == count
        assert not set(rows.units[split.train]) & set(rows.units[split.valid])
    if not grouped:
        for part, share in [(held, 0.2), *((split.valid, 1 / len(splits)) for split in splits)]:
            counts = np.bincount(rows.strata[part], minlength=classes)
            assert np.abs(counts - share * np.bincount(rows.strata)).max() <= 1.001
