"""Testing the model once, against baselines. Nothing here feeds back into a trial or a weight."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from hpsearch.core import sealed
from hpsearch.core.network_spec import NetworkSpec
from hpsearch.core.problem import Array
from hpsearch.core.verdict import FinalistFacts, LinearWeights, Score, Verdict
from hpsearch.data.dataset import Dataset
from hpsearch.engine.network import Build
from hpsearch.model import file
from hpsearch.model.model import Model
from hpsearch.store.records import StoredModel
from hpsearch.tabular import importance, metrics
from hpsearch.tabular.baselines import DESCRIPTIONS, Baselines
from hpsearch.tabular.bootstrap import Bootstrap
from hpsearch.tabular.finalists import Finalist, out_of_fold
from hpsearch.tabular.losses import row_losses

Json = dict[str, Any]

_TWINS_WORTH_NOTING = 0.05  # of the test rows
_MOST_WEIGHTS = 2000
_CURVE_POINTS, _ROC_EPOCHS = 400, 5


def judge(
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
    model = Model(dataset.encoding, members, 0.5, spec.network, spec.inputs.file or None, build)
    best = finalists[0]
    held_out = dataset.problem.splits[best.trial.folds[0]].valid
    verdict: Verdict = {
        "finalists": [_described(finalist, spec) for finalist in finalists],
        "layers": importance.layers(best.members[0]),
        "linear_weights": _linear_weights(model, baselines),
        "reliance": importance.reliance(
            replace(model, members=best.validated[:1]), dataset, held_out, spec.seed
        ),
    }
    evidence: dict[str, Array] = {}
    if spec.kind == "binary":
        rows, chances = out_of_fold(finalists)
        evidence |= {"tuning_truth": dataset.truth[rows, 0], "tuning_chances": chances[:, 0].copy()}
        verdict["roc_by_epoch"] = _roc_by_epoch(best, dataset)
    if dataset.test and baselines:
        evidence |= {"truth": dataset.test.truth, "outputs": model.outputs(dataset.test_x)}
        single = replace(model, members=best.members).outputs(dataset.test_x)
        outputs = {"model": evidence["outputs"], "single": single, **baselines.outputs}
        verdict |= _tested(spec, dataset, outputs, best.trial.number)
        if _TWINS_WORTH_NOTING <= (twins := dataset.has_twin()).mean() < 1:
            evidence["unseen"] = ~twins
    return _decided(key, spec, verdict, model, evidence, "0.5")


def with_threshold(final: StoredModel, spec: NetworkSpec, rule: str) -> StoredModel:
    """The same networks under another decision threshold."""
    model, evidence = file.from_bytes(final.model), sealed.load(final.evidence)[0]
    return _decided(final.key, spec, final.verdict, model, evidence, rule)


def _decided(
    key: str,
    spec: NetworkSpec,
    verdict: Verdict,
    model: Model,
    evidence: dict[str, Array],
    rule: str,
) -> StoredModel:
    """Add all that depends on the threshold."""
    if spec.kind == "binary":
        value = metrics.choose_threshold(rule, evidence["tuning_truth"], evidence["tuning_chances"])
        model, verdict = (
            replace(model, threshold=value),
            verdict | {"threshold": {"rule": rule, "value": value}},
        )

    def scored(rows: Any) -> Score:
        truth, outputs = evidence["truth"][rows], evidence["outputs"][rows]
        loss = float(row_losses(spec.loss, truth, outputs).mean())
        return {
            "rows": len(truth),
            "loss": loss,
            "metrics": metrics.measure(spec.kind, truth, outputs, model.threshold),
        }

    if "test" in verdict:
        test = verdict["test"].copy()
        test["metrics"] = scored(slice(None))["metrics"]
        if "unseen" in evidence:
            test["unseen"] = scored(evidence["unseen"])
        verdict = verdict | {"test": test}
    return StoredModel(key, verdict, file.to_bytes(model), sealed.save(evidence, {}))


def _tested(spec: NetworkSpec, dataset: Dataset, outputs: dict[str, Array], best: int) -> Verdict:
    assert dataset.test
    truth, bootstrap = dataset.test.truth, Bootstrap(dataset.test.units, spec.seed)
    losses = {name: row_losses(spec.loss, truth, each) for name, each in outputs.items()}
    model, single = losses.pop("model"), losses.pop("single")
    rival = min(losses, key=lambda name: losses[name].mean())
    low, high = bootstrap.interval(model - losses[rival])
    outcome = (
        "ties" if low <= 0 <= high or not bootstrap.can_tell else "beats" if high < 0 else "loses"
    )
    return {
        "test": {
            "rows": len(truth),
            "loss": float(model.mean()),
            "interval": bootstrap.interval(model),
            "metrics": {},
        },
        "single": {
            "number": best,
            "loss": float(single.mean()),
            "interval": bootstrap.interval(single),
        },
        "baselines": {name: float(each.mean()) for name, each in losses.items()},
        "baselines_are": DESCRIPTIONS,
        "comparison": {"baseline": rival, "outcome": outcome, "difference": [low, high]},
        "curves": metrics.curves(truth[:, 0], outputs["model"][:, 0])
        if spec.kind == "binary"
        else None,
    }


def _described(finalist: Finalist, spec: NetworkSpec) -> FinalistFacts:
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


def _roc_by_epoch(finalist: Finalist, dataset: Dataset) -> list[Json]:
    fitted = finalist.fitted
    truth = dataset.truth[fitted.sample_rows, 0]
    picks = np.unique(np.linspace(0, len(fitted.epochs) - 1, _ROC_EPOCHS).round().astype(int))
    return [
        {"epoch": fitted.epochs[pick], **{name: lines[name] for name in ("fpr", "tpr", "auc")}}
        for pick in picks
        if (lines := metrics.curves(truth, fitted.samples[pick][:, 0]))
    ]


def _linear_weights(model: Model, baselines: Baselines | None) -> LinearWeights | None:
    own = importance.own_linear_weights(model)
    if not (weights := own or (baselines.linear_weights if baselines else None)):
        return None
    largest = sorted(weights.items(), key=lambda item: -abs(item[1]))[:_MOST_WEIGHTS]
    return {"of": "model" if own else "baseline", "weights": dict(largest)}
