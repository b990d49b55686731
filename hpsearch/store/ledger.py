"""One process's dealings with a study: claiming trials, storing results, hearing of others'.

Each step is one transaction, and may be repeated without harm, since a connection can be lost
after its commit went through.
"""

import json
import math
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Self

from sqlalchemy import Connection, Integer, Row, String, bindparam, select

from hpsearch.core.dimensions import Params
from hpsearch.core.errors import StorageError
from hpsearch.core.trial import UNFINISHED, Result
from hpsearch.store import leases, mirror, notes, optuna_schema, studies
from hpsearch.store.database import Database
from hpsearch.store.records import StoredModel, columns_of, result_of
from hpsearch.store.schema import claims, models, trials
from hpsearch.store.schema import studies as study_rows

_SAVING_SECONDS = 2  # for the last results; failing that, they are trained again
_PARTING_SECONDS = 0.3  # to give claims back; failing that, they lapse

# Built once: making a statement costs more than running it.
_ID, _NUMBERS = bindparam("id", type_=String), bindparam("numbers", type_=Integer, expanding=True)
_STUDY = select(study_rows.c.study_id, study_rows.c.status, study_rows.c.note).where(
    study_rows.c.id == _ID
)
_StudyRow = Row[Any, Any, Any]
_CLAIMS = select(claims).where(claims.c.study == _ID).order_by(claims.c.number)
_UNCLAIM = claims.delete().where(claims.c.study == _ID, claims.c.number.in_(_NUMBERS))
_TRIALS = select(trials).where(trials.c.study == _ID).order_by(trials.c.number)
_TRIALS_FROM = _TRIALS.where(trials.c.number >= bindparam("first"))
_THESE_TRIALS = _TRIALS.where(trials.c.number.in_(_NUMBERS))
_UNFINISHED = _THESE_TRIALS.where(trials.c.state == UNFINISHED).with_only_columns(
    trials.c.number, trials.c.trial_id
)
_MODEL_KEY = select(models.c.key).where(models.c.study == _ID)
_CHANGE = trials.update().where(trials.c.study == _ID, trials.c.number == bindparam("n"))


@dataclass(frozen=True)
class Updates:
    """What has changed since this process last heard."""

    points: list[Params]  # of new trials, by number
    results: list[Result]
    claimed: set[int]  # all that this process holds
    shared: bool  # whether other processes seem to be at work
    stopped: bool


class Ledger:
    """Every unfinished trial has a claim. One that is given back stays, already lapsed."""

    def __init__(self, database: Database, study: studies.Study) -> None:
        self.database, self.study = database, study
        self._owner, self._key = leases.Owner(), {"id": study.id}
        self._known = 0  # trials heard of
        self._pending: set[int] = set()  # of those, the ones with no result yet
        self._best_loss = math.inf  # of the complete ones
        self._closed = threading.Event()
        self._renewer = threading.Thread(target=self._renew, daemon=True)

    def __enter__(self) -> Self:
        self._renewer.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        with suppress(StorageError):
            self.database.write(self._give_back, _PARTING_SECONDS)

    def updates(self) -> Updates:
        def work(connection: Connection) -> Updates:
            studies.link(connection, self.study)  # raises if it was deleted
            study = connection.execute(_STUDY, self._key).one()
            return self._updates(connection, study, self._held(connection), set())

        return self._heard(self.database.read(work), [])

    def exchange(
        self, results: Sequence[Result], proposals: Sequence[Params], room: int
    ) -> Updates:
        """Store `results`, then claim up to `room` trials: lapsed ones first, then `proposals`.

        The proposals are for the numbers after those heard of, and are dropped if these are taken.
        """
        if not results and not proposals and not (room > 0 and self._has_lapsed_claims()):
            return self.updates()
        saved = {result.number for result in results}

        def work(connection: Connection) -> Updates:
            study = self._follow(connection)
            self._store(connection, results)
            held = self._held(connection)
            if lapsed := self._lapsed(held)[: max(0, room)]:
                self._adopt(connection, lapsed)
                held = self._held(connection)
            updates = self._updates(connection, study, held, saved)
            wanted = proposals[: max(0, room - len(lapsed))]
            if updates.points or not wanted:
                return updates
            added = self._add(connection, study.study_id, wanted)
            return replace(updates, points=[*added.values()], claimed=updates.claimed | set(added))

        return self._heard(self.database.write(work), results)

    def leave(self, results: Sequence[Result]) -> None:
        """Store the last results of a run that is cut short, unless that would take long."""

        def work(connection: Connection) -> None:
            self._follow(connection)
            self._store(connection, results)

        with suppress(StorageError):
            self.database.write(work, _SAVING_SECONDS)

    def claim_model(self, key: str) -> bool:
        """Whether this process is to make the model: not if it exists, or another is making it."""

        def work(connection: Connection) -> bool:
            self._follow(connection)
            made = connection.scalar(_MODEL_KEY, self._key)
            held = [c for c in connection.execute(_CLAIMS, self._key) if c.number == leases.MODEL]
            if made == key or any(not self._is_mine(c) and not leases.has_lapsed(c) for c in held):
                return False
            self._claim(connection, [leases.MODEL], anew=False)
            return True

        return self.database.write(work)

    def has_model(self, key: str) -> bool:
        return self.database.read(lambda c: c.scalar(_MODEL_KEY, self._key)) == key

    def store_model(self, final: StoredModel) -> None:
        def work(connection: Connection) -> None:
            self._follow(connection)
            connection.execute(models.delete().where(models.c.study == self.study.id))
            row = vars(final) | {"study": self.study.id, "verdict": json.dumps(final.verdict)}
            connection.execute(models.insert(), row)
            connection.execute(_UNCLAIM, self._key | {"numbers": [leases.MODEL]})

        self.database.write(work)

    def annotate(self, attributes: Mapping[str, str], note: str) -> None:
        """Set what the dashboard shows of the study."""

        def work(connection: Connection) -> None:
            study = self._follow(connection)
            id_last = {**attributes, mirror.ID_ATTRIBUTE: self.study.id}
            mirror.set_attributes(connection, study.study_id, id_last)
            notes.replace_summary(connection, study.study_id, study.note or "", note)
            studies.update(connection, self.study.id, note=note)

        self.database.write(work)

    def _store(self, connection: Connection, results: Sequence[Result]) -> None:
        """The first result for a trial stands. A process that lost its lease adds no second one."""
        ids = self._unfinished(connection, [result.number for result in results])
        if first := {ids[r.number]: r for r in results if r.number in ids}:
            mirror.finish_trials(connection, first, self.study.spec, self._best_loss)
            connection.execute(
                _CHANGE, [self._key | {"n": r.number} | columns_of(r) for r in first.values()]
            )
            connection.execute(_UNCLAIM, self._key | {"numbers": list(ids)})

    def _adopt(self, connection: Connection, numbers: list[int]) -> None:
        self._claim(connection, numbers, anew=False)
        mirror.set_running(connection, self._unfinished(connection, numbers).values(), True)

    def _add(
        self, connection: Connection, study_id: int, points: Sequence[Params]
    ) -> dict[int, Params]:
        """Returns them by number, as any other process will read them."""
        space, numbered = self.study.spec.space, dict(enumerate(points, self._known))
        params = {number: space.params(point) for number, point in numbered.items()}
        rows: list[dict[str, Any]] = [
            {"study": self.study.id, "number": n, "trial_id": trial_id, "state": UNFINISHED}
            | {"point": json.dumps(numbered[n]), "params": json.dumps(params[n])}
            for n, trial_id in mirror.add_trials(connection, study_id, space, params).items()
        ]
        connection.execute(trials.insert(), rows)
        self._claim(connection, list(numbered), anew=True)
        return {row["number"]: json.loads(row["point"]) for row in rows}

    def _claim(self, connection: Connection, numbers: list[int], anew: bool) -> None:
        if not anew:
            connection.execute(_UNCLAIM, self._key | {"numbers": numbers})
        lease = self._owner.lease() | {"study": self.study.id}
        connection.execute(claims.insert(), [lease | {"number": number} for number in numbers])

    def _updates(
        self, connection: Connection, study: _StudyRow, held: list[Row[Any]], saved: set[int]
    ) -> Updates:
        rows = connection.execute(_TRIALS_FROM, self._key | {"first": self._known}).all()
        points = [json.loads(row.point) for row in rows]
        if others := list(self._pending - saved - {claim.number for claim in held}):
            rows = [*connection.execute(_THESE_TRIALS, self._key | {"numbers": others}), *rows]
        results = [result_of(row) for row in rows if row.state != UNFINISHED]
        mine = {claim.number for claim in held if self._is_mine(claim)}
        stopped = study.status == studies.STOPPED
        return Updates(points, results, mine, bool(results) or len(mine) < len(held), stopped)

    def _heard(self, updates: Updates, saved: Sequence[Result]) -> Updates:
        self._pending |= set(range(self._known, self._known + len(updates.points)))
        for result in (*saved, *updates.results):
            self._pending.discard(result.number)
            self._best_loss = min(self._best_loss, result.ranking_loss(self.study.spec.goals[0]))
        self._known += len(updates.points)
        return updates

    def _follow(self, connection: Connection) -> _StudyRow:
        """The study's row. After a rename, which copies Optuna's study, catch the copy up."""
        study_id = studies.link(connection, self.study).study_id
        if (study := connection.execute(_STUDY, self._key).one()).study_id == study_id:
            return study
        self._relink(connection, study_id)
        return connection.execute(_STUDY, self._key).one()

    def _relink(self, connection: Connection, study_id: int) -> None:
        theirs = select(optuna_schema.trials).where(optuna_schema.trials.c.study_id == study_id)
        copies = connection.execute(theirs).all()
        ids = {copy.number: copy.trial_id for copy in copies}
        finished = {copy.number for copy in copies if copy.state not in ("RUNNING", "WAITING")}
        rows = connection.execute(_TRIALS, self._key).all()
        if missed := {row.number: json.loads(row.params) for row in rows if row.number not in ids}:
            ids |= mirror.add_trials(connection, study_id, self.study.spec.space, missed)
        late = [row for row in rows if row.state != UNFINISHED and row.number not in finished]
        if late:
            results = {ids[row.number]: result_of(row) for row in late}
            mirror.finish_trials(connection, results, self.study.spec, self._best_loss)
        if moves := [self._key | {"n": row.number, "trial_id": ids[row.number]} for row in rows]:
            connection.execute(_CHANGE, moves)
        mirror.name_goals(connection, study_id, self.study.spec.goals)
        studies.update(connection, self.study.id, study_id=study_id)

    def _held(self, connection: Connection) -> list[Row[Any]]:
        """Every process's claims on trials."""
        return [claim for claim in connection.execute(_CLAIMS, self._key) if claim.number >= 0]

    def _lapsed(self, held: list[Row[Any]]) -> list[int]:
        return [c.number for c in held if not self._is_mine(c) and leases.has_lapsed(c)]

    def _has_lapsed_claims(self) -> bool:
        return bool(self._lapsed(self.database.read(self._held)))

    def _unfinished(self, connection: Connection, numbers: list[int]) -> dict[int, int]:
        """Optuna's ids, by number, of those that have no result."""
        rows = connection.execute(_UNFINISHED, self._key | {"numbers": numbers}) if numbers else ()
        return {row.number: row.trial_id for row in rows}

    def _is_mine(self, claim: Row[Any]) -> bool:
        return claim.owner == self._owner.token

    def _give_back(self, connection: Connection) -> None:
        if numbers := [
            c.number for c in connection.execute(_CLAIMS, self._key) if self._is_mine(c)
        ]:
            self._follow(connection)
            mirror.set_running(connection, self._unfinished(connection, numbers).values(), False)
            self._extend(connection, {"owner": "", "expires": 0})

    def _extend(self, connection: Connection, lease: Mapping[str, Any]) -> None:
        connection.execute(claims.update().where(claims.c.owner == self._owner.token), lease)

    def _renew(self) -> None:
        while not self._closed.wait(self._owner.seconds / 4):
            with suppress(StorageError):  # the runner meets the same failure, and reports it
                self.database.write(lambda c: self._extend(c, self._owner.lease()))
