"""Testing the model against baselines. Nothing here feeds back into a trial or a weight."""

from dataclasses import replace

import numpy as np

from hpsearch.core.metrics import LOSS, sign
from hpsearch.core.network_spec import NetworkSpec
from hpsearch.core.verdict import Threshold, Verdict, measured
from hpsearch.model import file
from hpsearch.model.model import Model
from hpsearch.store.records import StoredModel
from hpsearch.tabular.bootstrap import Bootstrap
from hpsearch.tabular.evidence import MODEL, SINGLE, Evidence
from hpsearch.tabular.metrics import Predictions
from hpsearch.tabular.scores import Scores, score
from hpsearch.tabular.thresholds import costs_of


def with_threshold(final: StoredModel, spec: NetworkSpec, rule: str) -> StoredModel:
    """The same networks under another decision threshold."""
    model, evidence = file.from_bytes(final.model), Evidence.from_bytes(spec, final.evidence)
    return judge(final.key, final.verdict, model, evidence, rule)


def judge(key: str, facts: Verdict, model: Model, evidence: Evidence, rule: str) -> StoredModel:
    """Add to the `facts` all that depends on the test rows or on the threshold."""
    verdict, is_binary = facts.copy(), evidence.spec.kind == "binary"
    if is_binary:
        # Costs that were once given go on being reported.
        encoding = model.encoding.judged_by(costs=costs_of(rule) or model.encoding.target.costs)
        verdict["threshold"] = _threshold(evidence, rule, encoding.target.costs)
        model = replace(model, encoding=encoding, threshold=verdict["threshold"]["value"])
    costs = model.encoding.target.costs

    def decided(owner: str, predictions: Predictions) -> Predictions:
        """Each follows the rule by its own predictions, so that all are on equal terms."""
        threshold = evidence.cuts(owner).threshold(rule) if is_binary else model.threshold
        return replace(predictions, threshold=threshold, costs=costs)

    if "units" in evidence.arrays:
        owners = (MODEL, *evidence.rivals)
        verdict |= _tested(evidence, {o: decided(o, evidence.test(o)) for o in owners}, facts)
    elif "test" in verdict:  # format 1 kept only the model's own predictions
        metrics = score(decided(MODEL, evidence.test()))["metrics"]
        verdict["test"] = verdict["test"] | {"metrics": metrics}
    if (unseen := evidence.arrays.get("unseen")) is not None:
        verdict["test"]["unseen"] = score(decided(MODEL, evidence.test(rows=unseen)))
    return StoredModel(key, verdict, file.to_bytes(model), evidence.to_bytes())


def _threshold(evidence: Evidence, rule: str, costs: tuple[float, ...]) -> Threshold:
    cuts = evidence.cuts()
    cuts.require(rule)
    value = cuts.threshold(rule)
    caught = cuts.at(np.array(value))[1]
    return {
        "rule": rule,
        "value": value,
        "costs": list(costs) or None,
        "tuning_recall": float(caught / (cuts.hits[-1] or 1)),
    }


def _tested(evidence: Evidence, predictions: dict[str, Predictions], facts: Verdict) -> Verdict:
    spec, own, measure = evidence.spec, predictions[MODEL], evidence.spec.metric or LOSS
    bootstrap = Bootstrap(evidence.arrays["units"], spec.seed, own.weights)
    rivals = {owner: Scores(each, bootstrap) for owner, each in sorted(predictions.items())}
    model, single = rivals.pop(MODEL), rivals.pop(SINGLE).with_intervals()
    comparisons = {name: model.against(each) for name, each in rivals.items()}

    def standing(name: str) -> float:
        value = measured(rivals[name].score, measure)
        return np.inf if value is None else sign(measure) * value

    best = min(rivals, key=standing)
    return {
        "test": model.with_intervals(),
        "single": {
            "number": facts["finalists"][0]["number"],
            "loss": single["loss"],
            "interval": single["interval"],
            "metrics": single["metrics"],
        },
        "baselines": {name: each.score["loss"] for name, each in rivals.items()},
        "baseline_metrics": {name: each.score["metrics"] for name, each in rivals.items()},
        "comparisons": comparisons,
        "comparison": {"baseline": best, **comparisons[best][measure]},
    }
