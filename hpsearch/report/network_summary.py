"""What is known of a study of networks: its trials, and its model's verdict."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

from hpsearch.core.config import LR_MULTIPLE
from hpsearch.core.network_spec import NetworkSpec
from hpsearch.core.presets import STRONG
from hpsearch.core.request import Options
from hpsearch.core.spec import Json
from hpsearch.core.trial import COMPLETE, DIVERGED, PRUNED, Record
from hpsearch.core.verdict import Verdict
from hpsearch.report.summary import Rows, Summary
from hpsearch.report.text import counted, figure, loss_name, metric_name, span
from hpsearch.store import records
from hpsearch.store.database import Database

BASELINES = {
    "boosting": "gradient boosting",
    "linear": "a linear model",
    "constant": "a constant guess",
}
_OUTCOMES = {"beats": "beats", "ties": "ties with", "loses": "loses to"}
_IN_JSON = (
    "test",
    "baselines",
    "baselines_are",
    "single",
    "comparison",
    "threshold",
    "layers",
    "linear_weights",
    "reliance",
)

_OF_A_TRIAL = ("number", "state", "val_loss", "epoch", "params", "parameters", "seconds")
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

    @property
    def loss(self) -> str:
        return loss_name(self.spec.loss)

    @property
    def measures(self) -> list[str]:
        return [f"val {self.loss}"]

    def trial_json(self, record: Record) -> Json:
        facts = {name: getattr(record, name) for name in _OF_A_TRIAL}
        return facts | ({"error": record.error} if record.error else {})

    def columns(self) -> dict[str, list[Any]]:
        names = (name for name in _OF_A_TRIAL if name != "params")
        return {name: [getattr(trial, name) for trial in self.trials] for name in names}

    def to_json(self, top: int) -> Json:
        document = super().to_json(top)
        for trial in document["best"]:
            number = trial["number"]
            trial |= {"recheck": self._rechecks.get(number), "weight": self.weights.get(number)}
        return document | {
            "loss": self.spec.loss,
            "ensemble": [{"number": n, "weight": w} for n, w in self.weights.items() if w] or None,
            **{key: self.verdict.get(key) for key in _IN_JSON},
            "verdict": self.sentence,
            "data": self.study.about,
        }

    def repeating_options(self) -> Options:
        rule = self.final.rule if self.final else None
        return super().repeating_options() | ({} if rule in (None, "0.5") else {"threshold": rule})

    @property
    def subject(self) -> str:
        about, spec = self.study.about, self.spec
        detected = f" ({about['classes'][1]} is positive)" if spec.kind == "binary" else ""
        scheme = f"{spec.folds} folds" if spec.folds > 1 else "one 80/20 split"
        scheme += " in time order" if about.get("ordered") else ""
        return (
            f"{spec.kind.capitalize()}: {', '.join(about['target'])}{detected} from "
            f"{counted(about['columns'], 'column')}; {about['tuning_rows']:,} tuning rows, {scheme}"
        )

    @property
    def sentence(self) -> str | None:
        if not (comparison := self.verdict.get("comparison")):
            return None
        rival, outcome = comparison["baseline"], _OUTCOMES[comparison["outcome"]]
        return (
            f"The network {outcome} the best baseline, {BASELINES[rival]}: "
            f"test {self.loss} {figure(self.verdict['test']['loss'])} against "
            f"{figure(self.verdict['baselines'][rival])}."
        )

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
        return f"The model weights trials: {', '.join(f'{n} ({w:.2f})' for n, w in used)}."

    def scoreboard(self) -> Rows:
        """The test losses, with a header row."""
        test, single = self.verdict["test"], self.verdict["single"]
        return [
            [f"On {counted(test['rows'], 'test row')}", self.loss, "95% interval"],
            [
                f"the model ({counted(sum(map(bool, self.weights.values())), 'finalist')})",
                test["loss"],
                span(test["interval"]),
            ],
            [f"trial {single['number']} alone", single["loss"], span(single["interval"])],
            *([label, self.verdict["baselines"][name], ""] for name, label in BASELINES.items()),
        ]

    def metric_lines(self) -> list[str]:
        test, threshold = self.verdict["test"], self.verdict.get("threshold")
        lines = [self._metrics(test["metrics"])]
        if threshold:
            chosen = "" if threshold["rule"][0].isdigit() else f", chosen for {threshold['rule']}"
            lines[0] += f" (threshold {figure(threshold['value'])}{chosen})"
        if unseen := test.get("unseen"):
            headline = {k: v for k, v in unseen["metrics"].items() if k in ("accuracy", "auc")}
            scores = ", ".join(
                filter(None, [f"{self.loss} {figure(unseen['loss'])}", self._metrics(headline)])
            )
            lines.append(f"On the {unseen['rows']:,} with no twin among the tuning rows: {scores}")
        return lines

    def remarks(self) -> list[str]:
        remarks = super().remarks()
        if self._rechecks and self.best[0].number != self.verdict["finalists"][0]["number"]:
            remarks.append(f"The model does not include the best trial, {self.best[0].number}.")
        return remarks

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
        facts = {name: [known.get(record.number) for record in records]} if known else {}
        return facts | {"epoch": [record.epoch for record in records]}

    def _why_none_is_complete(self) -> str:
        return f"every one of its {counted(self.finished, 'trial')} diverged; try a lower lr"

    @cached_property
    def _rechecks(self) -> dict[int, float | None]:
        return {each["number"]: each["recheck"] for each in self.verdict.get("finalists", ())}

    def _metrics(self, metrics: dict[str, Any]) -> str:
        shown = (item for item in metrics.items() if item[0] not in ("confusion", self.spec.loss))
        return ", ".join(f"{metric_name(name)} {figure(value)}" for name, value in shown)
