"""A built wheel holds all that the package needs."""

import os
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
