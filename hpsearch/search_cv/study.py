"""The study of a cross-validation: its spec, what makes it the same study, and running it."""

import tempfile
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from scipy.sparse import issparse

from hpsearch import api
from hpsearch.core.errors import SearchError
from hpsearch.core.fingerprint import fingerprint
from hpsearch.core.request import Request, parse_request
from hpsearch.core.spec import Spec
from hpsearch.custom.experiment import CustomDrafter, CustomExperiment
from hpsearch.report.meter import watch_quietly
from hpsearch.report.summary import Summary
from hpsearch.search_cv.folds import CHECKPOINTS, CrossValidation

# Half pass each checkpoint. Among good configurations one fold is mostly noise, so a stricter
# first checkpoint too often drops the best.
STEERING: dict[str, Any] = {
    "first_share": 1 / 2,
    "later_share": 1 / 2,
    "fewest_peers": 3,
    "spared": 0,
}


class NoResultError(SearchError, ValueError, TypeError):
    """Every configuration failed. Code for scikit-learn expects one of the last two of a fit."""


def search(objective: CrossValidation, options: Mapping[str, Any]) -> Summary:
    """Run or resume the study. Without a `storage` among the options, it is then discarded."""
    digest = _digest(objective) if options["storage"] else "unkept"
    with tempfile.TemporaryDirectory() as folder:
        storage = options["storage"] or Path(folder, "study.db")
        settings = {**options, "storage": storage, "direction": "maximize"}
        name = f"{type(objective.estimator).__name__}-{digest[:8]}"
        request = replace(parse_request(objective, settings, "objective"), name=name)
        try:
            steps = api.events(request, None, drafter=partial(_Drafter, digest))
            summary = watch_quietly(steps, is_shown=False)
            summary.require_a_result()  # it may have been stopped before it had one
        except SearchError as error:
            cause = str(error).partition("has no result: ")[2] or error
            raise NoResultError(f"every configuration that was tried failed: {cause}") from None
    return summary


class _Drafter(CustomDrafter):
    def __init__(self, digest: str, request: Request) -> None:
        super().__init__(request)
        self._code = digest

    def draft(self, like: Spec | None = None) -> CustomExperiment:
        usual = super().draft(like)
        rungs = tuple(range(1, len(CHECKPOINTS) + 1))
        steering = replace(usual.spec.steering, rungs=rungs, **STEERING)
        space = usual.request.source.candidates.space()
        return replace(usual, spec=replace(usual.spec, space=space, steering=steering))


def _digest(objective: CrossValidation) -> str:
    """Of all that decides a trial's scores, and of nothing that differs between equal fits."""
    data, branches = objective.data, objective.candidates.branches
    space = [{n: (a.dimension.written(), a.examples()) for n, a in b.items()} for b in branches]
    scoring = objective.scoring
    leader = scoring.refit if isinstance(scoring.refit, str) else None
    facts = (
        (objective.estimator, space),
        (scoring.scorer, scoring.params, leader, objective.scores_training),
        (_plain(data.X), _plain(data.y), data.fit_params, objective.splits, CHECKPOINTS),
    )
    return fingerprint(lambda: facts)


def _plain(values: Any) -> Any:
    """A sparse matrix remembers what it has been asked, and sorts itself when it is used."""
    if not issparse(values):
        return values
    rows = values.tocsr().sorted_indices()
    return rows.shape, rows.data, rows.indices, rows.indptr
