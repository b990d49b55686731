"""Process groups that end when they are told to, or when this process does, even by `kill -9`."""

import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress

import psutil

from hpsearch.core.objective import Stop

_GRACE_SECONDS = 0.2  # between SIGTERM and SIGKILL
_SHUTDOWN_SECONDS = 0.5
_KILL = getattr(signal, "SIGKILL", signal.SIGTERM)
# The last is how a shell passes on the signal that ended its child.
_ENDED_FROM_OUTSIDE = {n for s in (signal.SIGTERM, signal.SIGINT, _KILL) for n in (-s, 128 + s)}

# It reads the groups that begin and end. Its input closes only when this process is gone.
_GUARD = """
import os, signal, sys
groups = set()
for line in sys.stdin:
    groups ^= {int(line)}
for group in groups:
    for target in (group, -group):  # a worker that is starting leads no group yet
        try:
            os.kill(target, signal.SIGKILL)
        except OSError:
            pass
"""


class Groups:
    """Each group is known by the process id of its leader."""

    def __init__(self) -> None:
        self._alive: set[int] = set()
        self._lock = threading.Lock()
        self._guard = subprocess.Popen(
            [sys.executable, "-I", "-S", "-c", _GUARD],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def add(self, leader: int) -> None:
        with self._lock:
            self._alive.add(leader)
            self._tell_guard(leader)

    def end(self, leader: int, gently: bool = False) -> None:
        """With the leader's descendants in other groups, such as `torchrun` and `timeout` make."""
        family = _family(leader) if leader in self._alive else []
        if gently and family:
            _send(leader, [], signal.SIGTERM)
            time.sleep(_GRACE_SECONDS)
        with self._lock:
            if leader in self._alive:
                _send(leader, family, _KILL)
                self._alive.remove(leader)
                self._tell_guard(leader)

    def close(self) -> None:
        for leader in list(self._alive):
            self.end(leader)
        with self._lock:
            self._guard.communicate()

    def _tell_guard(self, leader: int) -> None:
        assert self._guard.stdin
        with suppress(OSError, ValueError):  # it has been closed or killed
            self._guard.stdin.write(b"%d\n" % leader)
            self._guard.stdin.flush()


def cause_of_death(status: int) -> str:
    """From a process's exit status, which is negative for a signal."""
    if status >= 0:
        return f"exited with status {status}"
    name = signal.Signals(-status).name if -status in list(signal.Signals) else f"signal {-status}"
    hints = {"SIGKILL": ", as happens when memory runs out", "SIGSEGV": ", a segmentation fault"}
    return f"was killed by {name}{hints.get(name, '')}"


def is_shutdown(status: int, stop: Stop) -> bool:
    """Whether a process was ended along with this one, as by a scheduler, and so did not fail."""
    deadline = time.monotonic() + _SHUTDOWN_SECONDS
    while status in _ENDED_FROM_OUTSIDE and time.monotonic() < deadline:
        if stop.value:
            break
        time.sleep(0.01)
    return bool(stop.value)


def is_running(pid: int) -> bool:
    """It leaves the exit status for whoever waits for that."""
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


def _family(leader: int) -> list[psutil.Process]:
    with suppress(psutil.Error):  # it has ended already
        process = psutil.Process(leader)
        return [process, *process.children(recursive=True)]
    return []


def _send(leader: int, others: list[psutil.Process], number: int) -> None:
    with suppress(OSError, AttributeError):  # all of it has ended; or Windows, with no groups
        os.killpg(leader, number)
    for process in others:
        with suppress(psutil.Error):
            process.send_signal(number)
