"""The commands, their errors, and the documents that describe them."""

import csv
import io
import re
import subprocess
import sys
from pathlib import Path

import click
import pytest
import torch

from hpsearch.cli import hpsearch as group
from hpsearch.core.machine import usable_cores, usable_memory
from tests.support import QUICK_FLAGS, ROOT, stored, table_for


def test_run_prints_the_ranking_the_test_and_the_verdict_on_one_screen(cli):
    ran = cli("run", "boston", *QUICK_FLAGS, "--finalists=5")
    for expected in ("val MSE", "recheck", "On 173 test rows", "85.58", "the best baseline"):
        assert expected in ran.out
    assert len(ran.out.splitlines()) <= 25
    assert max(map(len, ran.out.splitlines())) <= 100
    assert not re.search(r"\d\.\d{6}", ran.out.replace("0.000", "0.").replace("0.00", "0."))
    assert "6/6 trials" in ran.err
    assert cli("best").out == ran.out


def test_json_has_the_promised_shape(cli):
    ran = cli("run", "boston", *QUICK_FLAGS, "--json")
    document = ran.json
    assert len(ran.out.splitlines()) == 1
    assert document == cli("best", "--json").json
    assert [document[key] for key in ("study", "kind", "loss")] == [
        "boston-tpe",
        "regression",
        "mse",
    ]
    assert list(document["trials"]) == ["complete", "pruned", "diverged"]
    assert {"number", "state", "val_loss", "epoch", "params"} <= document["best"][0].keys()
    assert (
        document["test"]["interval"][0] < document["test"]["loss"] < document["test"]["interval"][1]
    )
    assert document["baselines"] == pytest.approx(
        {"constant": 85.583, "linear": 22.6, "boosting": 11.61}, 0.01
    )
    assert len(cli("best", "--json", "--top=2").json["best"]) == 2


def test_trials_list_and_delete_work_on_what_is_stored(cli):
    cli("run", "iris", "boston", *QUICK_FLAGS, "--finalists=0")
    assert cli("best", "--json").json["study"] == "boston-tpe"
    trials = cli("trials", "iris-tpe", "--json").json
    rows = list(csv.DictReader(io.StringIO(cli("trials", "iris-tpe", "--csv").out)))
    assert [float(row["val_loss"]) for row in rows] == [trial["val_loss"] for trial in trials]
    assert len(cli("trials").out.splitlines()) == 7
    assert re.search(r"iris-tpe +done +6/6", cli("list").out)
    cli("delete", "iris-tpe", "--yes")
    assert [line["study"] for line in cli("list", "--json").json] == ["boston-tpe"]


def test_a_reader_that_leaves_is_no_failure(cli, spawn):
    for source in ("iris", "boston"):
        cli("submit", source, *QUICK_FLAGS, "--finalists=0")
    worker = spawn("worker", "--until-idle")
    worker.stdout.close()
    worker.stderr.close()
    assert worker.wait() == 0
    assert [line["state"] for line in cli("list", "--json").json] == ["done", "done"]
    trials = spawn("trials", "--csv")
    trials.stdout.close()
    assert (trials.stderr.read(), trials.wait()) == ("", 0)


def test_delete_asks_first(cli, monkeypatch):
    cli("submit", "iris")
    for answer, status, left in (("", 1, 1), ("n\n", 1, 1), ("y\n", 0, 0)):
        monkeypatch.setattr(sys, "stdin", io.StringIO(answer))
        cli("delete", "iris-tpe", status=status)
        assert len(cli("list", "--json").json) == left


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("iris --param optimizer=adamm", "did you mean 'adam'?"),
        ("iris --param unit=4", "did you mean 'units'?"),
        ("iris --param units=9..4", "is empty; try 4..9"),
        ("iris --param units=", "has no values"),
        ("iris --param units", "not NAME=VALUES"),
        ("iris --param units=2.5", "not a whole number"),
        ("iris --param lr=0..1", "a log range must be positive; try 1e-5"),
        ("iris --param lr=nan", "not a number"),
        ("iris --param dropout=1", "below 1"),
        ("iris --param units=16384 --param depth=64", "GB of memory"),
        ("iris --sampler tpee", "did you mean 'tpe'?"),
        ("iris --trails 5", "--trials"),
        ("iris --trials 0", "at least 1"),
        ("iris --time soon", "try 90s"),
        ("iris --loss mae", "does not apply"),
        ("iris --threshold f1", "does not apply"),
        ("iris --target x", "for your own table"),
        ("iris --from other", "no database"),
        ("iris --param network=conv1d --engine compiled", "use --engine torch"),
        ("iris --network absent:build", "cannot import"),
        ("iris --space wide --sampler grid", "give --trials"),
        ("iris --storage mysql://me:hidden@127.0.0.1/x", "not supported"),
        ("bostn", "did you mean 'boston'?"),
        ("absent.csv --target y", "absent.csv: cannot be read"),
        ("absent.toml", "absent.toml: cannot be read"),
    ],
)
def test_bad_options_get_one_line_and_create_nothing(cli, arguments, message):
    ran = cli("run", *arguments.split(), status=2)
    assert message in ran.err
    assert len(ran.err.splitlines()) == 1
    assert not list(Path().iterdir())


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
def test_asking_for_cuda_without_a_gpu_is_a_clear_error(cli):
    assert "use --device cpu" in cli("run", "iris", "--device=cuda", status=2).err


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('source = "iris"\ntrails = 3', "a.toml: unknown setting 'trails'; did you mean 'trials'?"),
        ('source = "iris"\n[space]\nunits = []', "a.toml: units: has no values"),
        ('source = "iris"\n[space]\nlr = 1e-4..1', "ranges need quotes"),
        ("trials = 3", "names no data"),
        ('source = ""', "a.toml: source is empty"),
        ('source = "data.csv"\ntest = ""', "a.toml: test is empty"),
    ],
)
def test_a_bad_study_file_is_named_with_its_fault(cli, text, message):
    Path("a.toml").write_text(text)
    assert message in cli("run", "a.toml", status=2).err
    assert not Path("hpsearch.db").exists()


def test_options_override_a_study_file_whose_paths_are_its_own(cli):
    Path("work").mkdir()
    table_for("binary").to_csv("work/data.csv", index=False)
    text = 'source = "data.csv"\r\ntarget = "churn"\r\ntrials = 9\r\n'
    text += "[space]\r\nunits = 4\r\ndepth = 1\r\n"
    Path("work/mine.toml").write_text(text, encoding="utf-8-sig")
    cli("run", "work/mine.toml", "--trials=2", "--param=depth=2", "--finalists=0")
    assert [(params["units"], params["depth"]) for *_, params in stored(name="mine")] == [
        (4, 2)
    ] * 2


def test_several_sources_go_on_past_a_failure(cli):
    ran = cli("run", "absent.toml", "iris", *QUICK_FLAGS, "--finalists=0", "--json", status=2)
    assert ran.json["study"] == "iris-tpe"


@pytest.mark.parametrize(
    "command",
    [
        "best",
        "trials",
        "list",
        "report",
        "dashboard",
        "predict a b",
        "export -o a.toml",
        "stop a",
        "delete a --yes",
    ],
)
def test_reading_a_mistyped_path_creates_nothing(cli, command):
    assert "no database at typo.db" in cli(*command.split(), "--storage=typo.db", status=2).err
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    ("name", "parameters", "low", "high"),
    [
        ("boston-linear", 13, 20, 27),
        ("boston-1-hidden", 701, 11, 19),
        ("boston-2-hidden", 3251, 9, 19),
        ("boston-no-activation", 701, 20, 30),
        ("iris-1-hidden", 83, 0, 0.4),
        ("phishing-2-hidden", 13301, 0, 0.2),
    ],
)
def test_the_books_studies_land_near_its_figures(request, cli, name, parameters, low, high):
    if "phishing" in name:
        request.getfixturevalue("tables")
    document = cli("run", ROOT / "studies" / f"{name}.toml", "--json").json
    assert sum(layer["parameters"] for layer in document["layers"]) == parameters
    assert low < document["test"]["loss"] < high


def test_the_books_grid_has_twenty_trials(cli):
    cli("submit", ROOT / "studies" / "boston-grid.toml")
    assert cli("list", "--json").json[0]["budget"] == 20


def test_help_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "hpsearch", "run", "--help"]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert not re.search(r"\| +(numpy|sqlalchemy|optuna)$", imports, re.MULTILINE)


def test_every_command_and_option_is_documented():
    docs = "".join(page.read_text() for page in (ROOT / "docs").glob("*.md"))
    for name, command in group.commands.items():
        assert f"`{name}" in docs
        for option in command.params:
            assert not isinstance(option, click.Option) or option.opts[-1] in docs


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        (
            "0::/job/step",
            {
                "job/cpu.max": "50000 100000",
                "job/step/cpu.max": "max 100000",
                "job/memory.max": "4096",
            },
        ),
        (
            "2:cpu,cpuacct:/job\n1:memory:/job",
            {
                "cpu/job/cpu.cfs_quota_us": "100",
                "cpu/job/cpu.cfs_period_us": "100",
                "memory/memory.limit_in_bytes": "4096",
            },
        ),
    ],
)
def test_cores_and_memory_follow_the_cgroup(tmp_path, membership, files):
    for name, text in (files | {"cgroup": membership}).items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    assert usable_cores(tmp_path, tmp_path / "cgroup") == 1
    assert usable_memory(tmp_path, tmp_path / "cgroup") == 4096
