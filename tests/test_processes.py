"""Real processes that share a study, die or are stopped. Each ends in the quiet study."""

import json
import os
import random
import signal
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import optuna
import psutil
import pytest

from hpsearch import api
from tests.subjects import (
    COMMAND,
    FUNCTION,
    HELD,
    NETWORKS,
    OWN,
    SLOW_NETWORKS,
    assert_all_end,
    ends_with,
    held,
    hold,
    over,
    under_way,
)
from tests.support import (
    QUICK_FLAGS,
    assert_optuna_agrees,
    essence,
    finished,
    free_port,
    stored,
)

RUN = NETWORKS.run()


def unfinished():
    return [t.number for t in api.summary_of(None, None).trials if t.state == "unfinished"]


def test_sixteen_processes_on_a_new_database_make_one_study_and_one_model(spawn, storage):
    crowd = spawn(16, *RUN, "--finalists=1", script=OWN / "crowd.py")
    statuses, outs, errs = zip(*json.loads(ends_with(crowd)[0].splitlines()[-1]), strict=True)
    assert statuses == (0,) * 16, errs
    assert len(set(outs)) == 1
    assert json.loads(outs[0])["test"]["rows"] == 173
    assert sum("Retraining" in err for err in errs) == 1
    assert not any("Traceback" in err for err in errs)
    assert stored() == NETWORKS.quiet()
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
    (SLOW_NETWORKS, "sqlite", 5),
    (SLOW_NETWORKS, "postgresql", 5),
    (FUNCTION, "postgresql", 2),
    (COMMAND, "sqlite", 2),
    indirect=["storage"],
)
def test_kills_at_random_moments_change_nothing(cli, spawn, storage, subject, kills):
    moments, committed, abandoned = random.Random(0), [], []
    lease = {"HPSEARCH_LEASE": "1h"}  # which the next process must not wait out
    for kill in range(1, kills + 1):
        until = subject.trials * kill // (kills + 1)
        with under_way(spawn, *subject.run(), until=until, env=lease) as process:
            time.sleep(moments.uniform(0, 0.1))
            children = psutil.Process(process.pid).children(recursive=True)
            process.kill()
            assert process.wait() == -signal.SIGKILL
            if subject is not SLOW_NETWORKS:
                assert_all_end(children)
        assert finished() < subject.trials
        abandoned += unfinished()
        committed += [t for t in api.summary_of(None, None).trials if t.state != "unfinished"]
    assert abandoned
    cli(*subject.run())
    trials = api.summary_of(None, None).trials
    assert essence(trials) == subject.quiet()
    assert all(trials[t.number] == t for t in committed)  # to the seconds, so none ran again
    assert_optuna_agrees(storage, subject.study)


@over(
    "subject, sent, state",
    (NETWORKS, signal.SIGINT, "stopped"),
    (NETWORKS, signal.SIGTERM, "queued"),
    (FUNCTION, signal.SIGINT, "stopped"),
    (COMMAND, signal.SIGTERM, "queued"),
)
def test_a_signal_keeps_finished_work_and_waits_for_no_trial(cli, spawn, subject, sent, state):
    with under_way(spawn, *subject.run(), until=5) as process:
        busy = held(5)
        Path("rounds").write_text("")
        process.send_signal(sent)
        err = ends_with(process, 128 + sent)[1]
        assert_all_end(busy)
    assert len(Path("rounds").read_text()) < 200  # of the held trial, which would never end
    assert "saved" in err
    assert "Warning" not in err
    assert finished() == 5
    assert cli("list", "--json").json[0]["state"] == state
    study = optuna.load_study(study_name=subject.study, storage="sqlite:///hpsearch.db")
    assert not study.get_trials(states=[optuna.trial.TrialState.RUNNING])
    cli(*subject.run())
    assert stored() == subject.quiet()


@over("subject", FUNCTION, COMMAND)
def test_kill_9_in_the_midst_of_a_trial_leaves_no_process(spawn, subject):
    hold(0)
    process = spawn(*subject.run())
    family = {*held(0), *psutil.Process(process.pid).children(recursive=True)}
    process.kill()
    assert_all_end(family)


def test_a_frozen_process_loses_its_lease_and_adds_no_second_result(cli, spawn):
    with under_way(spawn, env={"HPSEARCH_LEASE": "1s"}) as frozen:
        held(HELD)
        with closing(sqlite3.connect("hpsearch.db", timeout=60)) as connection:
            connection.execute("BEGIN EXCLUSIVE")  # so that it does not freeze holding a lock
            frozen.send_signal(signal.SIGSTOP)
            os.waitpid(frozen.pid, os.WUNTRACED)
    assert HELD in unfinished()
    cli(*RUN)
    before = api.summary_of(None, None).trials
    frozen.send_signal(signal.SIGCONT)
    ends_with(frozen)
    assert api.summary_of(None, None).trials == before
    assert essence(before) == NETWORKS.quiet()
    assert_optuna_agrees("sqlite:///hpsearch.db", "boston-tpe")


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
    with under_way(spawn, *(part for part in RUN if part != "--json")) as process:
        assert cli("list", "--json").json[0]["state"] == "running"
        cli("stop", "boston-tpe")
        assert "was stopped" in ends_with(process)[0]
    assert cli("list", "--json").json[0]["state"] == "stopped"


@pytest.fixture(scope="module")
def cluster():
    from distributed import LocalCluster

    with LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        preload=["tests.own.holding"],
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


def test_a_cluster_makes_the_same_study_though_a_worker_is_lost_mid_trial(spawn, cluster):
    with cluster.get_client() as client:
        client.run(os.chdir, Path.cwd())
    holding = hold(HELD)
    process = spawn(*RUN, "--finalists=1", "--cluster", cluster.scheduler_address)
    (worker,) = held(HELD)
    assert worker.pid in [nanny.pid for nanny in cluster.workers.values()]
    worker.kill()
    holding.unlink()
    assert json.loads(ends_with(process)[0])["test"]["rows"] == 173
    assert stored() == NETWORKS.quiet()
