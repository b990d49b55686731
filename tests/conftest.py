import compileall
import gc
import logging
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from hpsearch.cli import execute
from hpsearch.engine.compiled.code import advance_function
from tests.postgres import Server
from tests.support import ROOT, Ran, needs

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # tests run side by side
if "HPSEARCH_DATA" in os.environ:  # tests change folder
    os.environ["HPSEARCH_DATA"] = str(Path(os.environ["HPSEARCH_DATA"]).resolve())
gc.set_threshold(100_000)  # as the command line does, since imports make no garbage
# A shell's background job ignores Ctrl-C, and so would the processes that tests start.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_sessionstart():
    # Under PYTHONDONTWRITEBYTECODE, every process that a test starts would compile the package.
    compileall.compile_dir(ROOT / "hpsearch", quiet=2)


@pytest.fixture(scope="session", autouse=True)
def compiled():
    advance_function()


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("HPSEARCH_STORAGE", raising=False)
    yield
    logger = logging.getLogger("hpsearch")
    logger.handlers, logger.propagate = [], True


@pytest.fixture
def single_threaded():
    from hpsearch.engine.modules import one_thread

    with one_thread():
        yield


@pytest.fixture
def cli(capsys):
    """Run a command in this process. It must exit with `status`."""

    def run(*arguments, status=0):
        capsys.readouterr()
        code = execute(list(map(str, arguments)))
        ran = Ran(*capsys.readouterr())
        assert code == status, ran.err
        return ran

    return run


@pytest.fixture
def spawn():
    """Start a command as a process of its own, through `script` if there is one."""
    processes = []

    def start(*arguments, env=None, script=None, **options):
        program = [script] if script else ["-m", "hpsearch"]
        command = [sys.executable, *program, *map(str, arguments)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        processes.append(
            subprocess.Popen(command, env=os.environ | (env or {}), **pipes, **options)
        )
        return processes[-1]

    yield start
    for process in processes:
        with process:
            process.kill()


@pytest.fixture(scope="session")
def tables():
    if "HPSEARCH_DATA" not in os.environ:
        pytest.skip("HPSEARCH_DATA does not name the folder of public tables")
    return Path(os.environ["HPSEARCH_DATA"]) / "tables"


@pytest.fixture(scope="session")
def postgres():
    with Server(needs(Server.programs(), "PostgreSQL's initdb and pg_ctl")) as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def storage(request, monkeypatch, tmp_path):
    """The URL of a database that does not exist yet, made the default."""
    url = f"sqlite:///{tmp_path}/hpsearch.db"
    if request.param == "postgresql":
        url = request.getfixturevalue("postgres").new_url()
    monkeypatch.setenv("HPSEARCH_STORAGE", url)
    return url


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright

    program = needs(shutil.which("chromium") or shutil.which("chromium-browser"), "Chromium")
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=program)
        window = chromium.new_context(viewport={"width": 1200, "height": 900})
        window.set_default_timeout(120_000)  # as patient as `wait_for`
        window.new_page()  # this keeps it open, since a window costs three times what a tab does
        yield window
