"""A built wheel holds all that the package needs, and a clone installs no more than it needs."""

import os
import shutil
import subprocess
import sys

from tests.support import ROOT


def test_a_wheel_installs_and_runs_from_an_empty_folder(tmp_path):
    def python(*arguments, **options):
        return subprocess.run(
            [sys.executable, *arguments], check=True, capture_output=True, text=True, **options
        ).stdout

    python("-m", "build", "--wheel", "--no-isolation", "--outdir", "dist", str(ROOT))
    (wheel,) = (tmp_path / "dist").iterdir()
    python("-m", "pip", "install", "--no-deps", "--no-index", "--target", "site", str(wheel))
    (tmp_path / "empty").mkdir()
    options = {
        "cwd": tmp_path / "empty",
        "env": os.environ | {"PYTHONPATH": str(tmp_path / "site")},
    }
    assert str(tmp_path) in python("-c", "import hpsearch; print(hpsearch.__file__)", **options)
    assert "best baseline" in python("-m", "hpsearch", "run", "boston", "--trials=2", **options)
    python("-m", "hpsearch", "report", **options)
    assert (tmp_path / "empty" / "report.html").stat().st_size > 10**6


def test_the_run_command_installs_no_development_tools_and_nothing_twice(tmp_path):
    """The interpreter here only notes what pip is asked for."""
    for name in ("scripts/env", "requirements.txt", "pyproject.toml"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        shutil.copy(ROOT / name, tmp_path / name)
    programs = tmp_path / ".venv" / "bin"
    programs.mkdir(parents=True)
    for name in ("python", "hpsearch", "pytest"):
        (programs / name).write_text('#!/bin/sh\n[ "$2" != pip ] || echo "$@" >>asked\n')
        (programs / name).chmod(0o755)
    for command in ("hpsearch", "hpsearch", "pytest", "hpsearch", "pytest"):
        environment = os.environ | {"PYTHON": str(programs / "python")}
        subprocess.run(["scripts/env", command], check=True, env=environment, capture_output=True)
    asked = [line.split(" -e ")[1] for line in (tmp_path / "asked").read_text().splitlines()]
    assert asked == [str(tmp_path), f"{tmp_path}[dev]"]
