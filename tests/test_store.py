"""The database: Optuna reads what we write, and studies keep their identity."""

import io
import shutil
import sqlite3
from contextlib import closing
from datetime import datetime, timedelta
from pathlib import Path

import optuna
import pandas as pd
import pytest
from optuna.storages._rdb.models import BaseModel
from optuna_dashboard import get_note, save_note
from sqlalchemy import create_engine
from sqlalchemy.dialects import postgresql
from sqlalchemy.schema import CreateTable

import hpsearch
from hpsearch.store import optuna_schema
from hpsearch.store.location import Location
from tests.postgres import PASSWORD
from tests.support import QUICK, QUICK_FLAGS, ROOT, SMALL, assert_optuna_agrees, stored, table_for

SEARCH = ("run", "iris", *QUICK_FLAGS, "--finalists=0")


def sql(statement, path="hpsearch.db"):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(statement).fetchall()


def test_our_copy_of_optunas_schema_is_optunas():
    def lines(table):
        text = str(CreateTable(table).compile(dialect=postgresql.dialect()))
        return {line.strip(" \t,") for line in text.splitlines()}, {i.name for i in table.indexes}

    for name, table in BaseModel.metadata.tables.items():
        assert lines(optuna_schema.metadata.tables[name]) == lines(table)
    assert optuna.storages.RDBStorage("sqlite://").get_head_version() == optuna_schema.REVISION


def test_stock_optuna_reads_back_what_was_written(storage):
    result = hpsearch.run(
        "boston", trials=40, finalists=1, space=SMALL | {"depth": "0..2", "lr": "1e-3..10"}
    )
    assert all(result.summary.counts.values())
    assert_optuna_agrees(storage, "boston-tpe")
    study, best = result.study, result.best[0]
    trial = study.best_trial
    assert (trial.number, trial.intermediate_values[best.epoch]) == (best.number, best.val_loss)
    assert trial.user_attrs.keys() == {"parameters", "best epoch", "seconds"}
    assert abs(trial.datetime_complete - datetime.now()) < timedelta(minutes=20)
    assert max(len(each.intermediate_values) for each in study.trials) <= 20
    assert study.metric_names == ["validation mse"]
    assert study.user_attrs["verdict"] == result.to_json()["verdict"]
    assert len(study.user_attrs) == 5


def test_a_long_study_gives_the_dashboard_its_first_curves_and_its_best(monkeypatch):
    monkeypatch.setattr("hpsearch.store.mirror._CURVES", 2)
    for trials in (30, 150):
        study = hpsearch.run("iris", sampler="random", trials=trials, finalists=0).study
    drawn = [trial.number for trial in study.trials if trial.intermediate_values]
    assert drawn[:2] == [0, 1] and study.best_trial.number in drawn[2:] and len(drawn) < 50


@pytest.mark.parametrize(
    ("change", "difference"),
    [
        ("--seed=1", "seed 0, not 1"),
        ("--param=units=4..9", "param units 4..16, not 4..9"),
        ("--param=optimizer=adam", "param optimizer"),
        ("--folds=2", "folds 5, not 2"),
        ("--pruner=none", "pruner asha, not none"),
    ],
)
def test_other_settings_are_another_study(cli, change, difference):
    cli(*SEARCH)
    before = stored()
    assert difference in cli(*SEARCH, change, "--study=iris-tpe", status=2).err
    assert [cli(*SEARCH, change, "--json").json["study"] for _ in range(2)] == ["iris-tpe-2"] * 2
    assert stored(name="iris-tpe") == before


def test_changed_data_is_another_study():
    table = table_for("regression")
    hpsearch.run(table, target="value", study="mine", **QUICK)
    with pytest.raises(hpsearch.InputError, match="other data"):
        hpsearch.run(
            table.assign(age=table.age[::-1].to_numpy()), target="value", study="mine", **QUICK
        )


def test_other_peoples_studies_stay_untouched(cli, storage):
    cli("submit", "boston")  # creates the database
    theirs = optuna.create_study(study_name="iris-tpe", storage=storage)
    theirs.optimize(lambda trial: trial.suggest_float("x", 0, 1), 3)
    before = theirs.trials
    assert cli(*SEARCH, "--json").json["study"] == "iris-tpe-2"
    assert "did not make" in cli(*SEARCH, "--study=iris-tpe", status=2).err
    cli("delete", "iris-tpe", "--yes", status=2)
    cli("delete", "iris-tpe-2", "--yes")
    assert optuna.load_study(study_name="iris-tpe", storage=storage).trials == before


def test_a_database_that_optuna_made_gains_our_tables_only_when_we_write(cli):
    optuna.create_study(study_name="theirs", storage="sqlite:///hpsearch.db")
    before = Path("hpsearch.db").read_bytes()
    assert cli("list", "--json").json == []
    assert Path("hpsearch.db").read_bytes() == before
    cli(*SEARCH)
    assert_optuna_agrees("sqlite:///hpsearch.db", "iris-tpe")


def test_a_study_deleted_through_optuna_is_not_confused_with_the_next(cli, storage):
    cli(*SEARCH)
    optuna.delete_study(study_name="iris-tpe", storage=storage)
    optuna.create_study(study_name="theirs", storage=storage)
    assert cli("list", "--json").json == []
    cli(*SEARCH, "--trials=2")
    assert len(stored()) == 2


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("UPDATE hpsearch_format SET version = 99", "from a newer hpsearch"),
        ("UPDATE alembic_version SET version_num = 'v9'", "Optuna schema v9"),
        ("DROP TABLE version_info", "another program's tables"),
    ],
)
def test_a_database_that_we_do_not_understand_is_refused_and_left_alone(cli, statement, message):
    cli(*SEARCH)
    sql(statement)
    before = Path("hpsearch.db").read_bytes()
    for command in (SEARCH, ["best"]):
        assert message in cli(*command, status=1).err
    assert Path("hpsearch.db").read_bytes() == before


def test_a_file_that_is_not_a_database_is_left_alone(cli):
    Path("notes.txt").write_text("my notes\n" * 200)
    assert "notes.txt: file is not a database" in cli(*SEARCH, "--storage=notes.txt", status=1).err
    assert Path("notes.txt").read_text() == "my notes\n" * 200


def test_a_moved_folder_keeps_its_queue_and_its_model(cli, monkeypatch, tmp_path):
    Path("old").mkdir()
    monkeypatch.chdir("old")
    table_for("binary").to_csv("data.csv", index=False)
    cli("submit", "data.csv", "--target=churn", *QUICK_FLAGS)
    monkeypatch.chdir(tmp_path)
    Path("old").rename("new 100%")
    cli("worker", "--until-idle", "--storage=new 100%/hpsearch.db")
    monkeypatch.chdir("new 100%")
    assert len(cli("predict", "data-tpe", "data.csv").out.splitlines()) == 201
    assert hpsearch.run("data.csv", target="churn", **QUICK).study.study_name == "data-tpe"


def test_the_note_is_kept_current_around_what_a_user_wrote():
    study = hpsearch.run("iris", **QUICK).study
    save_note(study, f"Before.\n\n{get_note(study)}\nAfter.")
    hpsearch.run("iris", **QUICK | {"trials": 7})
    note = get_note(study)
    assert (note[:7], note[-6:], "7 trials" in note, "6 trials" in note) == (
        "Before.",
        "After.",
        True,
        False,
    )
    line = next(line for line in note.splitlines() if "tuning rows" in line)
    save_note(study, note.replace(line, f"{line} Too few?"))
    hpsearch.run("iris", **QUICK | {"trials": 8})
    theirs, summary = get_note(study).split("### Current summary")
    assert theirs == f"Before.\n\n{line} Too few?\n\nAfter.\n\n"
    assert "8 trials" in summary and "7 trials" not in summary


def test_a_note_written_before_the_first_summary_is_kept_above_it(cli):
    cli("submit", *SEARCH[1:])
    study = optuna.load_study(study_name="iris-tpe", storage="sqlite:///hpsearch.db")
    save_note(study, mine := "Mine.\n\n\n    Indented. " + "Long. " * 500)
    cli(*SEARCH)
    assert get_note(study).startswith(f"{mine}\n\n### Current summary\n\n")
    assert "6 trials" in get_note(study)


@pytest.mark.parametrize("deleter", ["hpsearch", "optuna"])
@pytest.mark.parametrize("is_old", [False, True])
def test_sqlite_never_reuses_the_id_of_a_study(cli, deleter, is_old):
    if is_old:
        shutil.copy(ROOT / "tests" / "stored" / "format-1.sqlite", "hpsearch.db")
    else:
        cli("submit", "iris", "--study=old")
    [(id,)] = sql("SELECT study_id FROM studies")
    if deleter == "optuna":
        optuna.delete_study(study_name="old", storage="sqlite:///hpsearch.db")
    else:
        hpsearch.delete("old")
    cli("submit", "iris")
    assert sql("SELECT * FROM studies") == [(id + 1, "iris-tpe")]


def test_a_password_is_never_printed_stored_or_exported(cli, postgres, monkeypatch):
    url = postgres.new_url()
    monkeypatch.setenv("HPSEARCH_STORAGE", url)
    said = [*cli("run", "iris", *QUICK_FLAGS, "--storage", url), *cli("best", "--json")]
    for name in ("a.toml", "a.safetensors", "a.html"):
        said += cli("report" if "html" in name else "export", "-o", name)
        said.append(Path(name).read_text("latin-1"))
    said += cli("list", "--storage", f"{url}_absent", status=1)
    said += cli("list", "--storage", url.replace(PASSWORD, f"{PASSWORD}-wrong"), status=1)
    for odd in (f"x@{PASSWORD}", f"{PASSWORD}/x@y"):
        said += cli("list", "--storage", url.replace(PASSWORD, odd), status=2)
    said.append(repr(hpsearch.run("iris", storage=url, **QUICK).summary))
    assert PASSWORD not in "".join(said)


def test_a_study_and_a_model_in_format_1_still_open(cli):
    for name in ("format-1.sqlite", "format-1.safetensors", "format-1.csv"):
        shutil.copy(ROOT / "tests" / "stored" / name, name)
    Path("format-1.sqlite").rename("hpsearch.db")
    before = stored()
    from_study, from_file = (
        cli("predict", m, "format-1.csv").out for m in ("old", "format-1.safetensors")
    )
    assert from_study == from_file
    expected = (ROOT / "tests" / "stored" / "format-1.predictions.csv").read_text()
    new, old = (pd.read_csv(io.StringIO(text)) for text in (from_study, expected))
    pd.testing.assert_frame_equal(new, old, atol=1e-6)
    cli("report")
    cli(
        "run",
        "format-1.csv",
        "--target=churn",
        "--study=old",
        "--param=units=4",
        "--param=depth=1",
        "--folds=2",
        "--trials=5",
    )
    assert stored()[: len(before)] == before


def test_a_database_in_format_1_gains_its_new_column_when_it_is_written_to(cli, storage):
    cli(*SEARCH)
    engine = create_engine(Location.of(storage).url)
    with engine.begin() as connection:
        connection.exec_driver_sql("ALTER TABLE hpsearch_trials DROP COLUMN details")
        connection.exec_driver_sql("UPDATE hpsearch_format SET version = 1")
    engine.dispose()
    before = stored()
    cli(*SEARCH, "--trials=8")
    assert (stored()[:6], len(stored())) == (before, 8)


@pytest.mark.parametrize("spec", ["{", "[]", '{"kind": "binary", "steering": 1}'])
def test_a_damaged_spec_is_a_clear_error_and_its_study_can_be_deleted(cli, spec):
    cli("submit", "iris", "boston")
    sql(f"UPDATE hpsearch_studies SET spec = '{spec}' WHERE stem = 'iris-tpe'")
    for command in ("list", "best boston-tpe", "submit iris", "worker --until-idle"):
        assert "study iris-tpe are damaged" in cli(*command.split(), status=1).err
    cli("delete", "iris-tpe", "--yes")
    assert [line["study"] for line in cli("list", "--json").json] == ["boston-tpe"]
