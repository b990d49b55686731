"""Studies as Optuna's own objects."""

from functools import partial
from typing import Any, NoReturn

import optuna

from hpsearch.core.errors import InputError
from hpsearch.store.location import Location


class _StudyToRead(optuna.Study):
    """Trials that Optuna added would have no place in hpsearch's own records."""

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise InputError(
            f"only hpsearch adds trials to {self.study_name}; for more, run it again with a larger "
            "trials=, and to try values of your own, list them in space= for a new study"
        )

    optimize = ask = enqueue_trial = add_trial = add_trials = _refuse


def load_study(location: Location, name: str) -> optuna.Study:
    return _StudyToRead(name, cached_storage(location))


def cached_storage(location: Location) -> optuna.storages.BaseStorage:
    """With Optuna's cache of finished trials, so that a poll reads only what is new."""
    return optuna.storages.get_storage(plain_storage(location))


def plain_storage(location: Location) -> optuna.storages.RDBStorage:
    if location.path:
        return optuna.storages.RDBStorage(location.optuna_url, {"connect_args": {"timeout": 60}})
    from hpsearch.store.postgresql import connect

    options = {"creator": partial(connect, location.url), "pool_pre_ping": True}
    return optuna.storages.RDBStorage(location.optuna_url, options)


def study_in_memory(goals: int = 1) -> optuna.Study:
    """An empty one, made without the line that Optuna would log."""
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    try:
        return optuna.create_study(
            sampler=optuna.samplers.RandomSampler(), directions=["minimize"] * goals
        )
    finally:
        optuna.logging.set_verbosity(verbosity)
