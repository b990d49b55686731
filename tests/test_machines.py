"""Other machines: old processors, strict policies, Windows, little memory and a poor network."""

import gzip
import json
import ntpath
import os
import platform
import shutil
import subprocess
import sys
import threading
import tomllib
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import openpyxl
import pytest
from openpyxl.styles import Font

import hpsearch
from hpsearch.core.settings import Settings
from hpsearch.data.reading.sources import read_table
from tests.support import ROOT, needs

linux = pytest.mark.skipif(sys.platform != "linux", reason="it asks Linux for a restriction")
ESCAPE = "\x1b]0;x\x07"


def restricted(setup, *arguments):
    """Run a command in a process that first runs `setup`."""
    program = f"{setup}\nfrom hpsearch.cli import main\nmain()"
    command = [sys.executable, "-c", program, *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


def workbook():
    book = openpyxl.Workbook()
    for row in [("a", "b", "y"), *((i % 7, i % 5, i + 0.5) for i in range(60))]:
        book.active.append(row)
    return book, book.active


@pytest.fixture
def odd_study():
    """Its target and a class have a terminal's escape in them, and letters that cp1251 lacks."""
    rows = [f"{i},{['no', 'yes', 'é東' + ESCAPE][i % 3]}" for i in range(80)]
    Path("odd.csv").write_text("\n".join([f"x,é{ESCAPE}", *rows]), "utf-8")
    space = {"units": 4, "epochs": 3}
    return hpsearch.run("odd.csv", target=f"é{ESCAPE}", trials=1, space=space).name


@linux
def test_a_policy_against_executable_memory_is_an_error_with_a_remedy():
    deny = "import ctypes, sys\nif ctypes.CDLL(None).prctl(65, 1, 0, 0, 0): sys.exit(77)"
    ran = restricted(deny, "run", "iris", "--trials=1")
    if ran.returncode == 77:
        pytest.skip("PR_SET_MDWE needs Linux 6.3")
    assert ran.returncode == 1
    assert "forbids running code that was compiled in memory" in ran.stderr
    assert "--engine torch" in ran.stderr


@linux
@pytest.mark.skipif(platform.machine() != "x86_64", reason="AVX2 is of x86")
def test_a_processor_without_avx2_is_told_which_polars_to_install():
    qemu = needs(shutil.which("qemu-x86_64"), "QEMU")
    command = [qemu, "-cpu", "IvyBridge", sys.executable, "-c", "import hpsearch.data.reading"]
    ran = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert ran.returncode == 1
    assert ran.stderr.endswith("pip install 'polars[rtcompat]'\n")


@pytest.mark.parametrize(
    ("setup", "shown"),
    [
        ("import os; os.environ.pop('PYTHONIOENCODING', None)", "é"),
        ("import os; os.environ['PYTHONIOENCODING'] = 'cp1251'", r"\xe9"),
    ],
    ids=["by Windows", "by the user"],
)
def test_output_redirected_under_a_code_page_loses_no_character(odd_study, setup, shown):
    ran = restricted(f"{setup}; import sys; sys.stdout.reconfigure(encoding='cp1251')", "list")
    assert ran.returncode == 0, ran.stderr
    assert shown in ran.stdout


def test_a_study_file_on_another_drive_has_the_tables_whole_path(odd_study, cli, monkeypatch):
    with monkeypatch.context() as windows:
        windows.setattr(os.path, "relpath", lambda p, start: ntpath.relpath(f"C:{p}", f"D:{start}"))
        cli("export", odd_study, "-o", "odd.toml")
    assert tomllib.loads(Path("odd.toml").read_text("utf-8"))["source"] == str(
        Path("odd.csv").resolve()
    )


def test_escapes_stay_text_on_a_terminal(odd_study, cli, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    shown = [cli("evaluate", odd_study, "odd.csv").out, cli("list").out]
    hpsearch.tune(lambda trial: len(trial.suggest_categorical("word", [ESCAPE])), trials=1)
    shown += [cli("trials", "--csv").out, cli("trials").out, cli("best").out]
    for text in shown:
        assert "\x1b" not in text
        assert r"\x1b]0;x\x07" in text
    monkeypatch.setattr(sys.stdout, "isatty", lambda: False)
    assert ESCAPE in cli("trials", "--csv").out


@pytest.mark.filterwarnings("ignore:Downloaded file")
@pytest.mark.parametrize("encoding", ["identity", "gzip"])
def test_a_download_cut_short_says_how_to_supply_the_file(encoding, cli, monkeypatch, tmp_path):
    body = json.dumps({"data_set_description": list(range(1000))}).encode()
    body = gzip.compress(body) if encoding == "gzip" else body

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response_only(200)
            self.send_header("Content-Length", str(len(body)))
            self.send_header("Content-Encoding", encoding)
            self.end_headers()
            self.wfile.write(body[: len(body) // 2])

    monkeypatch.delenv("HPSEARCH_DATA", raising=False)
    monkeypatch.setenv("HPSEARCH_CACHE", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        address = f"http://127.0.0.1:{server.server_port}/{{}}"
        monkeypatch.setattr("sklearn.datasets._openml._DATA_INFO", address)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        message = cli("run", "phishing", status=2).err
        server.shutdown()
    assert ("ended before" if encoding == "gzip" else "IncompleteRead") in message
    assert "Set HPSEARCH_DATA" in message
    assert not Path("phishing.csv").exists()


@pytest.mark.parametrize("strays", [["ALL50000"], ["XFD1", "A1048576"]])
def test_a_stray_cell_far_from_a_workbooks_table_is_named(strays):
    book, sheet = workbook()
    for place in strays:
        sheet[place] = "x"
    book.save("stray.xlsx")
    with pytest.raises(hpsearch.InputError, match=f"as far as {' and '.join(strays)}; delete"):
        read_table("stray.xlsx", Settings())


def test_a_far_cell_that_is_only_formatted_is_no_stray():
    book, sheet = workbook()
    sheet["XFD1048576"].font = Font(bold=True)
    book.save("bold.xlsx")
    assert read_table("bold.xlsx", Settings()).frame.shape == (60, 3)


@linux
def test_a_line_of_five_million_values_is_refused_within_two_gigabytes():
    Path("line.csv").write_text("123," * 4_999_999 + "123\n")
    cap = "import resource; resource.setrlimit(resource.RLIMIT_DATA, (2 * 10**9,) * 2)"
    ran = restricted(cap, "run", "line.csv", "--target=1")
    assert ran.returncode == 2
    assert "has 5,000,000 columns" in ran.stderr


def test_the_gp_samplers_fast_path_is_a_declared_dependency():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    assert any(name.startswith("greenlet") for name in project["dependencies"])
