"""A model is what it says it is: whole, and run by the code that trained it."""

import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from torch import nn

import hpsearch
from hpsearch.core.fingerprint import fingerprint
from tests.support import QUICK_FLAGS, ROOT, table_for
from tests.test_store import sql

CELL = """
from torch import nn
WIDTH = 8

class Block(nn.Module):
    def __init__(self, inputs, gain=1.0):
        super().__init__()
        self.layer, self.gain = nn.Linear(inputs, WIDTH), gain

    def forward(self, x):
        return nn.functional.relu(self.layer(x)) * self.gain

def build(params, inputs, outputs):
    return nn.Sequential(Block(inputs), nn.Linear(WIDTH, outputs))
"""
TINY = {"trials": 1, "folds": 1, "finalists": 1, "space": {"epochs": 3}}


def executed(cell, scope=None):
    exec(cell, scope := {"__name__": "__main__"} if scope is None else scope)
    return scope["build"]


def with_activation(activation, params, inputs, outputs):
    return nn.Sequential(nn.Linear(inputs, 4), activation, nn.Linear(4, outputs))


@pytest.mark.parametrize(
    "edit", [("relu", "tanh"), ("= 8", "= 9"), ("gain=1.0", "gain=2.0"), ("* self", "/ self")]
)
def test_an_edit_anywhere_in_a_networks_code_changes_its_fingerprint(edit):
    assert fingerprint(executed(CELL)) != fingerprint(executed(CELL.replace(*edit)))


def test_bound_arguments_and_closures_count():
    def closure(slope):
        return lambda *arguments: with_activation(nn.LeakyReLU(slope), *arguments)

    builds = [partial(with_activation, a) for a in (nn.ELU(1), nn.ELU(2), nn.Tanh())]
    builds += [closure(0.1), closure(0.2), closure(np.zeros(3)), closure(np.ones(3))]
    assert len(set(map(fingerprint, builds))) == len(builds)
    assert fingerprint(closure(0.1)) == fingerprint(builds[3])


def test_comments_running_the_network_and_the_process_do_not_count():
    build = executed(CELL)
    before = fingerprint(build)
    hpsearch.run("iris", network=build, **TINY).model.to_torch()
    assert fingerprint(build) == before
    script = (
        f"# Moved.\n\n{CELL}\nfrom {fingerprint.__module__} import *\nprint(fingerprint(build))"
    )
    Path("net.py").write_text(script)
    ran = subprocess.run([sys.executable, "net.py"], capture_output=True, text=True, check=True)
    assert ran.stdout.strip() == before


def test_an_edited_cell_trains_a_new_study_and_never_runs_the_old_weights(caplog):
    scope, rows = {"__name__": "__main__"}, ROOT / "hpsearch" / "data" / "boston.csv"
    first = hpsearch.run("boston", network=executed(CELL, scope), **TINY)
    again = hpsearch.run("boston", network=executed(CELL, scope), **TINY)
    assert again.trials == first.trials
    expected = again.model.predict(rows)
    edited = hpsearch.run("boston", network=executed(CELL.replace("relu", "tanh"), scope), **TINY)
    assert edited.summary.study.name == "boston-tpe-2"
    assert edited.test["loss"] != first.test["loss"]
    assert "other code for its network" in caplog.text
    for model in (first.model, hpsearch.load("boston-tpe", network=scope["build"])):
        for use in (partial(model.predict, rows), model.to_torch):
            with pytest.raises(hpsearch.InputError, match="not the one that these weights"):
                use()
    restored = hpsearch.load("boston-tpe", network=executed(CELL))
    np.testing.assert_array_equal(restored.predict(rows), expected)


def zeroed(data, at):
    return data[:at] + bytes(64) + data[at + 64 :]


def test_a_damaged_model_is_refused_in_a_file_and_in_the_database(cli):
    table_for("binary").to_csv("a.csv", index=False)
    cli("run", "a.csv", "--target=churn", *QUICK_FLAGS)
    cli("export", "-o", "m.safetensors")
    whole = Path("m.safetensors").read_bytes()
    for data in (
        zeroed(whole, len(whole) - 900),
        whole.replace(b'threshold\\": 0.5', b'threshold\\": 0.7'),
    ):
        Path("m.safetensors").write_bytes(data)
        assert "is damaged" in cli("predict", "m.safetensors", "a.csv", status=2).err
    for column, command in (("evidence", "best --threshold f1"), ("model", "predict a-tpe a.csv")):
        ((blob,),) = sql(f"SELECT {column} FROM hpsearch_models")
        sql(f"UPDATE hpsearch_models SET {column} = x'{zeroed(blob, len(blob) - 900).hex()}'")
        assert "a-tpe: is damaged" in cli(*command.split(), status=2).err
