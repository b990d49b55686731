"""What is known of a study of networks: its trials, and its model's verdict."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

from hpsearch.core.config import LR_MULTIPLE
from hpsearch.core.metrics import LOSS, METRICS, label, leading
from hpsearch.core.network_spec import NetworkSpec
from hpsearch.core.presets import STRONG
from hpsearch.core.request import Options
from hpsearch.core.settings import TASKS
from hpsearch.core.spec import Json
from hpsearch.core.trial import COMPLETE, DIVERGED, PRUNED, Record
from hpsearch.core.verdict import Verdict, headline, measured
from hpsearch.report.scoreboard import OUTCOMES, Scoreboard
from hpsearch.report.summary import Summary
from hpsearch.report.text import counted, figure
from hpsearch.store import records
from hpsearch.store.database import Database

if TYPE_CHECKING:
    from hpsearch.tabular.evidence import Evidence

BASELINES = {
    "boosting": "gradient boosting",
    "linear": "a linear model",
    "constant": "a constant guess",
}
_IN_JSON = (
    "test",
    "baselines",
    "baselines_are",
    "baseline_metrics",
    "single",
    "comparison",
    "comparisons",
    "threshold",
    "layers",
    "linear_weights",
    "reliance",
    "reliance_errors",
    "effects",
)

_OF_A_TRIAL = ("number", "state", "val_loss", "epoch", "params", "parameters", "seconds")
_LEAST_RECALL = 0.1  # at the threshold 0.5, below which the report says to choose another
_LEAST = dict.fromkeys(("units", "filters", "kernel_size", "batch_size", "epochs"), 1)


@dataclass(frozen=True, eq=False)
class NetworkSummary(Summary):
    states: ClassVar[tuple[str, ...]] = (COMPLETE, PRUNED, DIVERGED)

    final: records.StoredModel | None = None

    def refreshed(self, database: Database) -> Self:
        return replace(super().refreshed(database), final=records.final(database, self.study))

    @property
    def spec(self) -> NetworkSpec:
        assert isinstance(self.study.spec, NetworkSpec)
        return self.study.spec

    @property
    def verdict(self) -> Verdict:
        return self.final.verdict if self.final else {}

    @cached_property
    def evidence(self) -> "Evidence":
        """Only for a study with a model."""
        from hpsearch.tabular.evidence import Evidence

        assert self.final
        return Evidence.from_bytes(self.spec, self.final.evidence)

    @property
    def outdated(self) -> str | None:
        """Said of a model whose finalists are no longer the best trials."""
        if self.final is None or self._finalists == [
            t.number for t in self.best[: len(self._finalists)]
        ]:
            return None
        return (
            "The model and its test score are from an earlier run, and later trials have overtaken "
            "its finalists. Run the study to its end, with --finalists above 0, to make it again."
        )

    @property
    def why_untested(self) -> str:
        if self.final:
            return "The model has no test score, as no rows were held back for a test."
        if self.study.options.get("finalists") == 0:
            return "The study has no model, as it was run with --finalists 0."
        if self.finished >= self.study.budget and not self.best:
            return "The study has no model, as no trial is complete."
        return "The study has no model yet, as it has not been run to its end."

    @property
    def loss(self) -> str:
        return label(LOSS, self.spec.loss)

    @property
    def measures(self) -> list[str]:
        return [f"val {label(self.spec.metric or LOSS, self.spec.loss)}"]

    @property
    def headline_score(self) -> tuple[str, float | None]:
        return headline(self.verdict, self.spec.loss, self.spec.metric)

    def trial_json(self, record: Record) -> Json:
        facts = {name: getattr(record, name) for name in self._of_a_trial}
        return facts | ({"error": record.error} if record.error else {})

    def columns(self) -> dict[str, list[Any]]:
        names = (name for name in self._of_a_trial if name != "params")
        return {name: [getattr(trial, name) for trial in self.trials] for name in names}

    def to_json(self, top: int) -> Json:
        document = super().to_json(top)
        for trial in document["best"]:
            number = trial["number"]
            trial |= {"recheck": self._rechecks.get(number), "weight": self.weights.get(number)}
        return document | {
            "loss": self.spec.loss,
            "metric": self.spec.metric,
            "smallest": self.smallest and self.trial_json(self.smallest),
            "ensemble": [{"number": n, "weight": w} for n, w in self.weights.items() if w] or None,
            **{key: self.verdict.get(key) for key in _IN_JSON},
            "verdict": self.sentence,
            "data": self.study.about,
        }

    def repeating_options(self) -> Options:
        rule = self.final.rule if self.final else None
        rule = self.spec.metric_rule or rule  # another rule would make another study
        options = super().repeating_options() | (
            {} if rule in (None, "0.5") else {"threshold": rule}
        )
        if self.final and options.get("finalists") == 0 and not self.outdated:
            options["finalists"] = len(self._finalists)  # as when its model was made
        if self.spec.kind == "binary" and options["source"] not in TASKS:
            # In next month's rows, the other class may be the rarer.
            options.setdefault("positive", self.study.about["classes"][1])
        return options

    @property
    def subject(self) -> str:
        about, spec = self.study.about, self.spec
        detected = f" ({about['classes'][1]} is positive)" if spec.kind == "binary" else ""
        scheme = f"{spec.folds} folds" if spec.folds > 1 else "one 80/20 split"
        scheme += " in time order" if about.get("ordered") else ""
        scheme += f", weighted by {about['weight']}" if about.get("weight") else ""
        return (
            f"{spec.kind.capitalize()}: {', '.join(about['target'])}{detected} from "
            f"{counted(about['columns'], 'column')}; {about['tuning_rows']:,} tuning rows, {scheme}"
        )

    @property
    def sentence(self) -> str | None:
        if not (comparison := self.verdict.get("comparison")):
            return None
        rival, outcome = comparison["baseline"], OUTCOMES[comparison["outcome"]]
        scores = self.scoreboard.against(rival)
        return f"The network {outcome} the best baseline, {BASELINES[rival]}: test {scores}."

    @cached_property
    def weights(self) -> dict[int, float]:
        """Each finalist's share of the model, by trial number."""
        finalists = self.verdict.get("finalists", ())
        return {each["number"]: each.get("weight", 1 / len(finalists)) for each in finalists}

    @property
    def ensemble(self) -> str | None:
        if not (self.spec.keeps_networks and self.weights):
            return None
        used = sorted((item for item in self.weights.items() if item[1]), key=lambda item: -item[1])
        return f"The model averages trials {', '.join(f'{n} ({w:.0%})' for n, w in used)}."

    @cached_property
    def smallest(self) -> Record | None:
        """Of the trials within one standard error of the best, the one with fewest parameters."""
        if (noise := self.verdict.get("noise")) is None or not self.best:
            return None
        near = (t for t in self.best if abs(t.values[0] - self.best[0].values[0]) <= noise)
        return min(near, key=lambda trial: trial.parameters or 0)

    @cached_property
    def scoreboard(self) -> Scoreboard:
        """Only for a model that was tested."""
        verdict, single = self.verdict, self.verdict["single"]
        metrics = verdict.get("baseline_metrics", {})
        rivals: dict[str, Any] = {f"trial {single['number']}": single}
        rivals |= {
            n: {LOSS: verdict["baselines"][n], "metrics": metrics.get(n, {})} for n in BASELINES
        }
        differences = verdict.get("comparisons", {})
        return Scoreboard(self.spec.loss, self.spec.metric, verdict["test"], rivals, differences)

    def score_notes(self) -> list[str]:
        """What goes under the scoreboard."""
        notes = [self.scoreboard.legend, self._threshold_note]
        if unseen := self.verdict["test"].get("unseen"):
            measures = dict.fromkeys([self.scoreboard.measure, "accuracy", "auc"])
            scores = ", ".join(
                f"{label(measure, self.spec.loss)} {figure(value)}"
                for measure in measures
                if (value := measured(unseen, measure)) is not None
            )
            notes.append(
                f"On the {unseen['rows']:,} test rows that repeat no tuning row: {scores}."
            )
        return list(filter(None, notes))

    def remarks(self) -> list[str]:
        remarks = [*self._threshold_advice(), *super().remarks()]
        if "threshold" in self.verdict and "test" not in self.verdict:
            remarks.insert(0, self._threshold_note)
        if (smallest := self.smallest) and smallest is not self.best[0]:
            remarks.append(
                f"Trial {smallest.number} is the smallest within noise of the best ("
                f"{smallest.parameters:,} parameters); export --trial {smallest.number} gives it."
            )
        remarks += filter(None, [self.outdated])
        return remarks

    @property
    def _threshold_note(self) -> str:
        if not (threshold := self.verdict.get("threshold")):
            return ""
        note = f"The threshold is {figure(threshold['value'])}"
        if not threshold["rule"][0].isdigit():
            note += f", chosen for {threshold['rule']}"
            note += "; each baseline has its own" * ("comparisons" in self.verdict)
        if (costs := threshold.get("costs")) and "test" in self.verdict:
            (_, alarms), (misses, _) = self.verdict["test"]["metrics"]["confusion"]
            note += (
                f". False alarms ({figure(alarms)} at {figure(costs[0])}) and misses "
                f"({figure(misses)} at {figure(costs[1])}) cost "
                f"{figure(alarms * costs[0] + misses * costs[1])} on the test rows"
            )
        return f"{note}."

    def _threshold_advice(self) -> Iterator[str]:
        threshold = self.verdict.get("threshold")
        if not threshold or threshold["rule"] != "0.5":
            return
        if (recall := threshold.get("tuning_recall", 1)) < _LEAST_RECALL:
            share = f"only {recall:.0%}" if recall >= 0.01 else "almost none"
            yield (
                f"At the threshold 0.5, the model flags {share} of the "
                f"{self.study.about['classes'][1]} rows. To flag more, repeat the command with "
                "--threshold f1, recall=0.8 or cost=1:10, which trains nothing again."
            )

    @property
    def _of_a_trial(self) -> tuple[str, ...]:
        return (*_OF_A_TRIAL, "value") if self.spec.metric else _OF_A_TRIAL

    @property
    def edges(self) -> dict[str, str]:
        spec = self.spec
        edges = {
            "lr" if name == LR_MULTIPLE else name: end
            for name, end in super().edges.items()
            if end == "high" or spec.space.dimensions[name].at(0) != _LEAST.get(name)
        }
        if spec.preset != STRONG:
            return edges
        # Of so many ranges, some always have a best value near an end. The user's own matter.
        return {name: end for name, end in edges.items() if f"param {name}" in spec.given}

    def _facts(self, records: list[Record]) -> dict[str, list[Any]]:
        # Finalists that were trained again count equally, and have a recheck to show instead.
        is_weighted = self.spec.keeps_networks
        name, known = ("weight", self.weights) if is_weighted else ("recheck", self._rechecks)
        facts, losses = super()._facts(records), [record.val_loss or 0 for record in records]
        if not self.spec.metric and (root := leading(self.spec.loss, None)) in ("rmse", "rmsle"):
            facts = {f"val {METRICS[root].label}": [loss**0.5 for loss in losses]} | facts
        facts |= {name: [known.get(record.number) for record in records]} if known else {}
        return facts | {f"val {self.loss}": losses, "epoch": [record.epoch for record in records]}

    def _why_none_is_complete(self) -> str:
        if not 0 < self.counts[DIVERGED] == self.finished:
            return super()._why_none_is_complete()
        lowest = min(self.spec.config(trial.params).lr for trial in self.trials if trial.params)
        return (
            f"every one of its {counted(self.finished, 'trial')} diverged, to a loss that was not "
            f"finite or was far above an untrained network's; the lowest lr was {figure(lowest)}"
        )

    @property
    def _finalists(self) -> list[int]:
        """The trials that the model was to be made from, even if some then diverged."""
        return json.loads(self.final.key.rpartition(" ")[0]) if self.final else []

    @cached_property
    def _rechecks(self) -> dict[int, float | None]:
        return {each["number"]: each["recheck"] for each in self.verdict.get("finalists", ())}
