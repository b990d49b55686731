"""Real processes meeting real faults. Each ends in the quiet study, or in a clear error."""

import json
import os
import random
import resource
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import optuna
import pytest

import hpsearch
from hpsearch import api
from hpsearch.store import mirror
from hpsearch.store.location import Location
from hpsearch.store.optuna_studies import cached_storage
from tests.support import (
    QUICK_FLAGS,
    assert_optuna_agrees,
    essence,
    finished,
    free_port,
    stored,
    wait_for,
)

TRIALS = 120
RUN = (
    "run",
    "boston",
    "--param=units=16..48",
    f"--trials={TRIALS}",
    "--jobs=1",
    "--finalists=0",
    "--json",
)
ENDLESS = (*RUN, "--trials=1000000")  # for a fault that must come before the end


@pytest.fixture(scope="session")
def quiet(tmp_path_factory):
    """The study that one undisturbed process makes."""
    storage = tmp_path_factory.mktemp("quiet") / "hpsearch.db"
    return essence(
        hpsearch.run(
            "boston", param="units=16..48", trials=TRIALS, finalists=0, storage=storage
        ).trials
    )


def ends_with(process, status=0):
    out, err = process.communicate(timeout=120)
    assert process.returncode == status, err
    assert "Traceback" not in err
    return out, err


def under_way(spawn, *command, **options):
    before, process = finished(), spawn(*command or RUN, **options)
    wait_for(lambda: finished() > before or process.poll() is not None)
    return process


def assert_intact():
    with closing(sqlite3.connect("hpsearch.db")) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_sixteen_processes_on_a_new_database_make_one_study_and_one_model(spawn, storage, quiet):
    processes = [spawn(*RUN, "--trials=50", "--finalists=1") for _ in range(16)]
    outs, errs = zip(*map(ends_with, processes), strict=True)
    assert len(set(outs)) == 1
    assert json.loads(outs[0])["test"]["rows"] == 173
    assert sum("Retraining" in err for err in errs) == 1
    assert stored() == quiet[:50]
    assert_optuna_agrees(storage, "boston-tpe")


def test_kills_at_random_moments_change_nothing(spawn, storage, quiet):
    moments, committed = random.Random(0), []
    for _ in range(5):
        process = under_way(spawn)
        time.sleep(moments.uniform(0, 0.1))
        process.kill()
        process.wait()
        committed += [t for t in api.summary_of(None, None).trials if t.state != "unfinished"]
    ends_with(spawn(*RUN))
    trials = api.summary_of(None, None).trials
    assert essence(trials) == quiet
    assert all(
        trials[trial.number] == trial for trial in committed
    )  # to the seconds: not retrained
    assert_optuna_agrees(storage, "boston-tpe")


@pytest.mark.parametrize(
    ("sent", "state"), [(signal.SIGINT, "stopped"), (signal.SIGTERM, "queued")]
)
def test_a_signal_keeps_finished_work_and_leaves_nothing_running(cli, spawn, quiet, sent, state):
    process = under_way(spawn, *ENDLESS)
    process.send_signal(sent)
    assert "saved" in ends_with(process, 128 + sent)[1]
    assert finished()
    assert cli("list", "--json").json[0]["state"] == state
    study = optuna.load_study(study_name="boston-tpe", storage="sqlite:///hpsearch.db")
    assert not study.get_trials(states=[optuna.trial.TrialState.RUNNING])
    cli(*RUN)
    assert stored()[:TRIALS] == quiet


@pytest.mark.parametrize("engine", ["compiled", "torch", "packed"])
def test_ctrl_c_does_not_wait_for_a_long_trial(spawn, engine):
    flags = (
        "--param=epochs=100000",
        "--patience=0",
        "--param=units=1024",
        "--param=depth=3",
        "--param=lr=1e-5",
    )
    process = spawn("run", "boston", *flags, "--folds=1", "--trials=1", "--engine", engine)
    wait_for(lambda: "by tpe" in process.stderr.readline())
    time.sleep(0.5)
    process.send_signal(signal.SIGINT)
    ends_with(process, 130)


def test_a_frozen_process_loses_its_lease_and_adds_no_second_result(spawn, quiet):
    short = {"HPSEARCH_LEASE": "1s"}
    frozen = under_way(spawn, env=short)
    with closing(sqlite3.connect("hpsearch.db", timeout=60)) as connection:
        connection.execute("BEGIN EXCLUSIVE")  # so that it does not freeze while holding a lock
        frozen.send_signal(signal.SIGSTOP)
        os.waitpid(frozen.pid, os.WUNTRACED)
    ends_with(spawn(*RUN, env=short))
    before = api.summary_of(None, None).trials
    frozen.send_signal(signal.SIGCONT)
    ends_with(frozen)
    assert api.summary_of(None, None).trials == before
    assert essence(before) == quiet
    assert_optuna_agrees("sqlite:///hpsearch.db", "boston-tpe")


def test_a_write_lock_held_for_ten_seconds_is_waited_for(spawn, quiet):
    process = under_way(spawn)
    with closing(sqlite3.connect("hpsearch.db", timeout=60)) as connection:
        connection.execute("BEGIN EXCLUSIVE")
        time.sleep(10)
    assert "Waiting for hpsearch.db: database is locked" in ends_with(process)[1]
    assert stored() == quiet


def test_postgresql_may_restart_mid_run(spawn, postgres, quiet, monkeypatch):
    monkeypatch.setenv("HPSEARCH_STORAGE", url := postgres.new_url())
    process = under_way(spawn)
    postgres.restart()
    ends_with(process)
    assert stored() == quiet
    assert_optuna_agrees(url, "boston-tpe")


def test_a_full_disk_is_a_clear_error_and_the_study_resumes(cli, spawn, quiet):
    cli(*RUN, "--trials=10")
    room = Path("hpsearch.db").stat().st_size + 50_000
    full = spawn(*RUN, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)))
    assert "stored trials are safe" in ends_with(full, 1)[1]
    assert_intact()
    assert 10 <= finished() < TRIALS
    cli(*RUN)
    assert stored() == quiet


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


def test_a_folder_moved_mid_run_is_a_clear_error_and_the_study_resumes(
    cli, spawn, quiet, monkeypatch
):
    Path("old").mkdir()
    monkeypatch.setenv("HPSEARCH_STORAGE", "old/hpsearch.db")
    process = under_way(spawn, *ENDLESS)
    with closing(sqlite3.connect("old/hpsearch.db", timeout=60)) as connection:
        connection.execute("BEGIN EXCLUSIVE")
        Path("old").rename("new")
    assert "was not moved" in ends_with(process, 1)[1]
    cli(*RUN, "--storage=new/hpsearch.db")
    assert stored("new/hpsearch.db")[:TRIALS] == quiet


def delete(url):
    """Whether Optuna did so. On PostgreSQL it gives up in silence if a trial is added meanwhile."""
    optunas = cached_storage(Location.of(url))
    optuna.delete_study(study_name="boston-tpe", storage=optunas)
    return "boston-tpe" not in optuna.get_all_study_names(optunas)


def rename(url):
    """As the dashboard does: copy, then delete, while the search writes to the original."""
    optunas = cached_storage(Location.of(url))
    old = optuna.load_study(study_name="boston-tpe", storage=optunas)
    new = optuna.create_study(study_name="renamed", storage=optunas)
    new.add_trials(old.get_trials())
    for key, value in old.user_attrs.items():
        new.set_user_attr(key, value)
    return delete(url)


def test_a_study_deleted_mid_run_is_a_clear_error(spawn):
    process, url = under_way(spawn, *ENDLESS), "sqlite:///hpsearch.db"
    assert delete(url)
    optuna.create_study(study_name="theirs", storage=cached_storage(Location.of(url)))  # same id
    assert "deleted while in use" in ends_with(process, 1)[1]


def test_a_study_renamed_mid_run_goes_on_under_its_new_name(cli, spawn, quiet):
    process, url = under_way(spawn), "sqlite:///hpsearch.db"
    assert rename(url)
    ends_with(process)
    assert cli(*RUN).json["study"] == "renamed"
    assert stored(name="renamed") == quiet
    assert_optuna_agrees(url, "renamed")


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


def test_a_study_renamed_mid_transaction_goes_on(cli, mid_transaction, quiet):
    url = mid_transaction(rename)
    assert cli(*RUN).json["study"] == "renamed"
    assert stored(name="renamed") == quiet
    assert_optuna_agrees(url, "renamed")


def test_a_worker_takes_studies_in_order_and_outlives_those_that_fail(cli, storage):
    Path("gone.csv").write_text("x,y\n" + "".join(f"{n * 7 % 11},{n / 3}\n" for n in range(40)))
    cli("submit", "iris", *QUICK_FLAGS)
    cli("submit", "gone.csv", "--target=y")
    cli("submit", "boston", "--param=lr=1e4", "--param=optimizer=sgd", "--trials=2")
    cli("submit", "boston", *QUICK_FLAGS, "--study=held")
    cli("submit", "boston", *QUICK_FLAGS, "--study=last")
    assert {(line["state"], line["finished"]) for line in cli("list", "--json").json} == {
        ("queued", 0)
    }
    cli("stop", "held")
    Path("gone.csv").unlink()
    reports = cli("worker", "--until-idle", "--json").out.splitlines()
    assert [json.loads(report)["study"] for report in reports] == ["iris-tpe", "last"]
    lines = cli("list", "--json").json
    assert [line["state"] for line in lines] == ["done", "failed", "failed", "stopped", "done"]
    assert "gone.csv: cannot be read" in lines[1]["error"]
    assert "diverged" in lines[2]["error"]


def test_stop_ends_a_running_study(cli, spawn):
    process = under_way(spawn, *(part for part in ENDLESS if part != "--json"))
    wait_for(lambda: cli("list", "--json").json[0]["state"] == "running")
    cli("stop", "boston-tpe")
    assert "was stopped" in ends_with(process)[0]
    assert cli("list", "--json").json[0]["state"] == "stopped"


def test_a_cluster_makes_the_same_study_though_a_worker_is_lost(cli, spawn, quiet):
    from distributed import LocalCluster

    with LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=f"127.0.0.1:{free_port()}",
    ) as cluster:
        process = under_way(spawn, *RUN, "--finalists=1", "--cluster", cluster.scheduler_address)
        os.kill(cluster.workers[0].pid, signal.SIGKILL)
        assert json.loads(ends_with(process)[0])["test"]["rows"] == 173
    assert stored() == quiet
