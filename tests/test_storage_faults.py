"""A database that goes wrong under a run. It ends in the quiet study, or in a clear error."""

import os
import resource
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import optuna
import pytest

from hpsearch.store import mirror
from hpsearch.store.location import Location
from hpsearch.store.optuna_studies import cached_storage
from tests.subjects import COMMAND, FUNCTION, NETWORKS, ends_with, over, under_way
from tests.support import (
    assert_optuna_agrees,
    finished,
    stored,
)

TRIALS, RUN = NETWORKS.trials, NETWORKS.run()
URL = "sqlite:///hpsearch.db"


def assert_intact():
    with closing(sqlite3.connect("hpsearch.db")) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_a_write_lock_held_for_ten_seconds_is_waited_for(spawn):
    with (
        under_way(spawn) as process,
        closing(sqlite3.connect("hpsearch.db", timeout=60)) as connection,
    ):
        connection.execute("BEGIN EXCLUSIVE")
        time.sleep(10)
    assert "Waiting for hpsearch.db: database is locked" in ends_with(process)[1]
    assert stored() == NETWORKS.quiet()


def test_postgresql_may_restart_mid_run(spawn, postgres, monkeypatch):
    monkeypatch.setenv("HPSEARCH_STORAGE", url := postgres.new_url())
    with under_way(spawn) as process:
        postgres.restart()
        assert finished() < TRIALS
    ends_with(process)
    assert stored() == NETWORKS.quiet()
    assert_optuna_agrees(url, "boston-tpe")


def test_a_full_disk_is_a_clear_error_and_the_study_resumes(cli, spawn):
    cli(*RUN, "--trials=10")
    room = Path("hpsearch.db").stat().st_size + 50_000
    full = spawn(*RUN, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)))
    assert "stored trials are safe" in ends_with(full, 1)[1]
    assert_intact()
    assert 10 <= finished() < TRIALS
    cli(*RUN)
    assert stored() == NETWORKS.quiet()


def test_a_read_only_folder_can_be_read_and_says_why_it_cannot_be_written(cli, tmp_path):
    cli(*RUN, "--trials=3")
    before = Path("hpsearch.db").read_bytes()
    # Root gives up its right to ignore permissions.
    obedient = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    if obedient and not shutil.which("setpriv"):
        pytest.skip("root ignores permissions, and setpriv is not installed")

    def attempt(*arguments):
        return subprocess.run(
            [*obedient, sys.executable, "-m", "hpsearch", *arguments],
            capture_output=True,
            text=True,
        )

    tmp_path.chmod(0o555)
    try:
        reading, writing, creating = (
            attempt("best"),
            attempt(*RUN),
            attempt(*RUN, "--storage=new.db"),
        )
    finally:
        tmp_path.chmod(0o755)
    assert (reading.returncode, writing.returncode, creating.returncode) == (0, 1, 1)
    assert "folder can be written" in writing.stderr
    assert "folder cannot be written" in creating.stderr
    assert Path("hpsearch.db").read_bytes() == before


def test_a_folder_moved_mid_run_is_a_clear_error_and_the_study_resumes(cli, spawn, monkeypatch):
    Path("old").mkdir()
    monkeypatch.setenv("HPSEARCH_STORAGE", "old/hpsearch.db")
    with (
        under_way(spawn) as process,
        closing(sqlite3.connect("old/hpsearch.db", timeout=60)) as connection,
    ):
        connection.execute("BEGIN EXCLUSIVE")
        Path("old").rename("new")
    assert "was not moved" in ends_with(process, 1)[1]
    assert finished("new/hpsearch.db") < TRIALS
    cli(*RUN, "--storage=new/hpsearch.db")
    assert stored("new/hpsearch.db") == NETWORKS.quiet()


def delete(url, name="boston-tpe"):
    """Whether Optuna did so. On PostgreSQL it gives up in silence if a trial is added meanwhile."""
    optunas = cached_storage(Location.of(url))
    optuna.delete_study(study_name=name, storage=optunas)
    return name not in optuna.get_all_study_names(optunas)


def rename(url, name="boston-tpe"):
    """As the dashboard does: copy, then delete, while the search writes to the original."""
    optunas = cached_storage(Location.of(url))
    old = optuna.load_study(study_name=name, storage=optunas)
    new = optuna.create_study(study_name="renamed", storage=optunas)
    new.add_trials(old.get_trials())
    for key, value in old.user_attrs.items():
        new.set_user_attr(key, value)
    return delete(url, name)


def test_a_study_deleted_mid_run_is_a_clear_error(spawn):
    with under_way(spawn) as process:
        assert delete(URL)
        optuna.create_study(study_name="theirs", storage=cached_storage(Location.of(URL)))
    assert "deleted while in use" in ends_with(process, 1)[1]


def test_a_study_renamed_mid_run_goes_on_under_its_new_name(cli, spawn):
    with under_way(spawn) as process:
        assert rename(URL)
    ends_with(process)
    assert stored(name="renamed") == NETWORKS.quiet()
    assert cli(*RUN).json["study"] == "renamed"
    assert_optuna_agrees(URL, "renamed")


@pytest.fixture
def mid_transaction(postgres, monkeypatch):
    """Have Optuna act on PostgreSQL after the run has found its study, and before it writes."""
    monkeypatch.setenv("HPSEARCH_STORAGE", url := postgres.new_url())
    finish_trials = mirror.finish_trials

    def arrange(act):
        def interrupted(*arguments):
            monkeypatch.setattr(mirror, "finish_trials", finish_trials)
            assert act(url)
            finish_trials(*arguments)

        monkeypatch.setattr(mirror, "finish_trials", interrupted)
        return url

    return arrange


def test_a_study_deleted_mid_transaction_is_a_clear_error(cli, mid_transaction):
    mid_transaction(delete)
    assert "deleted while in use" in cli(*RUN, status=1).err


@over("subject", NETWORKS, FUNCTION, COMMAND)
def test_a_study_renamed_mid_transaction_goes_on(cli, mid_transaction, subject):
    quiet = subject.quiet()
    url = mid_transaction(lambda url: rename(url, subject.study))
    assert cli(*subject.run()).json["study"] == "renamed"
    assert stored(name="renamed") == quiet
    assert_optuna_agrees(url, "renamed")
