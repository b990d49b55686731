"""Hyperparameter search for neural networks on tables, and for your own code.

>>> result = hpsearch.run("boston", sampler="tpe")
>>> result.best[0].params, result.test["loss"]
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from hpsearch.core.errors import HpsearchError, InputError, SearchError, StorageError

if TYPE_CHECKING:
    from hpsearch.api import Outcome, dashboard, delete, load, set_threshold, stop, studies
    from hpsearch.api import open as open
    from hpsearch.api.keywords import evaluate, run, submit, tune, work
    from hpsearch.estimators import TunedMLPClassifier, TunedMLPRegressor
    from hpsearch.search_cv.estimator import SearchCV

# Without `open`, so that `import *` does not hide Python's own.
__all__ = [
    "HpsearchError",
    "InputError",
    "Outcome",
    "SearchCV",
    "SearchError",
    "StorageError",
    "TunedMLPClassifier",
    "TunedMLPRegressor",
    "dashboard",
    "delete",
    "evaluate",
    "load",
    "run",
    "set_threshold",
    "stop",
    "studies",
    "submit",
    "tune",
    "work",
]

_HOMES = {
    "SearchCV": "search_cv.estimator",
    "TunedMLPClassifier": "estimators",
    "TunedMLPRegressor": "estimators",
}


def __dir__() -> list[str]:
    return [*__all__, "open"]


def __getattr__(name: str) -> Any:
    """Imports on first use, so that `hpsearch --help` loads neither NumPy nor scikit-learn."""
    if name not in __dir__():
        raise AttributeError(f"module 'hpsearch' has no attribute {name!r}")
    return getattr(import_module(f"hpsearch.{_HOMES.get(name, 'api')}"), name)
