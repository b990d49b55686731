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
import psutil
import pytest

from hpsearch import api
from hpsearch.store import mirror
from hpsearch.store.location import Location
from hpsearch.store.optuna_studies import cached_storage
from tests.subjects import COMMAND, FUNCTION, NETWORKS, assert_all_end, held, hold
from tests.support import (
    QUICK_FLAGS,
    assert_optuna_agrees,
    essence,
    finished,
    free_port,
    stored,
    wait_for,
)

TRIALS, RUN = NETWORKS.trials, NETWORKS.run()
ENDLESS = (*RUN, "--trials=1000000")  # for a fault that must come before the end


@pytest.fixture
def quiet():
    return NETWORKS.quiet()


def over(names, *cases, **options):
    def label(case):
        return getattr(case, "study", None)

    return pytest.mark.parametrize(names, cases, ids=label, **options)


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


@over("subject, storage", (FUNCTION, "sqlite"), (COMMAND, "postgresql"), indirect=["storage"])
def test_processes_share_a_study_of_the_users_own_code(spawn, storage, subject):
    holds, processes = [hold(0), hold(2)], [spawn(*subject.run())]
    first = held(0)[0].ppid()
    processes += [spawn(*subject.run()) for _ in range(2)]
    assert first == processes[0].pid != held(2)[0].ppid()
    for path in holds:
        path.unlink()
    assert len({ends_with(process)[0] for process in processes}) == 1
    assert stored() == subject.quiet()
    assert_optuna_agrees(storage, subject.study)


@over(
    "subject, storage, kills",
    (NETWORKS, "sqlite", 5),
    (NETWORKS, "postgresql", 5),
    (FUNCTION, "postgresql", 2),
    (COMMAND, "sqlite", 2),
    indirect=["storage"],
)
def test_kills_at_random_moments_change_nothing(cli, spawn, storage, subject, kills):
    moments, committed = random.Random(0), []
    for kill in range(1, kills + 1):
        holding = hold(10 * kill)  # or the user's quick code would finish first
        process = under_way(spawn, *subject.run())
        time.sleep(moments.uniform(0, 0.1))
        children = psutil.Process(process.pid).children(recursive=True)
        process.kill()
        assert process.wait() == -signal.SIGKILL or subject is NETWORKS
        if subject is not NETWORKS:
            assert_all_end(children)
        holding.unlink()
        committed += [t for t in api.summary_of(None, None).trials if t.state != "unfinished"]
    cli(*subject.run())
    trials = api.summary_of(None, None).trials
    assert essence(trials) == subject.quiet()
    assert all(
        trials[trial.number] == trial for trial in committed
    )  # to the seconds: not retrained
    assert_optuna_agrees(storage, subject.study)


@over(
    "subject, sent, state",
    (NETWORKS, signal.SIGINT, "stopped"),
    (NETWORKS, signal.SIGTERM, "queued"),
    (FUNCTION, signal.SIGINT, "stopped"),
    (COMMAND, signal.SIGTERM, "queued"),
)
def test_a_signal_keeps_finished_work_and_leaves_nothing_running(cli, spawn, subject, sent, state):
    holding = hold(5)
    process = under_way(spawn, *subject.run("--trials=1000000"))
    busy = [] if subject is NETWORKS else held(5)
    process.send_signal(sent)
    err = ends_with(process, 128 + sent)[1]
    assert "saved" in err
    assert "Warning" not in err
    if busy:
        assert_all_end(busy)
    assert finished()
    assert cli("list", "--json").json[0]["state"] == state
    study = optuna.load_study(study_name=subject.study, storage="sqlite:///hpsearch.db")
    assert not study.get_trials(states=[optuna.trial.TrialState.RUNNING])
    holding.unlink()
    cli(*subject.run())
    assert stored()[: subject.trials] == subject.quiet()


@over("subject", FUNCTION, COMMAND)
def test_kill_9_in_the_midst_of_a_trial_leaves_no_process(spawn, subject):
    hold(0)
    process = spawn(*subject.run())
    family = {*held(0), *psutil.Process(process.pid).children(recursive=True)}
    process.kill()
    assert_all_end(family)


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
    process, url = under_way(spawn, *ENDLESS), "sqlite:///hpsearch.db"
    assert delete(url)
    optuna.create_study(study_name="theirs", storage=cached_storage(Location.of(url)))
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


@over("subject", NETWORKS, FUNCTION, COMMAND)
def test_a_study_renamed_mid_transaction_goes_on(cli, mid_transaction, subject):
    quiet = subject.quiet()
    url = mid_transaction(lambda url: rename(url, subject.study))
    assert cli(*subject.run()).json["study"] == "renamed"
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
    reports = cli("worker", "--until-idle", "--json", status=1).out.splitlines()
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


@pytest.fixture(scope="module")
def cluster():
    from distributed import LocalCluster

    with LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=f"127.0.0.1:{free_port()}",
    ) as cluster:
        yield cluster


@over("subject", FUNCTION, COMMAND)
def test_a_killed_drivers_trial_ends_on_the_cluster_and_is_resumed(cli, spawn, cluster, subject):
    run, holding = subject.run("--cluster", cluster.scheduler_address), hold(3)
    process = spawn(*run)
    busy = held(3)
    assert process.pid not in [parent.pid for parent in busy[0].parents()]
    process.kill()
    assert_all_end(busy)
    holding.unlink()
    cli(*run)
    assert stored() == subject.quiet()


def test_a_cluster_makes_the_same_study_though_a_worker_is_lost(spawn, cluster, quiet):
    process = under_way(spawn, *RUN, "--finalists=1", "--cluster", cluster.scheduler_address)
    os.kill(cluster.workers[0].pid, signal.SIGKILL)
    assert json.loads(ends_with(process)[0])["test"]["rows"] == 173
    assert stored() == quiet
