"""A small study of each kind of objective, and checks on the processes that it starts."""

from contextlib import contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import psutil
import pytest

from hpsearch.cli import execute
from tests.support import ROOT, finished, stored, wait_for

OWN = ROOT / "tests" / "own"
HOLDING = OWN / "holding.py"


class Subject(NamedTuple):
    study: str
    trials: int
    start: tuple[str, ...]
    command: tuple[str, ...] = ()

    def run(self, *flags):
        """The arguments that run it."""
        return (*self.start, f"--trials={self.trials}", "--jobs=1", "--json", *flags, *self.command)

    @cache  # noqa: B019 - there are few, and they last
    def quiet(self):
        """The study that one undisturbed process makes."""
        with TemporaryDirectory() as folder:
            assert execute(list(self.run(f"--storage={folder}/quiet.db"))) == 0
            return stored(f"{folder}/quiet.db")


BOSTON = "run", "boston", "--finalists=0"
NETWORKS = Subject("boston-tpe", 60, (*BOSTON, "--param=units=4..16", "--param=epochs=30"))
# Long enough that a random moment finds the process at work.
SLOW_NETWORKS = Subject("boston-tpe", 120, (*BOSTON, "--param=units=16..48"))
HELD = 40  # the trial that `under_way` holds, unless it is given another
FUNCTION = Subject(
    "bowl-tpe", 24, ("tune", f"{OWN}/bowl.py:objective", "--sampler=tpe", "--window=2")
)
COMMAND = Subject(
    "bowl-random",
    24,
    ("tune", "--param=x=1..999", "--sampler=random", "--window=2"),
    ("--", "sh", f"{OWN}/bowl.sh", "{x}"),
)


def over(names, *cases, **options):
    """Parametrize a test, naming each subject by its study."""

    def label(case):
        return getattr(case, "study", None)

    return pytest.mark.parametrize(names, cases, ids=label, **options)


def hold(number):
    """Make this trial wait until the file that is returned has gone. Networks need `HOLDING`."""
    (path := Path(f"hold-{number}")).touch()
    return path


def held(number):
    """The process of a trial that is being held, and any child of it."""
    path = Path(f"held-{number}")
    pids = wait_for(lambda: path.exists() and path.read_text().split())
    return [psutil.Process(int(pid)) for pid in pids]


@contextmanager
def under_way(spawn, *arguments, until=HELD, **options):
    """A process that has stored a trial, and cannot get past trial `until` inside the block.

    So a fault always meets a study with work left, however fast the machine is.
    """
    holding, before = hold(until), finished()
    process = spawn(*arguments or NETWORKS.run(), script=HOLDING, **options)
    wait_for(lambda: finished() > before or process.poll() is not None)
    assert process.poll() is None, process.stderr.read()
    yield process
    holding.unlink()


def ends_with(process, status=0):
    out, err = process.communicate(timeout=120)
    assert process.returncode == status, err
    assert "Traceback" not in err
    return out, err


def is_gone(process):
    try:
        return psutil.Process(getattr(process, "pid", process)).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def assert_all_end(processes):
    assert processes
    wait_for(lambda: all(map(is_gone, processes)), seconds=20)
