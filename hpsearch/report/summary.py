"""All that is known of a stored study. The terminal, JSON, note and page are views of this."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from hpsearch.core.errors import SearchError
from hpsearch.core.presets import STRONG
from hpsearch.core.request import Options
from hpsearch.core.settings import SETTINGS
from hpsearch.core.trial import COMPLETE, DIVERGED, PRUNED, UNFINISHED, Record, ranked
from hpsearch.report import advice
from hpsearch.report.text import counted, figure, loss_name, metric_name, span
from hpsearch.store import records, studies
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
    "single",
    "comparison",
    "threshold",
    "layers",
    "linear_weights",
    "reliance",
)

Rows = list[list[Any]]


@dataclass(frozen=True, eq=False)
class Summary:
    study: studies.Study
    trials: list[Record]
    final: records.Final | None
    successor: str | None = None  # the name of the study that has taken its place

    @classmethod
    def load(cls, database: Database, study: studies.Study) -> "Summary":
        return cls(study, records.records(database, study), None).refreshed(database)

    def refreshed(self, database: Database) -> "Summary":
        """With the model, and the study's name and status, as they are now."""
        stored = studies.all_studies(database)
        now = next((study for study in stored if study.id == self.study.id), self.study)
        later = studies.successor(now, stored)
        final = records.final(database, now)
        return replace(self, study=now, final=final, successor=later.name if later else None)

    @property
    def superseded(self) -> str | None:
        return self.successor and (
            f"{self.study.name} has been superseded by {self.successor}, which the same command "
            "made after its data or code had changed."
        )

    @cached_property
    def best(self) -> list[Record]:
        return ranked(self.trials)

    @cached_property
    def counts(self) -> dict[str, int]:
        states = Counter(trial.state for trial in self.trials if trial.state != UNFINISHED)
        return dict.fromkeys((COMPLETE, PRUNED, DIVERGED), 0) | states

    @property
    def finished(self) -> int:
        return sum(self.counts.values())

    @property
    def verdict(self) -> dict[str, Any]:
        return self.final.verdict if self.final else {}

    @property
    def loss(self) -> str:
        return loss_name(self.study.spec.loss)

    @property
    def errors(self) -> list[str]:
        """Each way in which trials failed, once."""
        tally = Counter(trial.error for trial in self.trials if trial.error)
        return [
            f"{counted(count, 'trial')} failed: {error}" for error, count in tally.most_common(3)
        ]

    def require_a_result(self) -> None:
        if not self.best:
            reason = "; ".join(self.errors) or (
                f"every one of its {counted(self.finished, 'trial')} diverged; try a lower lr"
            )
            raise SearchError(f"{self.study.name} has no result: {reason}")

    def to_json(self, top: int) -> dict[str, Any]:
        spec = self.study.spec
        return {
            "study": self.study.name,
            "kind": spec.kind,
            "loss": spec.loss,
            "trials": self.counts,
            "best": [
                r.to_json()
                | {"recheck": self._rechecks.get(r.number), "weight": self.weights.get(r.number)}
                for r in self.best[:top]
            ],
            "ensemble": [{"number": n, "weight": w} for n, w in self.weights.items() if w] or None,
            **{key: self.verdict.get(key) for key in _IN_JSON},
            "verdict": self.sentence,
            "edges": self._edges,
            "still_improving": advice.still_improving(self.best, self.finished),
            "data": self.study.about,
        }

    def repeating_options(self) -> Options:
        """The source and settings that give this study again."""
        options = {key: value for key, value in self.study.options.items() if key != "time"}
        for key, value in self.study.spec.defaulted().items():
            if value != SETTINGS[key].default:  # which may be another by now, or left to the data
                options[key] = value
        ended = self.study.status == studies.DONE
        options["trials"] = self.finished if ended else self.study.budget
        rule = self.final.rule if self.final else None
        return options | ({"threshold": rule} if rule not in (None, "0.5") else {})

    @property
    def headline(self) -> str:
        states = ", ".join(f"{count:,} {state}" for state, count in self.counts.items() if count)
        of = f" of {self.study.budget:,}" if self.finished < self.study.budget else ""
        return f"{counted(self.finished, 'trial')}{of}" + (f": {states}" if states else "")

    @property
    def data(self) -> str:
        about, spec = self.study.about, self.study.spec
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

    def leaderboard(self, top: int) -> Rows:
        """With a header row."""
        best = self.best[:top]
        names = [
            name for name in self.study.spec.space.shown if any(name in r.params for r in best)
        ]
        # Finalists that were trained again count equally, and have a recheck to show instead.
        is_weighted = self.study.spec.keeps_networks
        extra = {"weight": self.weights} if is_weighted else {"recheck": self._rechecks}
        extra = extra if self.weights else {}
        rows = [
            [
                r.number,
                r.val_loss,
                *(column.get(r.number) for column in extra.values()),
                r.epoch,
                *map(r.params.get, names),
            ]
            for r in best
        ]
        return [["trial", f"val {self.loss}", *extra, "epoch", *names], *rows]

    @cached_property
    def weights(self) -> dict[int, float]:
        """Each finalist's share of the model, by trial number."""
        finalists = self.verdict.get("finalists", ())
        return {each["number"]: each.get("weight", 1 / len(finalists)) for each in finalists}

    @property
    def ensemble(self) -> str | None:
        if not (self.study.spec.keeps_networks and self.weights):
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
        space, remarks = self.study.spec.space, self.errors
        remarks += filter(None, [self.superseded])
        if self.study.status == studies.STOPPED:
            remarks.append("The study was stopped; the same command resumes it.")
        if self._rechecks and self.best[0].number != self.verdict["finalists"][0]["number"]:
            remarks.append(f"The model does not include the best trial, {self.best[0].number}.")
        if edges := self._edges:
            where = ", ".join(f"{name} ({end})" for name, end in edges.items())
            remarks.append(
                f"Best values sit at the edge of a range: {where}. Widen with --param and --from."
            )
        improving = advice.still_improving(self.best, self.finished)
        if self.finished >= space.size:
            remarks.append("Every configuration in the space was tried.")
        elif improving is not None:
            remarks.append(
                "The search was still improving; a larger --trials extends it."
                if improving
                else "The search had levelled off: its last quarter gained under 1%."
            )
        return remarks

    @cached_property
    def _edges(self) -> dict[str, str]:
        spec = self.study.spec
        edges = advice.edges(spec.space, self.best)
        if spec.preset != STRONG:
            return edges
        # Of so many ranges, some always have a best value near an end. The user's own matter.
        return {name: end for name, end in edges.items() if f"param {name}" in spec.given}

    @cached_property
    def _rechecks(self) -> dict[int, float]:
        return {each["number"]: each["recheck"] for each in self.verdict.get("finalists", ())}

    def _metrics(self, metrics: dict[str, Any]) -> str:
        shown = (
            item for item in metrics.items() if item[0] not in ("confusion", self.study.spec.loss)
        )
        return ", ".join(f"{metric_name(name)} {figure(value)}" for name, value in shown)
