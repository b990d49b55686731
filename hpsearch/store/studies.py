"""Finding, creating and removing studies."""

import json
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count
from typing import Any, TypeVar

from sqlalchemy import Connection, Row, ScalarSelect, bindparam, func, select

from hpsearch.core.errors import HpsearchError, InputError, StorageError, unknown
from hpsearch.core.request import IN_MEMORY, Options, with_paths
from hpsearch.core.spec import CODE, DATA, Spec
from hpsearch.store import mirror, optuna_schema, schema
from hpsearch.store.database import Database
from hpsearch.store.location import Location
from hpsearch.store.migration import spec_from
from hpsearch.store.schema import studies

T = TypeVar("T")

# PAUSED is what Ctrl-C leaves: no worker takes it up, but unlike STOPPED it halts nobody else.
OPEN, PAUSED, STOPPED, DONE, FAILED = "open", "paused", "stopped", "done", "failed"

_attributes = optuna_schema.study_user_attributes
_LINKS = (
    select(_attributes.c.value_json, optuna_schema.studies)
    .join_from(_attributes, optuna_schema.studies)
    .where(_attributes.c.key == mirror.ID_ATTRIBUTE)
    .order_by(optuna_schema.studies.c.study_id)  # a study, before any copy that Optuna made
)
_LINK = _LINKS.where(_attributes.c.value_json == bindparam("id"))


@dataclass(frozen=True)
class Study:
    id: str
    name: str
    stem: str
    spec: Spec
    options: Options  # with paths that can be opened from here
    about: Mapping[str, Any]
    budget: int
    status: str
    error: str | None
    last_run: int


@dataclass(frozen=True)
class Draft:
    """A study as a command describes it."""

    name: str
    stem: str  # by which the same command finds it again
    exact_name: bool  # whether the user gave it
    resumes: str | None  # the id of the study that it was matched with, if any
    spec: Spec
    options: Options
    about: Mapping[str, Any]
    budget: int
    exact_budget: bool


def all_studies(database: Database) -> list[Study]:
    """In order of creation."""
    return database.read(lambda c: _studies(c, database)) if database.is_ready else []


def find(database: Database, name: str | None) -> Study:
    """The study of that name, or else the one last run."""
    stored = {study.name: study for study in all_studies(database)}
    if name is None and stored:
        return max(stored.values(), key=lambda study: study.last_run)
    return _named(database, name, stored, _by_stem(stored.values()))


def id_of(database: Database, name: str) -> str:
    """Of the study of just that name, even if it is damaged."""
    names = database.read(_names) if database.is_ready else {}
    return _named(database, name, {name: id for id, name in names.items()}, {})


def successor(study: Study, stored: list[Study]) -> Study | None:
    """The study that the same command has made since, because its data or its code had changed."""

    def replaces(other: Study) -> bool:
        has_same_target = other.about.get("target") == study.about.get("target")
        is_repeat = other.stem == study.stem and has_same_target
        if other.spec.follows != study.id and not is_repeat:
            return False
        changed = study.spec.differences(other.spec).keys()
        stated = {*study.spec.given, *other.spec.given, *study.spec.subject(), "kind"}
        chosen = changed & stated - {DATA}
        return other.last_run > study.last_run and bool(changed & {DATA, CODE}) and not chosen

    return max(filter(replaces, stored), key=lambda other: other.last_run, default=None)


def peek(location: Location) -> list[Study]:
    """The studies there, if it is a database. Any fault will show when it is opened to write."""
    with suppress(HpsearchError), Database(location) as database:
        return all_studies(database)
    return []


def enter(database: Database, draft: Draft) -> Study:
    """Open the stored study that `draft` describes, creating it if there is none."""
    options = json.dumps(with_paths(draft.options, database.location.stored_path))

    def work(connection: Connection) -> Study:
        schema.stamp(connection)
        schema.retire_ids(connection)
        stored = _studies(connection, database)
        study = _match(stored, draft)
        id = study.id if study else _create(connection, draft, {s.id for s in stored})
        claimed = connection.scalar(select(func.count()).where(schema.trials.c.study == id)) or 0
        budget = study.budget if study and not draft.exact_budget else max(draft.budget, claimed)
        changes = {"options": options, "about": json.dumps(draft.about), "budget": budget}
        if id == draft.resumes:
            changes["spec"] = json.dumps(draft.spec.to_json())
        update(connection, id, status=OPEN, error=None, **changes)
        return next(study for study in _studies(connection, database) if study.id == id)

    return database.write(work)


def adopt(database: Database, study: Study, spec: Spec) -> Study:
    """Store what a worker has learned of a queued study, and leave the rest as it is."""

    def work(connection: Connection) -> None:
        schema.stamp(connection)
        update(connection, study.id, spec=json.dumps(spec.to_json()))

    database.write(work)
    return replace(study, spec=spec)


def mark_as_last_run(database: Database, study: Study) -> None:
    def work(connection: Connection) -> None:
        latest = connection.scalar(select(func.max(studies.c.last_run))) or 0
        update(connection, study.id, last_run=latest + 1)

    database.write(work)


def mark_as_done(database: Database, study: Study) -> None:
    """Unless another command has raised the budget meanwhile."""
    change = studies.update().where(studies.c.id == study.id, studies.c.budget <= study.budget)
    database.write(lambda connection: connection.execute(change, {"status": DONE}))


def pause(database: Database, study: Study) -> None:
    change = studies.update().where(studies.c.id == study.id, studies.c.status == OPEN)
    with suppress(StorageError):  # Ctrl-C does not wait for a lock just to change a label
        database.write(lambda connection: connection.execute(change, {"status": PAUSED}), 0)


def set_status(database: Database, study: Study, status: str, error: str | None = None) -> None:
    database.write(lambda connection: update(connection, study.id, status=status, error=error))


def delete(database: Database, id: str) -> None:
    def work(connection: Connection) -> None:
        schema.retire_ids(connection)
        if found := connection.execute(_LINK, {"id": json.dumps(id)}).first():
            mirror.delete_study(connection, found.study_id)
        _forget(connection, [id])

    database.write(work)


def update(connection: Connection, id: str, **changes: Any) -> None:
    connection.execute(studies.update().where(studies.c.id == id), changes)


def link(connection: Connection, study: Study) -> Row[Any]:
    """The id and name of Optuna's study, as they are now."""
    found = connection.execute(_LINK, {"id": json.dumps(study.id)}).first()
    if found is None:
        raise StorageError(
            f"study {study.name} was deleted while in use; run it again to start over"
        )
    return found


def optuna_id(study: Study) -> ScalarSelect[int]:
    """The id of Optuna's study, for use in a query. It is null once that is deleted."""
    query = _LINKS.where(_attributes.c.value_json == json.dumps(study.id))
    return query.with_only_columns(optuna_schema.studies.c.study_id).limit(1).scalar_subquery()


def _named(
    database: Database, name: str | None, named: Mapping[str, T], aliases: Mapping[str, T]
) -> T:
    if not named:
        raise InputError(f"{database.location.name} holds no hpsearch study; run one first")
    if not isinstance(name, str):
        raise InputError(
            f"a study is given by its name, not by a value of type {type(name).__name__}"
        )
    if name not in (known := {**aliases, **named}):
        raise unknown("study", name, named)
    return known[name]


def _by_stem(stored: Iterable[Study]) -> dict[str, Study]:
    """Studies of tables in memory are named for their targets, and also answer to `table-tpe`."""
    lines = defaultdict[str, list[Study]](list)
    for study in stored:
        if study.options.get("source") == IN_MEMORY:
            lines[study.stem].append(study)
    return {
        n: s for stem, line in lines.items() for n, s in zip(_numbered(stem), line, strict=False)
    }


def _numbered(name: str) -> Iterator[str]:
    return (name if n == 1 else f"{name}-{n}" for n in count(1))


def _names(connection: Connection) -> dict[str, str]:
    """By id."""
    names: dict[str, str] = {}
    for found in connection.execute(_LINKS):
        names.setdefault(found.value_json.strip('"'), found.study_name)
    return names


def _studies(connection: Connection, database: Database) -> list[Study]:
    names = _names(connection)
    rows = connection.execute(select(studies).order_by(studies.c.position)).all()
    return [_study(row, names[row.id], database.location) for row in rows if row.id in names]


def _study(row: Row[Any], name: str, location: Location) -> Study:
    try:
        options, about = json.loads(row.options), json.loads(row.about)
        spec = spec_from(json.loads(row.spec), options)
        options = with_paths(options, location.found_path)
    except (ValueError, LookupError, TypeError, AttributeError):
        raise StorageError(
            f"{location.name}: the stored settings of study {name} are damaged; "
            "restore the database from a copy, or remove the study with hpsearch delete"
        ) from None
    state = row.budget, row.status, row.error, row.last_run
    return Study(row.id, name, row.stem, spec, options, about, *state)


def _match(stored: list[Study], draft: Draft) -> Study | None:
    """The study that the draft resumes, or one like it that another process has just created."""
    by_id = {study.id: study for study in stored}
    if draft.resumes in by_id:
        return by_id[draft.resumes]
    for study in stored:
        names = (study.name,) if draft.exact_name else (study.name, study.stem)
        if draft.stem in names and not study.spec.differences(draft.spec):
            return study
        if draft.exact_name and draft.name in names:
            raise InputError(
                f"study {study.name} has just been created with other settings; "
                "choose another --study"
            )
    return None


def _create(connection: Connection, draft: Draft, alive: set[str]) -> str:
    taken = set(connection.scalars(select(optuna_schema.studies.c.study_name)))
    if draft.exact_name and draft.name in taken:
        raise InputError(
            f"{draft.name} is an Optuna study that hpsearch did not make; choose another --study"
        )
    name = next(name for name in _numbered(draft.name) if name not in taken)
    id = os.urandom(8).hex()
    # What remains of studies that were deleted through Optuna goes now.
    _forget(connection, [id for id in connection.scalars(select(studies.c.id)) if id not in alive])
    row = {
        "id": id,
        "study_id": mirror.create_study(connection, name, id, draft.spec.goals),
        "position": 1 + (connection.scalar(select(func.max(studies.c.position))) or 0),
        "stem": draft.stem,
        "spec": json.dumps(draft.spec.to_json()),
    }
    blank = {"last_run": 0, "options": "{}", "about": "{}", "budget": 0, "status": OPEN}
    connection.execute(studies.insert(), row | blank)
    return id


def _forget(connection: Connection, ids: list[str]) -> None:
    if ids:
        for table in (schema.trials, schema.claims, schema.models):
            connection.execute(table.delete().where(table.c.study.in_(ids)))
        connection.execute(studies.delete().where(studies.c.id.in_(ids)))
