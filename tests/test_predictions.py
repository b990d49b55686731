"""What comes back from a model: labels as written, every id, and nothing below a floor."""

import io
import shutil
import sys
from dataclasses import replace
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pandas as pd
import polars as pl
import pytest
import torch

import hpsearch
from hpsearch.core.errors import HpsearchError, InputError
from hpsearch.core.settings import Settings
from hpsearch.data.writing import write_csv
from tests.columns import NOISE, ROWS, N, saved
from tests.support import ROOT, onnx_session

SPACE = {"units": 8, "depth": 1, "optimizer": "adam", "lr": 0.03, "epochs": 20}


def fitted(source, **options):
    return hpsearch.run(source, target="y", space=SPACE, folds=1, **options).model


def scored(model, rows):
    file = io.BytesIO()
    write_csv(model.scored(rows, Settings()), file)
    return pd.read_csv(io.BytesIO(file.getvalue()), dtype=str)


@pytest.mark.parametrize(
    ("written", "in_python"),
    [
        (["1.1", "1.10", "1.2"], None),
        (["01", "02"], None),
        (["01", "02", "03"], None),
        (["-25%", "50%", "75%"], None),
        (["FALSE", "TRUE"], None),
        (["+", "-"], None),
        (["False", "True"], [False, True]),
        (["0", "1"], [0, 1]),
        (["0.0", "1.0"], [0.0, 1.0]),
    ],
    ids=str,
)
def test_labels_come_back_as_they_were_written(written, in_python):
    codes = N % len(written)
    path = saved({"x": codes + NOISE / 20, "y": np.array(written)[codes]})
    model = fitted(path)
    predictions = scored(model, path)
    assert predictions.prediction.tolist() == np.array(written)[codes].tolist()
    assert set(predictions) == {"prediction", *(f"p_{label}" for label in written)}
    np.testing.assert_array_equal(model.predict(path), np.array(in_python or written)[codes])
    assert type(model.predict(path).tolist()[0]) is type((in_python or written)[0])


@pytest.mark.parametrize("dtype", [None, "category"])
@pytest.mark.parametrize("labels", [[3, 7], [1.0, 2.5], [False, True], ["1", "2"], ["NO", "No!"]])
def test_typed_labels_come_back_in_their_type(labels, dtype):
    y = pd.Series(np.array(labels)[N % 2], dtype=dtype)
    table = pd.DataFrame({"x": N % 2 + NOISE / 20, "y": y})
    predictions = fitted(table).predict(table).tolist()
    assert predictions == y.tolist()
    assert type(predictions[0]) is type(labels[0])


def test_ids_come_back_exactly_however_they_are_headed():
    long_ids = [str(1234567890123456789 + int(n)) for n in N]
    names = [f"row {n}" for n in N]
    table = pd.DataFrame({"order_id": long_ids, "prediction": names, "x": NOISE, "y": 2 * NOISE})
    model = fitted(saved(table))
    assert model.encoding.names == ["x"]
    for rows in (
        "a.csv",
        table.astype({"order_id": "Int64"}),
        saved(table.rename(columns={"order_id": "Order ID"}), "spelled.csv"),
        saved(table.drop(columns="y"), "bare.csv", header=False),
    ):
        predictions = scored(model, rows)
        assert predictions.iloc[:, 0].tolist() == long_ids
        assert predictions.input_prediction.tolist() == names


def test_a_target_that_is_never_negative_is_never_predicted_so(cli):
    table, far = {"x": N, "y": N + NOISE}, {"x": [-200, 150]}
    model = fitted(table)
    cli("export", "-o", "m.onnx")
    x = model.encode(far)
    graph = onnx_session("m.onnx").run(None, {"x": x})[0]
    for outputs in (model.predict(far), model.to_torch()(torch.from_numpy(x)).detach(), graph):
        assert outputs[0] == 0 and outputs[1] > 100
    assert fitted(table | {"y": N - 20.0}).predict(far)[0] < 0


def test_estimators_use_exactly_the_columns_that_they_are_given():
    x = np.c_[np.arange(ROWS), np.ones(ROWS), np.full(ROWS, np.nan), NOISE]
    estimator = hpsearch.TunedMLPRegressor(1, space=SPACE, folds=1).fit(x, x[:, 0])
    assert sorted(estimator.model_.encoding.names) == ["x0", "x1", "x2", "x3"]
    assert estimator.score(x, x[:, 0]) > 0.99


@pytest.mark.parametrize("name", ["amounts", "flags"])
def test_a_model_of_format_1_reads_units_zones_and_marks_as_it_did(cli, name):
    stored = ROOT / "tests" / "stored"
    shutil.copy(stored / f"release-0.1-{name}.safetensors", "m.safetensors")
    predicted = cli("predict", "m.safetensors", stored / "release-0.1-rows.csv").out
    expected = Path(stored / f"release-0.1-{name}.predictions.csv").read_text()
    new, old = (pd.read_csv(io.StringIO(text)) for text in (predicted, expected))
    pd.testing.assert_frame_equal(new, old, atol=1e-6)


def test_an_estimators_column_may_have_any_name():
    x = np.random.default_rng(0).normal(size=200)
    frame = pd.DataFrame({"y1": x, "Y_1": x[::-1], "target 1": x % 1})
    estimator = hpsearch.TunedMLPRegressor(trials=3, folds=1).fit(frame, 2 * x + 1)
    assert sorted(estimator.model_.encoding.names) == sorted(frame)
    assert estimator.score(frame, 2 * x + 1) > 0.95


@pytest.fixture
def visits():
    """A table with an id, a group, a note that the model leaves out, and a model of it."""
    table = pd.DataFrame({"row_id": N + 1000, "site": N // 10, "x": NOISE, "y": NOISE > 0})
    table["plan"] = np.array(["basic", "plus"])[N % 2]
    model = fitted(table, group="site", study="s")
    return table.assign(note="007", prediction="NA"), model


def test_keep_copies_columns_as_they_were_written_after_the_ids_and_the_group(cli, visits):
    table, _ = visits
    path = saved(table.assign(x="1.50"))
    written = cli("predict", "s", path, "--keep=note,x", "--keep=prediction").out
    header, first, *_ = written.splitlines()
    assert header == "row_id,site,note,x,input_prediction,prediction,p_False,p_True"
    assert first.startswith(f"{N[0] + 1000},{N[0] // 10},007,1.50,NA,True,")
    error = cli("predict", "s", path, "--keep", "nope", status=2).err
    assert "no column 'nope' for --keep" in error and "note" in error
    bare = cli("predict", "s", saved(table[["x", "plan"]])).out
    assert bare.startswith("prediction,")


def test_the_time_column_is_copied_through():
    table = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=ROWS), "x": NOISE, "y": NOISE})
    path = saved(table)
    assert scored(fitted(path, order_by="day"), path).day[1] == "2024-01-02"


def test_pandas_rows_give_pandas_predictions_and_other_rows_give_polars(visits):
    table, model = visits
    rows = table.astype({"plan": "category"}).set_axis(N % 7)
    frame = model.predict_frame(rows, keep="plan")
    pd.testing.assert_frame_equal(frame.iloc[:, :3], rows[["row_id", "site", "plan"]])
    np.testing.assert_array_equal(frame.prediction, model.predict(rows), strict=True)
    np.testing.assert_allclose(frame[["p_False", "p_True"]], model.predict_proba(rows), atol=1e-6)
    assert model.predict_frame(rows.iloc[3]).index.tolist() == [N[3] % 7]
    other = model.predict_frame(table.to_dict("list"), keep=["plan"])
    assert isinstance(other, pl.DataFrame)
    assert other.to_dict(as_series=False) == frame.to_dict("list")


def test_records_are_predicted_as_the_rows_of_a_table_are(visits):
    table, model = visits
    rows = table[:3].assign(x=[0.5, None, -1], plan=["plus", "basic", None])
    expected = model.predict_proba(rows)
    records = [{"x": 0.5, "plan": "plus"}, {"plan": "basic", "x": None}, {"x": -1}]
    np.testing.assert_allclose(model.predict_proba(records), expected)
    for index, record in [(0, records[0]), (1, records[1]), (2, rows.iloc[2])]:
        np.testing.assert_allclose(model.predict_proba(record), expected[[index]])
    np.testing.assert_allclose(model.predict_proba([records[0] | {"tags": [1, 2]}]), expected[:1])
    for wrong, said in [
        ([], "no rows"),
        ({"x": 1}, "lacks plan"),
        ({"x": [1, 2], "plan": "ab"}, "one value for plan"),
        ([records[0], 5], "5 among its records"),
    ]:
        with pytest.raises(InputError, match=said):
            model.predict(wrong)


def test_a_saved_model_loads_and_a_failed_save_leaves_the_old_file(visits, monkeypatch):
    table, model = visits
    model.save("m.safetensors")
    with pytest.raises(InputError, match=r"end it with \.safetensors"):
        model.save("m.onnx")
    monkeypatch.setattr("os.fsync", Mock(side_effect=OSError("disk full")))
    with pytest.raises(HpsearchError, match="disk full"):
        replace(model, threshold=1.0).save("m.safetensors")
    np.testing.assert_array_equal(
        hpsearch.load("m.safetensors").predict(table), model.predict(table)
    )


def test_escapes_are_spelled_out_on_a_terminal_and_kept_in_a_pipe(cli, visits, monkeypatch):
    path = saved(visits[0][:2].assign(row_id="\x1b[2J\x9b"))
    assert "\x1b[2J\x9b," in cli("predict", "s", path).out
    monkeypatch.setattr(sys.stdout.buffer, "isatty", lambda: True)
    assert r"\x1b[2J\x9b," in cli("predict", "s", path).out


def test_predict_ends_quietly_when_its_reader_stops(visits, spawn):
    process = spawn("predict", "s", saved(pd.concat([visits[0]] * 50)))
    process.stdout.readline()
    process.stdout.close()
    assert process.stderr.read() == ""
