"""Hyperparameter search for neural networks on tables, and for your own code.

>>> result = hpsearch.run("boston", sampler="tpe")
>>> result.best[0].params, result.test["loss"]
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from hpsearch.core.errors import HpsearchError, InputError, SearchError, StorageError

if TYPE_CHECKING:
    from hpsearch.api import load, run, tune
    from hpsearch.estimators import TunedMLPClassifier, TunedMLPRegressor
    from hpsearch.search_cv.estimator import SearchCV

__all__ = [
    "HpsearchError",
    "InputError",
    "SearchCV",
    "SearchError",
    "StorageError",
    "TunedMLPClassifier",
    "TunedMLPRegressor",
    "load",
    "run",
    "tune",
]

# Imported on first use, so that `hpsearch --help` loads neither NumPy nor scikit-learn.
_HOMES = {
    "run": "api",
    "load": "api",
    "tune": "api",
    "SearchCV": "search_cv.estimator",
    "TunedMLPClassifier": "estimators",
    "TunedMLPRegressor": "estimators",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'hpsearch' has no attribute {name!r}")
    return getattr(import_module(f"hpsearch.{_HOMES[name]}"), name)
