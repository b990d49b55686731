"""A raw ONNX graph predicts from columns as the model does."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import pandas as pd
import pytest
from onnxscript import ir
from torch import nn

import hpsearch
from hpsearch.core.settings import Settings
from hpsearch.data.encoding import _FEATURES, Encoding
from hpsearch.data.features import learn_feature
from hpsearch.data.reading.sources import read_table
from hpsearch.data.robust import learn_robust
from hpsearch.data.target import Target
from hpsearch.engine.rules import ACTIVATIONS
from hpsearch.model import raw
from hpsearch.model.nodes import ML, add_nodes
from hpsearch.model.onnx_file import save_onnx
from tests.support import ROOT, TARGETS, onnx_session, table_for

ROWS = 600
TINY = {"trials": 1, "folds": 1, "finalists": 1}
TYPES = {"tensor(float)": np.float32, "tensor(double)": np.float64}


def run(session, rows):
    feed = {}
    for wanted in session.get_inputs():
        cells = rows[wanted.name]
        if cells.dtype.kind == "M":
            cells = (cells - pd.Timestamp(0)).dt.total_seconds()
        dtype = TYPES.get(wanted.type)
        feed[wanted.name] = cells.to_numpy(dtype) if dtype else cells.fillna("").to_numpy(str)
    return session.run(None, feed)


def learned(table, y=None, missing=(), declared=False):
    """The encoding of the strong space, if there is a `y`, and else of the core one."""
    read = read_table(table, Settings(missing=missing), [])
    columns = [read.column(name, "text" if declared else None, declared) for name in read.names]
    features = [
        learn_feature(c) if y is None else learn_robust(c, y[:, None], True) for c in columns
    ]
    target, schema = Target("regression", ("y",)), {c.name: c.schema for c in columns}
    return Encoding(tuple(features), target, tuple(read.names), (), missing, schema)


def encoder(encoding):
    """The part of the graph before the networks, which takes no time to export."""
    columns, x = raw.encoded(encoding)
    x.declared("x", np.float32, ["rows", len(encoding.labels)])
    inputs = [column.value for column in columns]
    graph = ir.Graph(inputs, [x.value], nodes=[], opset_imports={"": 20, ML: 2}, name="encoder")
    add_nodes(graph, [x.value])
    return ir.to_proto(ir.Model(graph, ir_version=9))


def assert_encodes_alike(encoding, rows):
    session = onnx_session(encoder(encoding).SerializeToString())
    expected = encoding.inputs(encoding.read(rows, Settings()))[0]
    for count in (len(rows), 1, 0):
        np.testing.assert_allclose(run(session, rows[:count])[0], expected[:count], 1e-5, 1e-5)
    return {each.name: each.type for each in session.get_inputs()}


def varied(seed=0):
    """Columns for every type of feature, and a target that takes two numbers for levels."""
    rng = np.random.default_rng(seed)
    shop, route = rng.integers(0, 50, ROWS), rng.integers(0, 40, ROWS)
    table = pd.DataFrame(
        {
            "age": rng.integers(18, 80, ROWS),
            "share": rng.random(ROWS),
            "spend": rng.lognormal(6, 2, ROWS).round(2),
            "flag": rng.integers(0, 2, ROWS),
            "shop": 100 + 7 * shop,
            "route": route / 7,
            "plan": rng.choice(
                ["Basic", "Plus plan", "Pro", "Old"], ROWS, p=[0.5, 0.3, 0.197, 0.003]
            ),
            "town": [f"Town {n}" for n in rng.integers(0, 150, ROWS)],
            "joined": np.datetime64("1969-01-01") + rng.integers(0, 900, ROWS),
            "seen": np.datetime64("2024-01-01T00:00:00") + rng.integers(0, 2_000_000, ROWS),
        }
    )
    for name in ("spend", "route", "plan", "joined"):
        table[name] = table[name].mask(rng.random(ROWS) < 0.1)
    return table, 20 + np.sin(shop**2.0) + np.cos(route**2.0) + rng.normal(0, 0.1, ROWS)


def later_rows():
    """With what training never showed: gaps in every column, new levels, and far values."""
    rows = varied(seed=1)[0]
    rows = rows.mask(np.random.default_rng(2).random(rows.shape) < 0.05)
    rows.loc[:4, "age"] = [-1e30, 1e30, np.inf, -np.inf, 41.5]
    rows.loc[:2, "shop"], rows.loc[:1, "spend"] = [0, 101, 9999], [-5, 1e12]
    rows.loc[0, ["plan", "town"]], rows.loc[1, "seen"] = "New", pd.Timestamp("2090-01-01")
    return rows


def test_every_type_of_feature_has_a_graph_form_that_encodes_as_it_does():
    table, y = varied()
    encodings = [learned(table), learned(table, y)]
    features = [feature for encoding in encodings for feature in encoding.features]
    assert {type(feature) for feature in features} == set(_FEATURES) == set(raw.FORMS)
    assert [f.name for f in features if getattr(f, "codes", ())] == ["shop", "route"]
    for encoding in encodings:
        types = assert_encodes_alike(encoding, later_rows())
        assert list(types) == list(table)
        assert list(types.values()) == [
            f"tensor({name})" for name in ["float"] * 6 + ["string"] * 2 + ["double"] * 2
        ]


@pytest.mark.parametrize(
    ("levels", "options", "cells"),
    [
        (["Plus plan", "McCoy"], {}, ["PLUS PLAN", "pLus Plan", " mccoy", "MCCOY ", "Mc Coy"]),
        (["Café", "Лид"], {}, ["CAFÉ", "café", "Cafe\u0301", "ЛИД", "лид", "Cafe"]),
        (["a", "b"], {}, ["", " ", "NA", "n/a", "NaN", "nUll", "?", "None", "???"]),
        (["a", "b", "Unknown"], {"missing": ("Unknown",)}, ["Unknown", "unknown", "A"]),
        (
            ["a b", "ab", "a  b c"],
            {},
            ["  A   b ", "a b c", "a b c  ", "a b c d", "a b c d e f", "a"],
        ),
        (["a b", "c"], {"missing": ("Not known",)}, ["Not known", "not known", "A  B"]),
        (["a b", "a  b"], {"declared": True}, [" a  b", "A B"]),
        (["word " * 1500 + "end", "b"], {}, ["WORD " * 1500 + "END", "word " * 1500]),
        ([True, False], {}, ["true", "FALSE", "1", "0", "1.0", "2"]),
        (["02134", "10001"], {}, ["2134", "2134.0", "10001.0", "213"]),
        (["1", "2", "x"], {}, ["1.0", "2", "01", "X"]),
        (["a", "A", "b"], {"declared": True}, ["a", "A", "b", "B", " a"]),
        (["NA", "EU"], {"declared": True}, ["NA", "na", "eu", "null"]),
    ],
)
def test_a_category_is_matched_in_the_spellings_that_predict_matches(levels, options, cells):
    encoding = learned(pd.DataFrame({"c": [*levels * 5, None]}), **options)
    assert encoding.features[0].kind == "text"
    assert_encodes_alike(encoding, pd.DataFrame({"c": [*map(str, levels), *cells]}))


def test_a_number_that_was_declared_missing_is_missing():
    table = pd.DataFrame({"n": [*range(20), -999, -99.9]})
    encoding = learned(table, missing=("-999", "-99.9", "unknown"))
    assert encoding.features[0].low == 0
    assert_encodes_alike(encoding, table)


def test_numbers_keep_their_precision_and_are_float64_only_where_they_must_be():
    table, y = varied()
    fine = pd.DataFrame(
        {
            "latitude": (47.5 + table.share / 100).round(4),
            "large": (table.share * 1e12).round(),
            "reading": 1e9 + table.share,
            "account": 100_000_000 + table.shop // 7,
            "sum": np.resize([0.1, 0.3, 0.1 + 0.2, 0.5], ROWS),
        }
    )
    encoding = learned(fine, y)
    assert encoding.features[3].codes
    types = assert_encodes_alike(encoding, fine)
    assert list(types.values()) == ["tensor(float)"] * 2 + ["tensor(double)"] * 3


def test_a_column_of_numbers_adds_one_node_and_its_constant():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(50, 110))).add_prefix("n")
    y = table.n0.to_numpy()
    few, many = (len(encoder(learned(table.iloc[:, :n], y)).graph.node) for n in (10, 110))
    assert many - few == 2 * 100


def assert_predicts_alike(model, rows):
    save_onnx(model, Path("m.onnx"), raw=True)
    onnx.checker.check_model("m.onnx", full_check=True)
    session = onnx_session("m.onnx")
    assert [each.name for each in session.get_inputs()] == model.encoding.names
    outputs, predictions = model.outputs(model.encode(rows)), model.predict(rows)
    for count in (len(rows), 1, 0):
        output, *labels = run(session, rows[:count])
        np.testing.assert_allclose(output, outputs[:count], rtol=1e-5, atol=1e-5)
        assert [each.tolist() for each in labels] == (
            [] if model.encoding.target.is_numeric else [predictions[:count].tolist()]
        )
    return [each.name for each in session.get_outputs()]


def test_the_strong_space_predicts_numbers_alike_whatever_the_columns_are_called():
    names = {
        "age": "x",
        "share": "output",
        "spend": "value 1",
        "plan": "größe / m²",
        "flag": "rows",
    }
    table, y = varied()
    table = table.rename(columns=names).assign(y=y)
    model = hpsearch.run(table, target="y", param=["epochs=3"], **TINY).model
    assert {"levels", "sines.mix", "linear.weight"} <= model.members[0].weights.keys()
    assert assert_predicts_alike(model, later_rows().rename(columns=names)) == ["output_"]


@pytest.mark.parametrize(
    ("kind", "loss"),
    [("regression", loss) for loss in ("mse", "msle", "poisson")]
    + [(kind, None) for kind in ("binary", "multiclass", "multilabel", "multitarget")],
)
def test_unlike_mlps_are_averaged_alike_without_being_traced(kind, loss, monkeypatch):
    monkeypatch.delattr("torch.onnx.export")
    table = table_for(kind)
    if loss:
        table[TARGETS[kind]] = table[TARGETS[kind]].abs()
    space = {"activation": list(ACTIVATIONS), "depth": [0, 2], "units": 5, "epochs": 2}
    space |= {"lr": 0.05, "optimizer": "adam"}
    options = {"sampler": "grid", "folds": 2, "finalists": 8, "holdout": 0, "loss": loss}
    model = hpsearch.run(table, target=TARGETS[kind], space=space, **options).model
    assert {m.config.activation for m in model.members if m.config.depth} == set(ACTIVATIONS)
    shares = enumerate(model.members, 1)
    model = replace(model, members=tuple(replace(m, share=share) for share, m in shares))
    assert_predicts_alike(model, table_for(kind, seed=1))


def test_a_model_of_format_1_gives_labels_under_its_threshold():
    folder = ROOT / "tests" / "stored"
    model, rows = (
        hpsearch.load(folder / "format-1.safetensors"),
        pd.read_csv(folder / "format-1.csv"),
    )
    rows = rows.astype({f.name: "M8[s]" for f in model.encoding.features if f.kind == "date"})
    eager = replace(model, threshold=float(np.quantile(model.predict_proba(rows)[:, 1], 0.1)))
    assert (eager.predict(rows) != model.predict(rows)).any()
    assert assert_predicts_alike(eager, rows) == ["output", "prediction"]
    saved = onnx.load("m.onnx")
    assert (saved.ir_version, {o.domain: o.version for o in saved.opset_import}) == (
        9,
        {"": 20, ML: 2},
    )


def test_conv1d_gives_classes_that_are_numbers_as_numbers():
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(90, 9))).add_prefix("t")
    rows["y"] = 10 * np.digitize(rows.t0, [-0.5, 0.5])
    space = {"network": "conv1d", "filters": 4, "depth": 1, "epochs": 10, "lr": 0.05}
    model = hpsearch.run(rows, target="y", space=space, **TINY).model
    assert model.classes.tolist() == [0, 10, 20]
    assert_predicts_alike(model, rows)


def own_network(params, inputs, outputs):
    return nn.Sequential(nn.Linear(inputs, 6), nn.LayerNorm(6), nn.GELU(), nn.Linear(6, outputs))


def test_an_own_network_gives_each_target_its_labels():
    options = {"target": TARGETS["multilabel"], "network": own_network, "param": ["epochs=3"]}
    model = hpsearch.run(table_for("multilabel"), **options, **TINY).model
    assert_predicts_alike(model, table_for("multilabel", seed=1))
