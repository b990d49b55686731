"""Trials that came into a study through Optuna or its dashboard, which no sampler here sees."""

from sqlalchemy import Connection, func, select

from hpsearch.store import mirror, optuna_schema, schema, studies
from hpsearch.store.database import Database

_THEIRS, _ATTRIBUTES = optuna_schema.trials.c, optuna_schema.trial_system_attributes.c


def clear_queue(database: Database, study: studies.Study) -> str | None:
    """Remove those that wait, whose numbers our own trials need. Gives what to tell the user."""
    query = (
        select(_THEIRS.trial_id)
        .join(optuna_schema.trial_system_attributes)
        .where(
            _THEIRS.study_id == studies.optuna_id(study),
            _THEIRS.state == "WAITING",
            _ATTRIBUTES.key == "fixed_params",
        )
    )
    if not (queued := database.read(lambda connection: connection.scalars(query).all())):
        return None

    def remove(connection: Connection) -> None:
        mirror.delete_trials(connection, queued)
        mirror.mark_as_rewritten(connection, studies.link(connection, study).study_id)

    database.write(remove)
    return (
        f"hpsearch runs no trials that Optuna enqueued, and has removed {len(queued)} from "
        f"{study.name}; the same command now goes on, and --param tries your values in a new study"
    )


def obstacle(database: Database, study: studies.Study) -> str | None:
    """Why the study can take no more trials, if Optuna has used their numbers."""

    def surplus(connection: Connection) -> int:
        mine = schema.trials.c.study == study.id, _THEIRS.study_id == studies.optuna_id(study)
        ours, theirs = (connection.scalar(select(func.count()).where(each)) or 0 for each in mine)
        return theirs - ours

    if database.read(surplus) <= 0:
        return None
    return (
        f"{study.name} has trials that Optuna added, so it cannot go on; "
        f"start another with --study NAME --from {study.name}"
    )
