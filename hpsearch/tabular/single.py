"""Training one configuration on every tuning row, with none left to validate on."""

from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from hpsearch.core.errors import SearchError
from hpsearch.core.network_spec import NetworkSpec, NetworkTrial
from hpsearch.core.objective import Stop, finish
from hpsearch.core.problem import Split, Weights
from hpsearch.core.trial import Record, Trial
from hpsearch.core.verdict import Threshold
from hpsearch.data.dataset import Dataset
from hpsearch.engine.network import Build, FoldSetup
from hpsearch.model.model import Member, Model
from hpsearch.tabular.conformal import with_intervals
from hpsearch.tabular.criterion import Criterion
from hpsearch.tabular.finalists import Finalist
from hpsearch.tabular.objective import NetworkObjective


def single_network(
    spec: NetworkSpec,
    dataset: Dataset,
    record: Record,
    build: Build | None,
    threshold: Threshold | None,
) -> Model:
    """The trial's folds are trained again too, to say when to stop and how far to trust it."""
    trial = spec.trial(Trial(record.number, record.params, (spec.seed, record.number)))
    trial, whole = replace(trial, finalist=True), _with_a_split_of_every_row(dataset)
    engine = "compiled" if trial.config.network == "mlp" else "torch"
    objective, stop = NetworkObjective(whole.problem, engine, "cpu", build), Stop()
    with objective.opened():
        result = finish(objective.start(trial, stop), stop)
        weights = result and result.best_step and _trained(objective, trial, result.best_step)
    if not (result and weights):
        raise SearchError(f"trial {record.number} diverged when trained again; choose another")
    members, table = (Member(trial.config, weights),), spec.inputs.file or None
    costs = threshold.get("costs") if threshold else None
    encoding = dataset.encoding.judged_by(metric=spec.metric, costs=tuple(costs or ()))
    model = Model(encoding, members, 0.5, spec.network, table, build)
    with threadpool_limits(1):  # the rounding must not depend on the cores
        folds = Finalist.of(trial, result, dataset, build)
    if threshold:
        cuts = Criterion.of(spec, dataset).predictions(folds.rows, folds.outputs).cuts
        cuts.require(threshold["rule"])
        return replace(model, threshold=cuts.threshold(threshold["rule"]))
    is_numeric = dataset.encoding.target.is_numeric
    return with_intervals(model, dataset, folds.rows, folds.outputs) if is_numeric else model


def _with_a_split_of_every_row(dataset: Dataset) -> Dataset:
    problem = dataset.problem
    rows = np.arange(len(problem.x), dtype=np.int32)
    # Its validation rows only show whether it has diverged.
    split = Split(rows, rows[:64], (*problem.splits[0].seed, 1))
    whole = replace(dataset, problem=replace(problem, splits=(*problem.splits, split)))
    return whole.with_linear_paths() if problem.splits[0].linear else whole


def _trained(objective: NetworkObjective, trial: NetworkTrial, epochs: int) -> Weights | None:
    start = FoldSetup.of(objective.problem, trial, len(objective.problem.splits) - 1)
    network = objective.network(start, Stop())
    for _ in range(epochs):
        latest = network.advance(1)
    return start.whole(latest.weights(0)) if np.isfinite(latest.losses[0]) else None
