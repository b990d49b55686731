"""From the finalists to the model, with what the report says of it and the evidence for that."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from hpsearch.core.network_spec import NetworkSpec
from hpsearch.core.problem import Array
from hpsearch.core.verdict import FinalistFacts, LinearWeights, Verdict
from hpsearch.data.dataset import Dataset
from hpsearch.engine.network import Build
from hpsearch.model.model import Model
from hpsearch.store.records import StoredModel
from hpsearch.tabular import importance
from hpsearch.tabular.baselines import DESCRIPTIONS, Baselines
from hpsearch.tabular.conformal import with_intervals
from hpsearch.tabular.criterion import Criterion
from hpsearch.tabular.dependence import effects
from hpsearch.tabular.evidence import MODEL, SINGLE, Evidence
from hpsearch.tabular.finalists import Finalist, out_of_fold
from hpsearch.tabular.reliance import reliance
from hpsearch.tabular.thresholds import Cuts, costs_of
from hpsearch.tabular.verdict import judge

_TWINS_WORTH_NOTING = 0.05  # of the test rows
_MOST_WEIGHTS = 2000
_CURVE_POINTS, _ROC_EPOCHS = 400, 5


def assemble(
    key: str,
    spec: NetworkSpec,
    dataset: Dataset,
    finalists: Sequence[Finalist],
    baselines: Baselines | None,
    build: Build | None,
) -> StoredModel:
    members = tuple(
        replace(member, share=finalist.weight / len(finalist.members))
        for finalist in finalists
        for member in finalist.members
        if finalist.weight
    )
    encoding = dataset.encoding.judged_by(
        metric=spec.metric, costs=costs_of(spec.metric_rule or "")
    )
    model = Model(encoding, members, 0.5, spec.network, spec.inputs.file or None, build)
    best, evidence = finalists[0], Evidence(spec, {})
    held_out = {MODEL: out_of_fold(finalists), SINGLE: (best.rows, best.outputs)}
    facts = _described(spec, dataset, model, finalists)
    facts["linear_weights"] = _linear_weights(model, baselines)
    if dataset.test and baselines:
        facts["baselines_are"], held_out = DESCRIPTIONS, held_out | baselines.held_out
        own = {MODEL: model, SINGLE: replace(model, members=best.members)}
        outputs = {owner: each.outputs(dataset.test_x) for owner, each in own.items()}
        evidence = _on_test_rows(evidence, dataset, outputs | baselines.outputs)
    if spec.kind == "binary":
        evidence = _on_tuning_rows(evidence, dataset, held_out)
    elif dataset.encoding.target.is_numeric:
        model = with_intervals(model, dataset, *held_out[MODEL])
    return judge(key, facts, model, evidence, "0.5")


def _on_test_rows(evidence: Evidence, dataset: Dataset, outputs: dict[str, Array]) -> Evidence:
    assert dataset.test
    test, twins = dataset.test, dataset.has_twin()
    unseen = ~twins if _TWINS_WORTH_NOTING <= twins.mean() < 1 else None
    for owner, each in outputs.items():
        evidence = evidence.adding(owner, outputs=each)
    return evidence.adding(truth=test.truth, units=test.units, weights=test.weights, unseen=unseen)


def _on_tuning_rows(
    evidence: Evidence, dataset: Dataset, held_out: dict[str, tuple[Array, Array]]
) -> Evidence:
    for owner, (rows, chances) in held_out.items():
        evidence = evidence.adding(
            owner,
            tuning_truth=dataset.truth[rows, 0],
            tuning_chances=chances[:, 0],
            tuning_weights=dataset.problem.weights_of(rows),
        )
    return evidence


def _described(
    spec: NetworkSpec, dataset: Dataset, model: Model, finalists: Sequence[Finalist]
) -> Verdict:
    best, criterion = finalists[0], Criterion.of(spec, dataset)
    facts: Verdict = {
        "finalists": [_finalist(finalist, spec) for finalist in finalists],
        "layers": importance.layers(best.members[0]),
        "noise": criterion.standard_error(best.rows, best.outputs, dataset.units, spec.seed),
    }
    with threadpool_limits(1):  # the rounding must not depend on the cores
        facts |= reliance(model, dataset, finalists, spec.seed)
        facts["effects"] = effects(model, dataset, facts["reliance"], spec.seed)
    if spec.kind == "binary":
        facts["roc_by_epoch"] = _roc_by_epoch(best, dataset)
    return facts


def _finalist(finalist: Finalist, spec: NetworkSpec) -> FinalistFacts:
    result, fitted = finalist.result, finalist.fitted
    epochs = np.arange(1, len(result.curve) + 1, len(result.curve) // _CURVE_POINTS + 1)
    return {
        "number": result.number,
        "recheck": None if spec.keeps_networks else result.value,
        "weight": finalist.weight,
        "epoch": result.best_step,
        "validation": [epochs.tolist(), result.curve[epochs - 1].tolist()],
        "training": [fitted.epochs, fitted.train_curve.tolist()],
    }


def _roc_by_epoch(finalist: Finalist, dataset: Dataset) -> list[dict[str, Any]]:
    fitted, rows = finalist.fitted, finalist.fitted.sample_rows
    truth, weights = dataset.truth[rows, 0], dataset.problem.weights_of(rows)
    picks = np.unique(np.linspace(0, len(fitted.epochs) - 1, _ROC_EPOCHS).round().astype(int))
    return [
        {"epoch": fitted.epochs[pick], **{name: lines[name] for name in ("fpr", "tpr", "auc")}}
        for pick in picks
        if (lines := Cuts.of(truth, fitted.samples[pick][:, 0], weights).curves())
    ]


def _linear_weights(model: Model, baselines: Baselines | None) -> LinearWeights | None:
    own = importance.own_linear_weights(model)
    if not (weights := own or (baselines.linear_weights if baselines else None)):
        return None
    largest = sorted(weights.items(), key=lambda item: -abs(item[1]))[:_MOST_WEIGHTS]
    return {"of": "model" if own else "baseline", "weights": dict(largest)}
