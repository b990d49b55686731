"""What the benchmarks share: the data, timing a whole command, and printing."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hpsearch import api
from hpsearch.core.request import parse_request
from hpsearch.report.text import aligned
from hpsearch.tabular.experiment import NetworkExperiment

HPSEARCH = shutil.which("hpsearch", path=Path(sys.executable).parent) or "hpsearch"

# Under $HPSEARCH_DATA/tables.
TARGETS = {"telco-churn.csv": "Churn", "abalone.csv": "9", "ECG200_TRAIN.txt": "1"}


def source_of(name: str) -> tuple[str, dict[str, Any]]:
    """A task's or a public table's source, and the options that it needs."""
    if name not in TARGETS:
        return name, {}
    folder = Path(os.environ["HPSEARCH_DATA"]).resolve() / "tables"
    test = {"test": str(folder / "ECG200_TEST.txt")} if name.startswith("ECG") else {}
    return str(folder / name), {"target": TARGETS[name], **test}


def experiment_of(name: str, **options: Any) -> NetworkExperiment:
    source, needed = source_of(name)
    return api.plan_of(parse_request(source, needed | options)).experiment


def run_command(name: str, **options: Any) -> list[str]:
    source, needed = source_of(name)
    flags = [f"--{key.replace('_', '-')}={value}" for key, value in (needed | options).items()]
    return [HPSEARCH, "run", source, "--json", *flags]


@dataclass(frozen=True)
class Timed:
    seconds: float
    cpu_seconds: float
    megabytes: float  # the most resident at once, and never less than this process has held
    output: str

    @property
    def json(self) -> Any:
        return json.loads(self.output)


def timed(command: list[Any], folder: Path | None = None) -> Timed:
    """Run a whole command, by default in a new folder."""
    with (
        scratch() as spare,
        tempfile.TemporaryFile("w+") as out,
        tempfile.TemporaryFile("w+") as err,
    ):
        began = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command)), cwd=folder or spare, stdout=out, stderr=err
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - began, status
        out.seek(0)
        err.seek(0)
        if status:
            raise RuntimeError(f"{command} failed:\n{err.read()}")
        return Timed(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, out.read())


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


def show(*rows: list[Any]) -> None:
    print("\n".join(aligned(rows, left=1)), end="\n\n", flush=True)
