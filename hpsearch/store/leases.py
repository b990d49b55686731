"""Claims on trials. One lapses when it is not renewed, or at once if its process dies here."""

import os
import socket
import time
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from sqlalchemy import Row

from hpsearch.core import values
from hpsearch.core.errors import within

MODEL = -1  # the number under which making the model is claimed


def lease_seconds() -> float:
    with within("HPSEARCH_LEASE"):
        return values.duration(os.environ.get("HPSEARCH_LEASE", "60s"))


@dataclass(frozen=True)
class Owner:
    """One run of one process."""

    token: str = field(default_factory=lambda: os.urandom(8).hex())
    seconds: float = field(default_factory=lease_seconds)

    def lease(self) -> dict[str, Any]:
        """A claim's columns, as of now."""
        expires = time.time() + self.seconds
        return {"owner": self.token, "host": _host(), "pid": os.getpid(), "expires": expires}


def has_lapsed(claim: Row[Any]) -> bool:
    return claim.expires < time.time() or (claim.host == _host() and not _is_alive(claim.pid))


@cache
def _host() -> str:
    """Equal for processes that see the same process ids. Containers can share a host name."""
    marks = [socket.gethostname()]
    with suppress(OSError):
        marks.append(str(Path("/proc/self/ns/pid").readlink()))
    return " ".join(marks)


def _is_alive(pid: int) -> bool:
    """A reused id passes for alive, and then the claim lapses with its lease."""
    import psutil

    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.Error as error:
        return not isinstance(error, psutil.NoSuchProcess)
