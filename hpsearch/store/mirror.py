"""Writing a study into Optuna's tables, in batches, as Optuna itself would."""

import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Connection, Table, bindparam, select

from hpsearch.core.dimensions import Params
from hpsearch.core.network_spec import NetworkSpec
from hpsearch.core.space import Space
from hpsearch.core.spec import Spec
from hpsearch.core.trial import COMPLETE, DIVERGED, FAILED, PRUNED, Goal, Result
from hpsearch.store import optuna_schema as tables
from hpsearch.store.distributions import distribution_json, stored_value

ID_ATTRIBUTE = "hpsearch id"

# A diverged trial is pruned with no value: Optuna's samplers learn from it, and no plot draws it.
_STATES = {COMPLETE: "COMPLETE", PRUNED: "PRUNED", DIVERGED: "PRUNED", FAILED: "FAIL"}
_CURVES, _CURVE_POINTS = 300, 20  # the dashboard slows down with more of either
_REPORTED_POINTS = 1000
_LARGEST_STEP = 2**31 - 1  # that Optuna's column holds on PostgreSQL
_REWRITTEN = "hpsearch:rewritten"

_OF_STUDY = (tables.directions, tables.study_user_attributes, tables.study_system_attributes)
_OF_RESULT = (tables.values, tables.curve_points, tables.trial_user_attributes)
_OF_TRIAL = (*_OF_RESULT, tables.params, tables.trial_system_attributes, tables.heartbeats)

_ADD = tables.trials.insert()
_JUST_ADDED = (  # SQLite has RETURNING only from 3.35
    select(tables.trials.c.number, tables.trials.c.trial_id)
    .filter_by(study_id=bindparam("study_id"), datetime_start=bindparam("datetime_start"))
    .order_by(tables.trials.c.trial_id.desc())
    .limit(bindparam("count"))
)
_UPDATE = tables.trials.update().where(tables.trials.c.trial_id == bindparam("id"))
_ENDED = select(tables.trials.c.study_id).where(
    tables.trials.c.trial_id.in_(bindparam("ids", expanding=True)),
    tables.trials.c.datetime_complete.is_not(None),
)
_CLEAR = [t.delete().where(t.c.trial_id.in_(bindparam("ids", expanding=True))) for t in _OF_RESULT]


def create_study(connection: Connection, name: str, id: str, goals: Sequence[Goal]) -> int:
    connection.execute(tables.studies.insert().values(study_name=name))
    named = select(tables.studies.c.study_id).filter_by(study_name=name)
    study_id: int = connection.execute(named).scalar_one()
    _delete_contents(connection, study_id)  # SQLite does not enforce foreign keys
    directions = [
        {"study_id": study_id, "direction": goal.direction.upper(), "objective": index}
        for index, goal in enumerate(goals)
    ]
    connection.execute(tables.directions.insert(), directions)
    set_attributes(connection, study_id, {ID_ATTRIBUTE: id})
    name_goals(connection, study_id, goals)
    return study_id


def delete_study(connection: Connection, study_id: int) -> None:
    _delete_contents(connection, study_id)
    connection.execute(tables.studies.delete().where(tables.studies.c.study_id == study_id))


def name_goals(connection: Connection, study_id: int, goals: Sequence[Goal]) -> None:
    names = {"study:metric_names": [goal.name for goal in goals]}
    set_attributes(connection, study_id, names, tables.study_system_attributes)


def set_attributes(
    connection: Connection,
    study_id: int,
    attributes: Mapping[str, Any],
    table: Table = tables.study_user_attributes,
) -> None:
    connection.execute(
        table.delete().where(table.c.study_id == study_id, table.c.key.in_(attributes))
    )
    rows = [
        {"study_id": study_id, "key": k, "value_json": json.dumps(v)} for k, v in attributes.items()
    ]
    connection.execute(table.insert(), rows)


def mark_as_rewritten(connection: Connection, study_id: int) -> None:
    """Optuna's readers assume that no trial goes, and that a finished one never changes."""
    mark = {_REWRITTEN: _now().isoformat()}
    set_attributes(connection, study_id, mark, tables.study_system_attributes)


def editions(connection: Connection) -> dict[int, tuple[str, str | None]]:
    """By study id: what was read of a study stays true for as long as this is the same."""

    def by_study(table: Table, key: str) -> dict[int, str]:
        rows = connection.execute(select(table).where(table.c.key == key))
        return {row.study_id: row.value_json for row in rows}

    ids = by_study(tables.study_user_attributes, ID_ATTRIBUTE)
    marks = by_study(tables.study_system_attributes, _REWRITTEN)
    return {study_id: (id, marks.get(study_id)) for study_id, id in ids.items()}


def add_trials(
    connection: Connection, study_id: int, space: Space, trials: Mapping[int, Params]
) -> dict[int, int]:
    """Add running trials, given by number. Returns their ids by number."""
    running = {"study_id": study_id, "state": "RUNNING", "datetime_start": _now()}
    connection.execute(_ADD, [running | {"number": number} for number in trials])
    added = connection.execute(_JUST_ADDED, running | {"count": len(trials)}).all()
    ids = {row.number: row.trial_id for row in reversed(added)}
    distributions = {name: distribution_json(dimension) for name, dimension in space.shown.items()}
    rows = [
        (ids[number], name, stored_value(space.shown[name], value), distributions[name])
        for number, params in trials.items()
        if not space.is_open  # or they are known only once it has run
        for name, value in params.items()
    ]
    _insert(connection, tables.params, rows)
    return ids


def delete_trials(connection: Connection, ids: Any) -> None:
    """`ids` is a list, or a query for one."""
    for table in (*_OF_TRIAL, tables.trials):
        connection.execute(table.delete().where(table.c.trial_id.in_(ids)))


def set_running(connection: Connection, ids: Collection[int], running: bool) -> None:
    """Mark unfinished trials as started now, or as waiting for a process to take them."""
    change = {"state": "RUNNING", "datetime_start": _now()} if running else {"state": "WAITING"}
    if rows := [change | {"id": id} for id in ids]:
        _take_back(connection, list(ids))
        connection.execute(_UPDATE, rows)


def finish_trials(
    connection: Connection, results: Mapping[int, Result], spec: Spec, best_loss: float
) -> None:
    """`results` are by trial id. In a long study, only those that reach `best_loss` get a curve."""
    _take_back(connection, list(results))
    if spec.space.is_open:
        _insert(
            connection, tables.params, [(id, *p) for id, r in results.items() for p in _used(r)]
        )
    values = [(id, *value, "FINITE") for id, r in results.items() for value in enumerate(r.values)]
    _insert(connection, tables.values, values)
    points = [
        (id, *point, "FINITE")
        for id, result in results.items()
        if result.values and len(result.curve)
        if result.number < _CURVES or spec.goals[0].sign * result.values[0] <= best_loss
        for point in _curve_points(result)
    ]
    _insert(connection, tables.curve_points, points)
    is_network = isinstance(spec, NetworkSpec)
    facts = [(id, *fact) for id, result in results.items() for fact in _facts(result, is_network)]
    _insert(connection, tables.trial_user_attributes, facts)
    now = _now()
    ends = [
        {"id": id, "state": _STATES[r.state], "datetime_complete": now} for id, r in results.items()
    ]
    connection.execute(_UPDATE, ends)


def _take_back(connection: Connection, ids: list[int]) -> None:
    """The dashboard lets anyone end a running trial, and give it a value."""
    for clearing in _CLEAR:
        connection.execute(clearing, {"ids": ids})
    if (study_id := connection.scalar(_ENDED, {"ids": ids})) is not None:
        mark_as_rewritten(connection, study_id)


def _used(result: Result) -> Iterator[tuple[str, float, str]]:
    for name, dimension in result.details.dimensions.items() if result.details else ():
        assert result.details
        yield (
            name,
            stored_value(dimension, result.details.params[name]),
            distribution_json(dimension),
        )


def _curve_points(result: Result) -> list[tuple[int, float]]:
    """Evenly spaced epochs, the best and the last, less spikes that would flatten a plot."""
    curve, last = result.curve.tolist(), len(result.curve)
    if result.details and result.details.steps:  # the user's own code may read these back
        points = list(zip(result.details.steps, curve, strict=True))
        thinned = points[:: -last // _REPORTED_POINTS]  # from the end, which is its value
        return [point for point in reversed(thinned) if abs(point[0]) <= _LARGEST_STEP]
    stride = -(-last // (_CURVE_POINTS - 2))
    epochs = sorted({*range(1, last, stride), result.best_step or last, last})
    losses = [curve[epoch - 1] for epoch in epochs]
    ceiling = max(10 * min(losses), sorted(losses)[len(losses) // 2])
    return [point for point in zip(epochs, losses, strict=True) if point[1] <= ceiling]


def _facts(result: Result, is_network: bool) -> list[tuple[str, str]]:
    told = result.details.attributes if result.details else {}
    if not is_network:
        told = {**told, **({"error": result.error} if result.error else {})}
        return [(key, json.dumps(value)) for key, value in told.items()]
    facts = {
        **told,
        "parameters": result.size,
        "best epoch": result.best_step,
        "seconds": round(result.seconds, 4),
        "diverged": result.state == DIVERGED or None,
        "error": result.error,
    }
    return [(key, json.dumps(value)) for key, value in facts.items() if value is not None]


def _insert(connection: Connection, table: Table, rows: Sequence[tuple[Any, ...]]) -> None:
    """Rows of every column after the table's own id, handed to the driver as they are."""
    if rows:
        columns = [f'"{column.name}"' for column in table.columns][1:]
        marks = ", ".join(["?" if connection.dialect.name == "sqlite" else "%s"] * len(columns))
        statement = f"INSERT INTO {table.name} ({', '.join(columns)}) VALUES ({marks})"
        connection.exec_driver_sql(statement, list(rows))


def _delete_contents(connection: Connection, study_id: int) -> None:
    ids = select(tables.trials.c.trial_id).where(tables.trials.c.study_id == study_id)
    delete_trials(connection, ids)
    for table in _OF_STUDY:
        connection.execute(table.delete().where(table.c.study_id == study_id))


def _now() -> datetime:
    return datetime.now(UTC).replace(tzinfo=None)
