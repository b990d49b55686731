"""What the runner needs of a place to run trials, and the choice of one."""

import sys
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Protocol

from hpsearch.core.errors import InputError
from hpsearch.core.machine import usable_cores
from hpsearch.core.problem import Problem
from hpsearch.core.settings import Settings
from hpsearch.core.space import Space
from hpsearch.core.trial import Result, Trial
from hpsearch.engine.network import Build, Network, Start, Stop

_PACKED_TRIALS = {"cpu": 8, "cuda": 1024}  # in flight, as far as memory allows


class Pool(Protocol):
    width: int  # trials that it can train at once

    def submit(self, trial: Trial) -> Future[Result]: ...

    def close(self) -> None:
        """Abandon the trials in flight."""


@dataclass(frozen=True)
class Engine:
    """Which engine trains, and where."""

    name: str
    device: str
    build: Build | None

    @classmethod
    def choose(cls, settings: Settings, space: Space, build: Build | None) -> "Engine":
        name, device, only_mlps = settings.engine, settings.device, space.networks == ("mlp",)
        if name == "auto":
            name = "torch" if not only_mlps else "packed" if device == "cuda" else "compiled"
        if name != "torch" and not only_mlps:
            raise InputError(f"--engine {name} trains only network=mlp; use --engine torch")
        check_machine(settings)
        return cls(name, device, build)

    def networks(self, problem: Problem) -> Callable[[Start, Stop], Network]:
        """The maker of networks that train one at a time."""
        if self.name == "torch":
            from hpsearch.engine.reference import TorchEngine

            return TorchEngine(problem, self.device, self.build)
        from hpsearch.engine.compiled.code import advance_function
        from hpsearch.engine.compiled.trainer import CompiledNetwork

        advance_function()
        return CompiledNetwork


def check_machine(settings: Settings) -> None:
    """That the engine, the device and the cluster go together, whatever the study."""
    is_cuda = settings.device == "cuda"
    if is_cuda and settings.engine == "compiled":
        raise InputError("--engine compiled runs on the CPU; use --engine packed for a GPU")
    if settings.cluster and (
        settings.engine == "packed" or (is_cuda and settings.engine == "auto")
    ):
        raise InputError(
            "the packed engine uses one local device; on a cluster, use --engine torch"
        )
    if is_cuda and not settings.cluster:
        from hpsearch.engine.modules import require_cuda

        require_cuda()


@contextmanager
def open_pool(problem: Problem, engine: Engine, settings: Settings) -> Iterator[Pool]:
    with ExitStack() as stack:
        # A training thread needs the GIL for moments, and by default waits 5 ms for each.
        stack.callback(sys.setswitchinterval, sys.getswitchinterval())
        sys.setswitchinterval(0.0002)
        pool: Pool
        if settings.cluster:
            from hpsearch.search.workers.cluster import ClusterPool

            pool = ClusterPool(settings.cluster, problem, engine)
        elif engine.name == "packed":
            from hpsearch.search.workers.packs import PackPool

            pool = PackPool(problem, engine.device, _PACKED_TRIALS[engine.device])
        else:
            from hpsearch.search.workers.threads import ThreadPool

            if engine.name == "torch":
                from hpsearch.engine.modules import one_thread

                stack.enter_context(one_thread())
            pool = ThreadPool(problem, engine, settings.jobs or usable_cores())
        stack.callback(pool.close)
        yield pool
