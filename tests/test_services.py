"""Other people's servers and libraries: old ones, pooled ones, and those that stop answering."""

import os
import pickle
import signal
import subprocess
import sys
from contextlib import ExitStack, closing
from pathlib import Path, PureWindowsPath

import optuna
import psutil
import pytest

import hpsearch
from hpsearch.store import mirror
from hpsearch.store.database import open_file
from tests.subjects import FUNCTION, held, hold
from tests.support import QUICK, QUICK_FLAGS, finished, free_port, needs, stored, wait_for

SEARCH = ("run", "iris", *QUICK_FLAGS, "--finalists=0")
SEARCH_ONLY = QUICK | {"finalists": 0}
AWKWARD = "café 日本 '; 100% %s \\"


def python(program, *arguments, **options):
    return subprocess.Popen([sys.executable, "-c", program, *arguments], text=True, **options)


def test_sqlite_3_34_makes_the_same_study(cli):
    old = needs(os.environ.get("HPSEARCH_OLD_SQLITE"), "HPSEARCH_OLD_SQLITE (libsqlite3.so 3.34)")
    # Python's own library follows it, for functions that Python links to and nothing here calls.
    own = [each.path for each in psutil.Process().memory_maps() if "libsqlite3" in each.path]
    program = (
        "import sqlite3, hpsearch\n"
        f"result = hpsearch.run('iris', storage='old.db', **{SEARCH_ONLY})\n"
        "print(sqlite3.sqlite_version[:4], len(result.study.trials))"
    )
    preload = {"LD_PRELOAD": " ".join([old, *own])}
    with python(program, env=os.environ | preload, stdout=subprocess.PIPE) as process:
        assert process.stdout.read() == "3.34 6\n"
    cli(*SEARCH)
    assert stored("old.db") == stored()


@pytest.mark.skipif(os.name == "nt", reason="elsewhere, these are plain names of files")
@pytest.mark.parametrize("name", [r"\\server\share\a b.db", r"\\?\C:\50% #1\é.db"])
def test_sqlite_is_given_a_windows_path_as_it_is(name):
    Path(name).touch()
    with closing(open_file(PureWindowsPath(name))) as connection:
        assert connection.execute("PRAGMA database_list").fetchone()[2] == str(Path(name).resolve())


def assert_all_works(url):
    result = hpsearch.run("iris", storage=url, study=AWKWARD, **SEARCH_ONLY)
    hpsearch.run("iris", **SEARCH_ONLY)
    assert stored(url, AWKWARD) == stored()
    for study in (result.study, pickle.loads(pickle.dumps(result.study))):
        for _ in range(7):  # psycopg would prepare a statement on its sixth use
            assert (study.study_name, study.best_trial.number) == (AWKWARD, result.best[0].number)


def test_pgbouncer_in_transaction_mode_works(postgres):
    with postgres.pooled() as url:
        assert_all_works(url)


def test_a_sql_ascii_database_works(postgres):
    assert_all_works(postgres.new_url("ENCODING 'SQL_ASCII' LOCALE 'C' TEMPLATE template0"))


def be_impatient(patch):
    patch.setattr("hpsearch.store.postgresql._SILENT_SECONDS", 0.2)
    patch.setattr("hpsearch.store.postgresql._CONNECT_SECONDS", 2)  # the least that is allowed
    patch.setattr("hpsearch.store.database._RECONNECT_SECONDS", 0.01)
    patch.setattr("hpsearch.store.clerk._GRACE_SECONDS", 0.1)


def test_a_silent_server_ends_the_run_and_the_study_resumes(cli, postgres, monkeypatch):
    run = (*SEARCH, "--storage", url := postgres.new_url())
    with ExitStack() as outage, monkeypatch.context() as patch:

        def fall_silent(connection, *_):
            be_impatient(patch)
            outage.enter_context(postgres.frozen())
            connection.exec_driver_sql("SELECT 1")

        patch.setattr(mirror, "finish_trials", fall_silent)
        assert "stored trials are safe" in cli(*run, status=1).err
    cli(*run)
    cli(*SEARCH)
    assert stored(url) == stored()


def test_optuna_gives_up_on_a_silent_server_too(postgres, monkeypatch):
    study = hpsearch.run("iris", storage=postgres.new_url(), **SEARCH_ONLY).study
    with monkeypatch.context() as patch, postgres.frozen():
        be_impatient(patch)
        with pytest.raises(optuna.exceptions.StorageInternalError):
            study.get_trials()
    assert len(study.trials) == 6


@pytest.mark.parametrize("sent", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_does_not_wait_for_a_silent_server(spawn, postgres, sent):
    url = postgres.new_url()
    process = spawn(*SEARCH, "--trials=1000000", "--jobs=1", "--storage", url)
    wait_for(lambda: finished(url))
    with postgres.frozen():
        process.send_signal(sent)
        _, err = process.communicate(timeout=30)  # half of what a silent server is given
    assert (process.returncode, "Traceback" in err) == (128 + sent, False)


FREEZING = """
import os, signal, sys
from hpsearch.store.database import Database
from hpsearch.store.location import Location

def rows(is_first):
    for number in range(2000):
        if is_first and number == 1000:
            os.kill(os.getpid(), signal.SIGSTOP)
        yield (number,)

def work(connection):
    attempts.append(cursor := connection.connection.cursor())
    try:
        cursor.executemany("INSERT INTO mine VALUES (%s)", rows(len(attempts) == 1))
    finally:
        connection.exec_driver_sql("SELECT 1")

attempts = []
with Database(Location.of(sys.argv[1]), create=True) as database:
    database.write(lambda c: c.exec_driver_sql("CREATE TABLE mine (number int)"))
    database.write(work)
    print(database.read(lambda c: c.exec_driver_sql("SELECT count(*) FROM mine").scalar()))
"""


def test_a_process_frozen_amid_an_insert_holds_nobody_up(cli, postgres, monkeypatch):
    monkeypatch.setenv("HPSEARCH_LEASE", "2s")
    monkeypatch.setattr("hpsearch.store.database._LOCK_SECONDS", 20)
    url = postgres.new_url()
    with python(FREEZING, url, stdout=subprocess.PIPE) as frozen:
        os.waitpid(frozen.pid, os.WUNTRACED)
        try:
            cli(*SEARCH, "--storage", url)
        finally:
            frozen.send_signal(signal.SIGCONT)
        assert frozen.stdout.read() == "2000\n"
    assert finished(url) == 6


@pytest.fixture(scope="module")
def cluster():
    from distributed import LocalCluster

    address = f"127.0.0.1:{free_port()}"
    with LocalCluster(
        n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address=address
    ) as cluster:
        yield cluster


def plugins(cluster):
    """Ours, on the scheduler and on its workers."""
    with cluster.get_client() as client:
        (on_worker,) = client.run(lambda dask_worker: list(dask_worker.plugins)).values()
    names = [*cluster.scheduler.plugins, *cluster.scheduler.worker_plugins, *on_worker]
    return [name for name in names if name.startswith("hpsearch")]


def test_a_network_that_workers_cannot_import_is_a_clear_error(cli, cluster, monkeypatch):
    Path("elsewhere").mkdir()
    Path("elsewhere/only_here.py").write_text(
        "import torch\n"
        "def build(params, inputs, outputs):\n"
        "    return torch.nn.Linear(inputs, outputs)\n"
    )
    monkeypatch.syspath_prepend("elsewhere")
    run = ("run", "iris", "--network=only_here:build", "--cluster", cluster.scheduler_address)
    err = cli(*run, status=1).err
    assert "No module named 'only_here'" in err and "on every node" in err
    wait_for(lambda: not plugins(cluster), seconds=20)


def test_a_killed_driver_leaves_the_cluster_as_it_was(spawn, cluster):
    hold(0)
    process = spawn(*FUNCTION.run("--cluster", cluster.scheduler_address))
    held(0)
    assert len(plugins(cluster)) == 3
    process.kill()
    wait_for(lambda: not plugins(cluster), seconds=20)
