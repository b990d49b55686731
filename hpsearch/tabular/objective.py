"""Networks on a table as an objective: which engine trains them, and where."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass

from hpsearch.core.errors import InputError
from hpsearch.core.machine import usable_cores
from hpsearch.core.network_space import NetworkSpace
from hpsearch.core.network_spec import NetworkTrial
from hpsearch.core.objective import Objective, Stop
from hpsearch.core.problem import Problem
from hpsearch.core.settings import Settings
from hpsearch.core.trial import Result
from hpsearch.engine.network import Build, Epochs, FoldSetup, Network, NetworkError
from hpsearch.search.workers.pool import Pool, open_pool, quick_switching
from hpsearch.tabular.criterion import Criterion
from hpsearch.tabular.training import Training

_PACKED_TRIALS = {"cpu": 8, "cuda": 1024}  # in flight, as far as memory allows


@dataclass
class NetworkObjective:
    problem: Problem
    engine: str = "compiled"
    device: str = "cpu"
    build: Build | None = None
    metric: Criterion | None = None

    @contextmanager
    def opened(self) -> Iterator[None]:
        self.network: Callable[[FoldSetup, Stop], Network]
        if self.engine == "torch":
            from hpsearch.engine.modules import one_thread
            from hpsearch.engine.reference import TorchEngine

            self.network = TorchEngine(self.problem, self.device, self.build)
        else:
            from hpsearch.engine.compiled.code import advance_function
            from hpsearch.engine.compiled.trainer import CompiledNetwork

            advance_function()
            self.network = CompiledNetwork
        with one_thread() if self.engine == "torch" else nullcontext():
            yield

    def start(self, trial: NetworkTrial, stop: Stop) -> "Folds":
        return Folds(Training(self.problem, trial, self.build, self.metric), self.network, stop)


class Folds:
    """A trial's networks, each made when it is first advanced. A round is some epochs of each."""

    def __init__(self, training: Training, make: Callable[[FoldSetup, Stop], Network], stop: Stop):
        self.parts = len(training.starts)
        self.result: Result | None = None
        self._training, self._make, self._stop = training, make, stop
        self._networks: dict[int, Network] = {}
        self._outcomes: dict[int, Epochs | NetworkError] = {}
        self._lock = threading.Lock()

    def advance(self, part: int) -> bool:
        training, began = self._training, time.perf_counter()
        outcome: Epochs | NetworkError
        try:
            if part not in self._networks:
                self._networks[part] = self._make(training.starts[part], self._stop)
            outcome = self._networks[part].advance(training.wanted)
        except NetworkError as error:
            outcome = error
        with self._lock:
            training.seconds += time.perf_counter() - began
            self._outcomes[part] = outcome
            if len(self._outcomes) < self.parts or self._stop.value:
                return False
        self._record([self._outcomes.pop(fold) for fold in range(self.parts)])
        self.result = training.result() if training.state else None
        return True

    def _record(self, outcomes: list[Epochs | NetworkError]) -> None:
        if errors := [outcome for outcome in outcomes if isinstance(outcome, NetworkError)]:
            self._training.fail(errors[0])
        else:
            self._training.parameters = self._networks[0].parameters
            self._training.record([outcome for outcome in outcomes if isinstance(outcome, Epochs)])


@contextmanager
def open_networks(
    problem: Problem,
    space: NetworkSpace,
    build: Build | None,
    settings: Settings,
    metric: Criterion | None = None,
) -> Iterator[Pool]:
    engine, device, only_mlps = settings.engine, settings.device, space.networks == ("mlp",)
    if engine == "auto":
        engine = "torch" if not only_mlps else "packed" if device == "cuda" else "compiled"
    if engine != "torch" and not only_mlps:
        raise InputError(f"--engine {engine} trains only network=mlp; use --engine torch")
    check_machine(settings)
    if engine == "packed":
        from hpsearch.tabular.packs import PackPool

        packs = PackPool(problem, device, _PACKED_TRIALS[device], metric)
        with quick_switching(), closing(packs):
            yield packs
        return
    objective: Objective = NetworkObjective(problem, engine, device, build, metric)
    # In one process, the user's networks take turns with PyTorch's random generator. A function
    # given in Python may not survive pickling, so it leaves the process only if jobs are asked for.
    if build and (not callable(settings.network) or (settings.jobs or 1) > 1):
        from hpsearch.search.workers.processes import Isolated

        objective = Isolated(objective)
    with open_pool(objective, settings.jobs or usable_cores(), settings.cluster) as pool:
        yield pool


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
