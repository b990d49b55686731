"""A study owns its settings: it depends on its command and its data, and on nothing else."""

import json
import shutil
from functools import partial
from pathlib import Path

import pytest
from torch import nn

import hpsearch
from hpsearch import api
from hpsearch.core import config, presets
from hpsearch.core.dimensions import Range
from hpsearch.core.steering import Steering
from hpsearch.data import features, splits
from hpsearch.tabular import drafting, objective
from tests.support import QUICK, QUICK_FLAGS, ROOT, essence, stored, table_for
from tests.test_store import sql

SALES = ("run", "sales.csv", "--target=value", *QUICK_FLAGS, "--json")
OLD = ("--param=units=4..8", "--param=epochs=10", "--folds=2", "--finalists=1")
OLD_RUN = ("run", "format-1.csv", "--target=churn", *OLD, "--json")


@pytest.fixture
def sales():
    table_for("regression").to_csv("sales.csv", index=False)


@pytest.fixture
def format_1():
    """A database that release 0.1 wrote, and what its `best --json` said of each study."""
    folder = ROOT / "tests" / "stored"
    shutil.copy(folder / "format-1-many.sqlite", "hpsearch.db")
    shutil.copy(folder / "format-1.csv", ".")
    return json.loads((folder / "format-1-many.json").read_text())


def change_the_defaults(patch):
    patch.setitem(presets.CORE, "lr_multiple", Range(1.0, 2.0))
    patch.setitem(config.BASE_LR, "adam", 0.5)
    patch.setattr(presets, "PROMISING", {})
    patch.setattr(drafting, "Steering", partial(Steering, first_results=2, later_share=0.9))
    patch.setattr(drafting, "DEFAULT_WINDOW", 2)
    patch.setattr(presets, "_SMALL_TABLE", 10)
    patch.setattr(features, "_has_long_tail", lambda column: False)


@pytest.mark.parametrize("queued", [False, True])
def test_a_study_goes_on_from_what_it_stored_when_the_defaults_change(
    cli, sales, monkeypatch, queued
):
    command = ("sales.csv", "--target=value", "--space=core", "--param=units=4..8", "--json")
    expected = cli("run", *command, "--trials=30", "--storage=whole.db").json
    cli("submit" if queued else "run", *command, f"--trials={30 if queued else 9}")
    change_the_defaults(monkeypatch)
    later = ("worker", "--until-idle", "--json") if queued else ("run", *command, "--trials=30")
    assert cli(*later).json["test"] == expected["test"]
    assert stored() == stored("whole.db")
    cli("run", *command, "--trials=3", "--storage=new.db")
    assert stored("new.db") != stored()[:3]


def test_a_command_that_names_its_study_need_not_repeat_its_options(cli, sales):
    cli(*SALES, "--seed=3", "--drop=spend", "--study=mine")
    ran = cli("run", "sales.csv", "--study=mine", "--trials=8", "--finalists=0")
    assert "--seed 3" in ran.err and "--drop spend" in ran.err
    cli(*SALES, "--seed=3", "--drop=spend", "--trials=8", "--storage=whole.db")
    assert stored() == stored("whole.db")


def test_a_command_that_names_no_study_does_not_take_on_anothers_options(cli, sales):
    cli(*SALES, "--seed=3")
    ran = cli(*SALES)
    assert ran.json["study"] == "sales-tpe-2"
    assert "sales-tpe has seed 3, not 0" in ran.err
    assert "superseded" not in cli("predict", "sales-tpe", "sales.csv").err


def test_a_study_does_not_depend_on_the_cores(monkeypatch):
    studies = []
    for cores in (2, 16):
        monkeypatch.setattr(objective, "usable_cores", lambda cores=cores: cores)
        options = QUICK | {"trials": 40, "finalists": 0, "storage": f"{cores}.db"}
        studies.append(essence(hpsearch.run("iris", **options).trials))
    assert studies[0] == studies[1]
    wide = hpsearch.run("iris", window=16, **options)
    assert (wide.summary.study.name, essence(wide.trials) == studies[0]) == ("iris-tpe-2", False)


def test_submit_sizes_the_window_for_its_jobs(cli):
    cli("submit", "iris", "--jobs=20")
    cli("run", "iris", "--trials=2", "--finalists=0")
    assert api.summary_of("iris-tpe", None).study.spec.window == 20
    assert len(cli("list", "--json").json) == 1


def test_the_order_of_the_columns_makes_no_difference():
    table = table_for("binary")
    first = hpsearch.run(table, target="churn", **QUICK)
    for storage in ("hpsearch.db", "other.db"):
        second = hpsearch.run(table.iloc[:, ::-1], target="churn", storage=storage, **QUICK)
        assert second.name == "churn-tpe"
        assert (essence(second.trials), second.test) == (essence(first.trials), first.test)


def test_a_refreshed_table_is_a_new_study_and_both_run_and_predict_say_so(cli, sales):
    cli(*SALES)
    assert "superseded" not in cli("predict", "sales-tpe", "sales.csv").err
    table_for("regression", 250).to_csv("sales.csv", index=False)
    said = cli(*SALES).err
    assert "sales.csv has changed, from 160 to 200 tuning rows" in said
    assert "sales-tpe-2 is a new study" in said
    assert "superseded by sales-tpe-2" in cli("predict", "sales-tpe", "sales.csv").err
    assert "superseded by sales-tpe-2" in cli("best", "sales-tpe").out
    assert "superseded" not in cli("predict", "sales-tpe-2", "sales.csv").err
    assert "new study" not in cli(*SALES).err


def test_a_table_that_a_later_release_splits_differently_starts_from_the_old_best(
    cli, sales, monkeypatch
):
    old = cli(*SALES).json
    dealing_order = splits._dealing_order
    monkeypatch.setattr(splits, "_dealing_order", lambda *a: dealing_order(*a)[::-1])
    ran = cli(*SALES)
    assert "this release reads or splits sales.csv differently. It is kept" in ran.err
    assert stored()[0][-1] == pytest.approx(old["best"][0]["params"])


def test_no_output_replaces_a_table_that_a_study_came_from(cli, sales):
    table_for("regression", seed=1).to_csv("test.csv", index=False)
    shutil.copy("test.csv", "new.csv")
    cli(*SALES, "--test=test.csv")
    cli("export", "-o", "m.safetensors")
    Path("link.html").symlink_to("sales.csv")
    before = Path("sales.csv").read_bytes()
    for command in (
        "predict sales-tpe new.csv -o sales.csv",
        "predict sales-tpe new.csv -o ./test.csv",
        "predict m.safetensors new.csv -o sales.csv --storage absent.db",
        "report -o link.html",
    ):
        assert "would replace" in cli(*command.split(), status=2).err
    assert Path("sales.csv").read_bytes() == before
    for _ in range(2):
        cli("predict", "sales-tpe", "new.csv", "-o", "out.csv")


def test_the_report_says_what_was_done_to_the_table(cli):
    table = table_for("regression")
    table.loc[:9, "age"] = -999
    result = hpsearch.run(table, target="value", **QUICK)
    for report in (repr(result), cli("best").out):
        assert "Left out customer" in report and "--missing=-999" in " ".join(report.split())


def test_format_1_studies_open_with_the_same_numbers_and_reading_changes_nothing(cli, format_1):
    before = Path("hpsearch.db").read_bytes()
    for name, said in format_1.items():
        now = cli("best", name, "--json").json
        for trial, then in zip(now.pop("best"), said.pop("best"), strict=True):
            assert trial.items() >= then.items()
        assert now.items() >= said.items()
    cli("report", *format_1)
    line = cli("list", "--json").json[0]
    assert (line["target"], line["test_score"]["value"]) == (
        ["churn"],
        format_1[line["study"]]["test"]["loss"],
    )
    assert line["date"] > "2020"
    assert Path("hpsearch.db").read_bytes() == before


def test_a_format_1_study_is_extended_by_its_command(cli, format_1):
    before = stored(name="format-1-tpe")
    ran = cli(*OLD_RUN, "--trials=24")
    assert ran.json["study"] == "format-1-tpe"
    assert (stored()[:20], len(stored())) == (before, 24)
    assert sql("SELECT version FROM hpsearch_format") == [(2,)]


def test_a_format_1_study_that_is_now_split_differently_gives_way_to_a_new_one(cli, format_1):
    before = stored(name="timed")
    command = (*OLD_RUN, "--order-by=joined", "--study=timed", "--trials=4")
    ran = cli(*command)
    assert "reads or splits format-1.csv differently" in ran.err
    assert "timed-2 is a new study that starts from its best" in ran.err
    assert stored()[0][-1] == pytest.approx(format_1["timed"]["best"][0]["params"])
    assert cli(*command).json["study"] == "timed-2"
    assert stored(name="timed") == before
    assert "superseded by timed-2" in cli("predict", "timed", "format-1.csv").err


def test_queued_format_1_studies_run(cli, format_1):
    reports = map(json.loads, cli("worker", "--until-idle", "--json").out.splitlines())
    assert [report["study"] for report in reports] == ["waiting", "waiting-timed-2", "iris-tpe"]
    cli("run", "iris", *OLD, "--trials=30", "--space=wide", "--storage=new.db")
    assert stored(name="iris-tpe") == stored("new.db")


def test_a_format_1_study_of_an_own_network_learns_its_code_when_it_is_resumed(format_1):
    def network(activation):
        def build(params, inputs, outputs):
            return nn.Sequential(nn.Linear(inputs, 3), activation(), nn.Linear(3, outputs))

        build.__module__, build.__qualname__ = "old_net", "build"
        return build

    assert len(hpsearch.load("custom", network=network(nn.ReLU)).predict("format-1.csv")) == 60
    run = partial(hpsearch.run, "format-1.csv", study="custom", trials=3)
    assert len(run(network=network(nn.ReLU)).trials) == 3
    with pytest.raises(hpsearch.InputError, match="other code"):
        run(network=network(nn.Tanh))
