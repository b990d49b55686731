"""Planning a study, and running it step by step."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hpsearch.api.stored import open_database
from hpsearch.core.request import Request
from hpsearch.engine.custom import resolve
from hpsearch.engine.network import Build

if TYPE_CHECKING:
    from hpsearch.search.experiment import Drafter
    from hpsearch.study.execution import Events
    from hpsearch.study.plan import Plan

Drafting = Callable[[Request], "Drafter"]


def events(
    request: Request, build: Build | None, queued: bool = False, drafter: Drafting | None = None
) -> "Events":
    """Run a study step by step. With `queued`, it must be stored already and is left as it is.

    A `drafter` makes the spec of the user's own objective in place of the usual one.
    """
    from hpsearch.store.studies import pause
    from hpsearch.study.execution import execute_study

    plan, settings = plan_of(request, build, queued, drafter), request.settings
    with (
        plan.experiment.open_pool() as pool,
        open_database(settings.storage, create=not (queued or settings.from_)) as database,
    ):
        study = plan.enter(database, queued)
        try:
            yield from execute_study(database, study, plan, pool)
        except KeyboardInterrupt:
            if not queued:
                pause(database, study)
            raise


def plan_of(
    request: Request,
    build: Build | None = None,
    queued: bool = False,
    drafter: Drafting | None = None,
) -> "Plan":
    from hpsearch.store.location import Location
    from hpsearch.store.studies import peek
    from hpsearch.study.plan import Plan

    stored = peek(Location.of(request.settings.storage))
    if request.settings.is_custom:
        from hpsearch.custom.experiment import CustomDrafter

        return Plan.of(request, drafter or CustomDrafter, stored, queued)
    from hpsearch.tabular.drafting import NetworkDrafter

    return Plan.of(request, partial(NetworkDrafter, build=build), stored, queued)


def network_of(request: Request, source: Any) -> Build | None:
    """The user's own network. A study file may name a module that lies beside it."""
    folder = Path(source).resolve().parent if str(source)[-5:].lower() == ".toml" else None
    return resolve(request.settings.network, folder)
