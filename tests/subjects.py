"""A small study of each kind of objective, and checks on the processes that it starts."""

from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import psutil

from hpsearch.cli import execute
from tests.support import ROOT, stored, wait_for

OWN = ROOT / "tests" / "own"


class Subject(NamedTuple):
    study: str
    trials: int
    start: tuple[str, ...]
    command: tuple[str, ...] = ()

    def run(self, *flags):
        """The arguments that run it."""
        return (*self.start, f"--trials={self.trials}", "--jobs=1", "--json", *flags, *self.command)

    @cache  # noqa: B019 - there are three, and they last
    def quiet(self):
        """The study that one undisturbed process makes."""
        with TemporaryDirectory() as folder:
            assert execute(list(self.run(f"--storage={folder}/quiet.db"))) == 0
            return stored(f"{folder}/quiet.db")


NETWORKS = Subject("boston-tpe", 120, ("run", "boston", "--param=units=16..48", "--finalists=0"))
FUNCTION = Subject(
    "bowl-tpe", 24, ("tune", f"{OWN}/bowl.py:objective", "--sampler=tpe", "--window=2")
)
COMMAND = Subject(
    "bowl-random",
    24,
    ("tune", "--param=x=1..999", "--sampler=random", "--window=2"),
    ("--", "sh", f"{OWN}/bowl.sh", "{x}"),
)


def hold(number):
    """Make this trial of a function or command wait, until the file that is returned has gone."""
    (path := Path(f"hold-{number}")).touch()
    return path


def held(number):
    """The process of a trial that is being held, and its child."""
    path = Path(f"held-{number}")
    pids = wait_for(lambda: path.exists() and path.read_text().split())
    return [psutil.Process(int(pid)) for pid in pids]


def is_gone(process):
    try:
        return psutil.Process(getattr(process, "pid", process)).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def assert_all_end(processes):
    assert processes
    wait_for(lambda: all(map(is_gone, processes)), seconds=20)
