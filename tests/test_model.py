"""Predicting from raw rows, and exports that give the same predictions in their own runtimes."""

import io
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

import hpsearch
from hpsearch.core.files import replacing
from hpsearch.model import file
from tests.support import QUICK, QUICK_FLAGS, ROOT, TARGETS, onnx_session, stored, table_for


@pytest.fixture
def churn(cli):
    """A study, and a function from new rows to its predictions and warnings."""
    table_for("binary").to_csv("churn.csv", index=False)
    cli("run", "churn.csv", "--target=churn", *QUICK_FLAGS)

    def predict(rows, **saving):
        rows.to_csv("new.csv", **{"index": False} | saving)
        ran = cli("predict", "churn-tpe", "new.csv")
        return pd.read_csv(io.StringIO(ran.out)), ran.err

    return predict


def test_predict_takes_rows_in_any_form_and_copies_the_id(churn):
    rows = table_for("binary").head(60)
    expected, warnings = churn(rows)
    assert (list(expected), warnings) == (["customer", "prediction", "p_No", "p_Yes"], "")
    assert expected.customer.tolist() == rows.customer.tolist()
    assert (expected.prediction == rows.churn).mean() > 0.8
    messy = rows.drop(columns="churn").assign(plan=" " + rows.plan.str.upper(), extra=1)
    pd.testing.assert_frame_equal(
        churn(messy.iloc[:, ::-1].rename(columns=str.title), sep=";", decimal=",")[0].rename(
            columns={"Customer": "customer"}
        ),
        expected,
    )
    pd.testing.assert_frame_equal(churn(rows.drop(columns="churn"), header=False)[0], expected)
    pd.testing.assert_frame_equal(churn(rows.head(1))[0], expected.head(1), atol=1e-5)


def test_predict_warns_once_of_each_oddity_and_scores_every_row(churn):
    rows = table_for("binary").head(20).astype({"age": object})
    rows.loc[:2, "plan"], rows.loc[3:4, "age"], rows.loc[5, "spend"], rows.loc[6, "age"] = (
        "Gold",
        "old",
        1e30,
        None,
    )
    scored, warnings = churn(rows)
    assert scored.p_Yes.between(0, 1).tolist() == [True] * 20
    assert len(warnings.splitlines()) == 3
    for words in (
        "unseen categories in plan (3, such as 'Gold')",
        "age (2, such as 'old')",
        "training range in spend",
    ):
        assert words in warnings


def test_predict_names_a_missing_column_and_overwrites_no_input(cli, churn):
    table_for("binary").drop(columns="age").to_csv("new.csv")
    assert "lacks age" in cli("predict", "churn-tpe", "new.csv", "-o", "out.csv", status=2).err
    assert (
        "would replace" in cli("predict", "churn-tpe", "churn.csv", "-o", "churn.csv", status=2).err
    )
    assert not Path("out.csv").exists()


def test_text_from_the_data_cannot_become_a_formula(cli):
    table = (
        table_for("binary")
        .replace({"Yes": "=1+1", "No": "@no"})
        .rename(columns={"customer": "=id"})
    )
    table.loc[:2, "=id"] = ["-2+3", "-5", "a;=1"]
    table.to_csv("a.csv", index=False)
    cli("run", "a.csv", "--target=churn", *QUICK_FLAGS)
    cli("predict", "a-tpe", "a.csv", "-o", "out.csv")
    scored = pd.read_csv("out.csv")
    assert scored["'=id"][:2].tolist() == ["'-2+3", "-5"]
    assert set(scored.prediction) == {"'=1+1", "'@no"}
    assert '"a;=1"' in Path("out.csv").read_text()


def test_predict_does_not_import_pytorch(cli, churn):
    cli("export", "-o", "m.safetensors")
    for model in ("churn-tpe", "m.safetensors"):
        command = [
            sys.executable,
            "-X",
            "importtime",
            "-m",
            "hpsearch",
            "predict",
            model,
            "churn.csv",
        ]
        imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
        assert not re.search(r"\| +(torch|sklearn|optuna)$", imports, re.MULTILINE)


def assert_exports_agree(cli, model, rows, *flags):
    for suffix in ("safetensors", "pt2", "onnx"):
        cli("export", "-o", f"m.{suffix}", *flags)
    loaded = hpsearch.load("m.safetensors", network=model.build)
    np.testing.assert_array_equal(loaded.predict(rows), model.predict(rows))
    program, session = torch.export.load("m.pt2").module(), onnx_session("m.onnx")
    for x in (loaded.encode(rows), loaded.encode(rows)[:1]):
        with torch.no_grad():
            graphs = [run(torch.from_numpy(x)).numpy() for run in (program, loaded.to_torch())]
        for outputs in (*graphs, session.run(None, {"x": x})[0]):
            np.testing.assert_allclose(outputs, model.outputs(x), rtol=1e-4, atol=1e-5)
    with zipfile.ZipFile("m.pt2") as archive:
        contents = [archive.read(name) for name in archive.namelist()]
    assert not any(content.startswith((b"\x80\x02", b"PK")) for content in contents)  # no pickle
    assert str(ROOT).encode() not in b"".join([*contents, Path("m.onnx").read_bytes()])


@pytest.mark.parametrize("kind", ["binary", "multiclass", "multitarget"])
def test_each_export_gives_the_same_predictions_in_its_own_runtime(cli, kind):
    result = hpsearch.run(table_for(kind), target=TARGETS[kind], folds=1, **QUICK)
    assert_exports_agree(cli, result.model, table_for(kind, seed=1))


def test_an_exported_study_file_repeats_the_run(cli, churn):
    Path("elsewhere").mkdir()
    cli("export", "-o", "elsewhere/again.toml")
    cli("run", "elsewhere/again.toml", "--storage=other.db")
    assert stored("other.db") == stored()


def test_a_failed_write_leaves_the_old_file_whole():
    Path("m.onnx").write_text("old")
    with (
        pytest.raises(hpsearch.HpsearchError, match="No space"),
        replacing(Path("m.onnx")) as scratch,
    ):
        scratch.write_text("half")
        raise OSError(28, "No space left on device")
    assert [path.read_text() for path in Path().iterdir()] == ["old"]


def test_a_damaged_or_newer_model_file_is_refused(cli, churn, monkeypatch):
    model = hpsearch.load("churn-tpe")
    Path("cut.safetensors").write_bytes(file.to_bytes(model)[:-9])
    with monkeypatch.context() as patch:
        patch.setattr("hpsearch.model.saving.FORMAT", file.FORMAT + 1)
        Path("new.safetensors").write_bytes(file.to_bytes(model))
    assert "is damaged" in cli("predict", "cut.safetensors", "churn.csv", status=2).err
    assert "newer hpsearch" in cli("predict", "new.safetensors", "churn.csv", status=2).err


def test_conv1d_keeps_the_signals_shape_learns_it_and_exports(cli):
    rng = np.random.default_rng(0)
    x, y = rng.normal(0, 0.2, (200, 25)), np.arange(200) % 2
    x[range(200), rng.integers(0, 25, 200)] += 4 * y - 2  # a spike, anywhere
    table = np.column_stack([y, x])
    space = {
        "network": "conv1d",
        "filters": "4..8",
        "depth": 2,
        "epochs": 20,
        "optimizer": "adam",
        "lr": 0.02,
    }
    result = hpsearch.run(table, target=1, space=space, trials=2, folds=1, finalists=1)
    assert result.test["metrics"]["accuracy"] > 0.9
    assert result.best[0].params.keys() == {*space, "kernel_size"}
    assert np.corrcoef(result.model.encode(x).ravel(), x.ravel())[0, 1] > 0.99999
    assert_exports_agree(cli, result.model, x)


def test_the_example_of_an_own_network_runs_repeatably_and_exports(cli):
    study = ROOT / "studies" / "boston-residual.toml"
    options = {"trials": 3, "param": ["epochs=8", "dropout=0.2"], "finalists": 1}
    result = hpsearch.run(study, **options, jobs=2)
    hpsearch.run(study, **options, network=result.model.build, jobs=1, storage="other.db")
    assert stored("other.db") == stored()
    assert result.best[0].params["blocks"] in (1, 2, 3)
    assert result.test["loss"] < result.baselines["constant"]
    rows = ROOT / "hpsearch" / "data" / "boston.csv"
    assert_exports_agree(cli, result.model, rows, "--network=residual:build")


def test_an_own_networks_failures_are_counted_not_repeated():
    def build(params, inputs, outputs):
        if params["style"] == "raises":
            raise KeyError("oops")
        return torch.nn.Linear(inputs, outputs + (params["style"] == "wide"))

    space = {
        "style": ["raises", "wide", "fine"],
        "units": 4,
        "depth": 1,
        "optimizer": "sgd",
        "lr": [0.01, 0.1],
        "epochs": 2,
    }
    result = hpsearch.run("iris", network=build, space=space, finalists=0)
    assert result.to_json()["trials"] == {"complete": 2, "pruned": 0, "diverged": 0, "failed": 4}
    assert repr(result).count("2 trials failed: the network raised KeyError: 'oops'") == 1
    assert repr(result).count("wrong shape") == 1
    with pytest.raises(hpsearch.SearchError, match="returned NoneType"):
        hpsearch.run("iris", network=lambda *_: None, trials=2)


def test_code_is_never_imported_because_a_database_or_a_model_names_it(cli):
    code = "from torch import nn\nopen('imported', 'w').close()\n"
    code += "build = lambda p, i, o: nn.Linear(i, o)\n"
    Path("marker_net.py").write_text(code)
    table_for("binary").to_csv("a.csv", index=False)
    flags = (
        "a.csv",
        "--target=churn",
        "--network=marker_net:build",
        "--trials=1",
        "--param=epochs=2",
    )
    cli("run", *flags, "--jobs=1")
    Path("imported").unlink()
    del sys.modules["marker_net"]
    cli("submit", *flags, "--seed=1")
    assert "--network marker_net:build" in cli("worker", "--until-idle").err
    for command in (["best"], ["report"], ["export", "-o", "m.safetensors"]):
        cli(*command)
    for command in (
        ["predict", "a-tpe", "a.csv"],
        ["predict", "m.safetensors", "a.csv"],
        ["export", "-o", "m.pt2"],
    ):
        assert "if you trust that code" in cli(*command, status=2).err
    assert not Path("imported").exists()
    cli("worker", "--until-idle", "--network=marker_net:build", "--jobs=1")
    cli("predict", "a-tpe-2", "a.csv", "--network=marker_net:build")


def test_the_python_examples_in_the_docs_run(monkeypatch):
    run = hpsearch.run
    monkeypatch.setattr(
        hpsearch, "run", lambda *a, **k: run(*a, **k | {"trials": 2, "folds": 1, "finalists": 1})
    )
    table_for("binary").rename(columns={"churn": "Churn"}).to_csv("churn.csv", index=False)
    blocks = re.findall(
        r"```python\n(.*?)```", (ROOT / "docs" / "python.md").read_text(), re.DOTALL
    )
    assert blocks
    exec("\n".join(blocks), {"__name__": "docs"})


def test_the_examples_of_tune_in_the_docs_run():
    text = (ROOT / "docs" / "tune.md").read_text()
    exec(
        "\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL)),
        scope := {"__name__": "docs"},
    )
    assert scope["result"].best[0].params["x"] == pytest.approx(2, abs=0.7)
