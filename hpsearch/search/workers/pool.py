"""What the runner needs of a place to run trials, and the choice of one."""

import sys
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import closing, contextmanager
from typing import Protocol

from hpsearch.core.objective import Objective
from hpsearch.core.trial import Result, Trial


class Pool(Protocol):
    width: int  # trials that it can run at once

    def submit(self, trial: Trial) -> Future[Result]: ...

    def close(self) -> None:
        """Abandon the trials in flight."""


@contextmanager
def open_pool(objective: Objective, jobs: int, cluster: str | None = None) -> Iterator[Pool]:
    """On the Dask `cluster` if there is one, and otherwise on threads."""
    if cluster:
        from hpsearch.search.workers.cluster import ClusterPool

        with closing(ClusterPool(cluster, objective)) as pool:
            yield pool
        return
    from hpsearch.search.workers.threads import ThreadPool

    with quick_switching(), objective.opened(), closing(ThreadPool(objective, jobs)) as threads:
        yield threads


@contextmanager
def quick_switching() -> Iterator[None]:
    """A working thread needs the GIL for moments, and by default waits 5 ms for each."""
    before = sys.getswitchinterval()
    sys.setswitchinterval(0.0002)
    try:
        yield
    finally:
        sys.setswitchinterval(before)
