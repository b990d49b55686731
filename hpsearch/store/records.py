"""Reading what a study holds."""

import json
from dataclasses import asdict, dataclass
from datetime import UTC
from typing import Any

import numpy as np
from sqlalchemy import Connection, Row, func, null, select

from hpsearch.core.dimensions import dimension_from
from hpsearch.core.network_spec import NetworkSpec
from hpsearch.core.problem import Array
from hpsearch.core.trial import COMPLETE, UNFINISHED, Details, Record, Result
from hpsearch.core.verdict import Verdict, headline
from hpsearch.store import leases, optuna_schema, studies
from hpsearch.store.database import Database
from hpsearch.store.schema import claims, models, trials
from hpsearch.store.studies import Study

_CURVE_TYPE = "<f8"


@dataclass(frozen=True)
class StoredModel:
    """A study's model and how it tested."""

    key: str  # names the finalists and the test rows that it was made from
    verdict: Verdict
    model: bytes
    evidence: bytes

    @property
    def rule(self) -> str | None:
        """How the threshold was chosen, for two classes."""
        return self.verdict["threshold"]["rule"] if "threshold" in self.verdict else None


def records(database: Database, study: Study) -> list[Record]:
    """Every trial, by number."""
    names = ["number", "state", "val_loss", "epoch", "params", "parameters", "seconds", "error"]
    details = null() if _ranked_by_loss(study) else trials.c.details
    query = select(*(trials.c[name] for name in names), details)
    query = query.where(trials.c.study == study.id).order_by(trials.c.number)
    rows = database.read(lambda connection: connection.execute(query).all())
    # With one call to the JSON parser: a study may hold many thousands.
    proposed = json.loads(f"[{','.join(row.params for row in rows)}]")
    found = []
    for row, params in zip(rows, proposed, strict=True):
        number, state, value, step, _, size, seconds, error, text = tuple(row)
        values, told = _outcome(value, text)
        used = told.params if told else params
        found.append(Record(number, state, values, step, used, size, seconds, error, told))
    return found


def curves(database: Database, study: Study) -> dict[int, Array]:
    """By number, for the trials that have one."""
    query = select(trials.c.number, trials.c.curve).where(trials.c.study == study.id)
    rows = database.read(lambda connection: connection.execute(query).all())
    return {number: np.frombuffer(curve, _CURVE_TYPE) for number, curve in rows if curve}


def _ranked_by_loss(study: Study) -> bool:
    """Whether a trial's value is a network's loss, which leaves its details nothing to add."""
    return isinstance(study.spec, NetworkSpec) and not study.spec.metric


def result_of(row: Row[Any]) -> Result:
    values, details = _outcome(row.val_loss, row.details)
    facts = row.parameters, row.seconds, row.error, details
    return Result(
        row.number, row.state, values, row.epoch, np.frombuffer(row.curve, _CURVE_TYPE), *facts
    )


def columns_of(result: Result) -> dict[str, Any]:
    """The inverse of `result_of`."""
    details = result.details and json.dumps(asdict(result.details) | {"values": result.values})
    return {
        **{name: getattr(result, name) for name in ("state", "seconds", "error")},
        **{"val_loss": result.value, "epoch": result.best_step, "parameters": result.size},
        **{"curve": result.curve.astype(_CURVE_TYPE).tobytes(), "details": details},
    }


def _outcome(value: float | None, details: str | None) -> tuple[tuple[float, ...], Details | None]:
    if details is None:
        return (() if value is None else (value,)), None
    stored = json.loads(details)
    dimensions = {name: dimension_from(each) for name, each in stored["dimensions"].items()}
    return tuple(stored.pop("values")), Details(**stored | {"dimensions": dimensions})


def final(database: Database, study: Study) -> StoredModel | None:
    query = select(models).where(models.c.study == study.id)
    row = database.read(lambda connection: connection.execute(query).first())
    return StoredModel(row.key, json.loads(row.verdict), row.model, row.evidence) if row else None


def progress(database: Database, study: Study) -> dict[str, Any]:
    """A study's line in `list`."""

    def work(connection: Connection) -> dict[str, Any]:
        mine = trials.c.study == study.id
        finished = select(func.count()).where(mine, trials.c.state != UNFINISHED)
        extreme = func.min if study.spec.goals[0].sign > 0 else func.max
        best = connection.scalar(
            select(extreme(trials.c.val_loss)).where(mine, trials.c.state == COMPLETE)
        )
        loss = study.spec.loss if isinstance(study.spec, NetworkSpec) else None
        return {
            "study": study.name,
            "state": _state(connection, study),
            "finished": connection.scalar(finished),
            "budget": study.budget,
            "loss": loss,
            "val_loss": best if _ranked_by_loss(study) else None,
            "value": best,
            "target": study.about.get("target"),
            "date": _date(connection, study),
            "test_score": _test_score(connection, study),
            "error": study.error,
        }

    return database.read(work)


def _date(connection: Connection, study: Study) -> str | None:
    """When its latest trial ended."""
    theirs = optuna_schema.trials.c
    mine = theirs.study_id == studies.optuna_id(study)
    ended = connection.scalar(select(func.max(theirs.datetime_complete)).where(mine))
    return ended.replace(tzinfo=UTC).isoformat(timespec="seconds") if ended else None


def _test_score(connection: Connection, study: Study) -> dict[str, Any] | None:
    stored = connection.scalar(select(models.c.verdict).where(models.c.study == study.id))
    if not isinstance(study.spec, NetworkSpec) or "test" not in (
        verdict := json.loads(stored or "{}")
    ):
        return None
    measure, value = headline(verdict, study.spec.loss, study.spec.metric)
    return {"measure": measure, "value": value}


def _state(connection: Connection, study: Study) -> str:
    held = connection.execute(select(claims).where(claims.c.study == study.id)).all()
    if study.status != studies.STOPPED and not all(map(leases.has_lapsed, held)):
        return "running"
    return {studies.OPEN: "queued", studies.PAUSED: "stopped"}.get(study.status, study.status)
