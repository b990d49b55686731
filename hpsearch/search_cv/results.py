"""A study's trials as scikit-learn's `cv_results_`."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from scipy.stats import rankdata

from hpsearch.core.problem import Array
from hpsearch.core.trial import Record
from hpsearch.search_cv.folds import FOLDS


def cv_results(
    trials: Sequence[Record], params: list[dict[str, Any]], splits: int, metrics: Sequence[str]
) -> dict[str, Any]:
    """A mean score is NaN unless every fold ran, so that it compares with any other."""
    folds = [trial.user_attrs.get(FOLDS, []) for trial in trials]
    results: dict[str, Any] = {}
    for key in ("fit_time", "score_time"):
        times = np.ma.masked_invalid(_table(folds, key, splits))
        results[f"mean_{key}"] = times.mean(axis=1).filled(np.nan)
        results[f"std_{key}"] = times.std(axis=1).filled(np.nan)
    results |= dict(_columns(params)) | {"params": params}
    recorded = max(folds, key=len)[0]
    for key in (f"{side}_{name}" for name in metrics for side in ("test", "train")):
        if key in recorded:
            scores = _table(folds, key, splits)
            results |= {f"split{n}_{key}": column for n, column in enumerate(scores.T)}
            results |= {f"mean_{key}": scores.mean(axis=1), f"std_{key}": scores.std(axis=1)}
            results |= {f"rank_{key}": _ranks(scores)} if key.startswith("test") else {}
    return results | {"state": np.array([trial.state for trial in trials])}


def _table(folds: Sequence[Sequence[Mapping[str, Any]]], key: str, splits: int) -> Array:
    """(trials, splits)"""
    rows = [[fold.get(key) for fold in ran] + [None] * (splits - len(ran)) for ran in folds]
    return np.array(rows, dtype=float)


def _ranks(scores: Array) -> Array:
    """More folds rank first, and then a higher mean over them."""
    counts = np.isfinite(scores).sum(axis=1)
    means = np.nansum(scores, axis=1) / np.maximum(counts, 1)
    places = rankdata(-counts, "dense") * len(scores) + rankdata(-means, "dense")
    return rankdata(places, "min").astype(np.int32)


def _columns(params: Sequence[Mapping[str, Any]]) -> Iterator[tuple[str, Array]]:
    """Each is masked where a configuration lacks that parameter."""
    for name in dict.fromkeys(name for each in params for name in each):
        given = {row: each[name] for row, each in enumerate(params) if name in each}
        kinds = {np.dtype(type(v)).kind if np.isscalar(v) else "O" for v in given.values()}
        dtype = {"i": int, "f": float, "b": bool}.get("".join(kinds), object)
        column = np.ma.masked_all(len(params), dtype)
        for row, value in given.items():
            column[row] = value
        yield f"param_{name}", column
