"""Reading what a study holds."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np
from sqlalchemy import Connection, Row, func, select

from hpsearch.core.trial import COMPLETE, UNFINISHED, Record, Result
from hpsearch.store import leases, studies
from hpsearch.store.database import Database
from hpsearch.store.schema import claims, models, trials
from hpsearch.store.studies import Study

CURVE_TYPE = "<f8"


@dataclass(frozen=True)
class Final:
    """A study's model and how it tested."""

    key: str  # names the finalists and the test rows that it was made from
    verdict: dict[str, Any]
    model: bytes
    evidence: bytes

    @property
    def rule(self) -> str | None:
        """How the threshold was chosen, for two classes."""
        return self.verdict.get("threshold", {}).get("rule")


def records(database: Database, study: Study) -> list[Record]:
    """Every trial, by number."""
    query = select(*(trials.c[name] for name in Record._fields))
    query = query.where(trials.c.study == study.id).order_by(trials.c.number)
    rows = database.read(lambda connection: connection.execute(query).all())
    # By column, and with one call to the JSON parser: a study may hold many thousands.
    columns: dict[str, Any] = dict(zip(Record._fields, zip(*rows, strict=True), strict=False))
    columns["params"] = json.loads(f"[{','.join(columns.get('params', ()))}]")
    return list(map(Record._make, zip(*columns.values(), strict=True)))


def result_of(row: Row[Any]) -> Result:
    curve = np.frombuffer(row.curve, CURVE_TYPE)
    facts = row.parameters, row.seconds, row.error
    return Result(row.number, row.state, row.val_loss, row.epoch, curve, *facts)


def final(database: Database, study: Study) -> Final | None:
    query = select(models).where(models.c.study == study.id)
    row = database.read(lambda connection: connection.execute(query).first())
    return Final(row.key, json.loads(row.verdict), row.model, row.evidence) if row else None


def progress(database: Database, study: Study) -> dict[str, Any]:
    """A study's line in `list`."""

    def work(connection: Connection) -> dict[str, Any]:
        mine = trials.c.study == study.id
        finished = select(func.count()).where(mine, trials.c.state != UNFINISHED)
        best = select(func.min(trials.c.val_loss)).where(mine, trials.c.state == COMPLETE)
        return {
            "study": study.name,
            "state": _state(connection, study),
            "finished": connection.scalar(finished),
            "budget": study.budget,
            "loss": study.spec.loss,
            "val_loss": connection.scalar(best),
            "error": study.error,
        }

    return database.read(work)


def _state(connection: Connection, study: Study) -> str:
    held = connection.execute(select(claims).where(claims.c.study == study.id)).all()
    if study.status != studies.STOPPED and not all(map(leases.has_lapsed, held)):
        return "running"
    return {studies.OPEN: "queued", studies.PAUSED: "stopped"}.get(study.status, study.status)
