"""What this process may use of the machine."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from hpsearch.core.errors import InputError

_SURELY_THERE = 1e8  # bytes
_BLAS_THREADS, _OUR_ONE = "OPENBLAS_NUM_THREADS", "01"  # spelled so that we know it for ours
_CGROUPS = Path("/sys/fs/cgroup")
_MEMBERSHIP = Path("/proc/self/cgroup")


def usable_cores(root: Path = _CGROUPS, membership: Path = _MEMBERSHIP) -> int:
    """The cores in this process's affinity mask, or its cgroup's CPU quota if that is smaller."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    quotas = [
        *_limits(root, membership, "", "cpu.max"),
        *_limits(root, membership, "cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us"),
    ]
    return min([cores or 1, *(math.ceil(quota / period) for quota, period in quotas)])


def usable_memory(root: Path = _CGROUPS, membership: Path = _MEMBERSHIP) -> int:
    """Bytes: the machine's memory, or the cgroup's limit if that is smaller."""
    import psutil

    limits = [
        *_limits(root, membership, "", "memory.max"),
        *_limits(root, membership, "memory", "memory.limit_in_bytes"),
    ]
    return min([psutil.virtual_memory().total, *(limit for (limit,) in limits)])


def require_memory(needed: float, work: str, remedy: str) -> None:
    if needed > _SURELY_THERE and needed > (usable := usable_memory()):
        raise InputError(
            f"{work} needs about {needed / 1e9:,.1f} GB of memory, "
            f"and this process may use {usable / 1e9:,.1f} GB; {remedy}"
        )


def cache_folder() -> Path:
    """Where compiled code and downloads are kept: never inside the installed package."""
    from platformdirs import user_cache_path

    return Path(os.environ.get("HPSEARCH_CACHE") or user_cache_path("hpsearch"))


def _limits(root: Path, membership: Path, controller: str, *files: str) -> Iterator[list[int]]:
    """The numbers in `files` for this process's cgroup and each above it that sets a limit."""
    for line in membership.read_text().splitlines() if membership.exists() else ():
        _, controllers, path = line.split(":", 2)
        if controller not in controllers.split(","):
            continue
        group = Path(path.lstrip("/"))
        for level in (group, *group.parents):
            with suppress(OSError, ValueError):  # no such file, or "max"
                texts = [(root / controller / level / name).read_text() for name in files]
                numbers = [int(word) for word in " ".join(texts).split()]
                if numbers[0] > 0:
                    yield numbers


def restrain_blas() -> None:
    """Keep BLAS to one thread in this process, unless the user has chosen, before it loads."""
    if _BLAS_THREADS not in os.environ:
        os.environ[_BLAS_THREADS] = _OUR_ONE


def release_blas() -> None:
    """So that the user's own code does not inherit that restraint."""
    if os.environ.get(_BLAS_THREADS) == _OUR_ONE:
        del os.environ[_BLAS_THREADS]
