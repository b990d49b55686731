"""Studies as Optuna's own objects."""

import optuna

from hpsearch.store.location import Location


def load_study(location: Location, name: str) -> optuna.Study:
    return optuna.load_study(study_name=name, storage=cached_storage(location))


def cached_storage(location: Location) -> optuna.storages.BaseStorage:
    """With Optuna's cache of finished trials, so that a poll reads only what is new."""
    waiting = {"connect_args": {"timeout": 60}} if location.path else {"pool_pre_ping": True}
    return optuna.storages.get_storage(optuna.storages.RDBStorage(location.optuna_url, waiting))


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
