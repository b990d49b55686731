"""One scorer or several, and which of them the search follows."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from inspect import signature
from typing import Any, Self

from sklearn.metrics import check_scoring

from hpsearch.core.errors import InputError, listing

SINGLE = "score"  # the name of a scorer that has none


@dataclass(frozen=True)
class Scoring:
    scorer: Any  # it gives a number, or a dict of them
    parts: dict[str, Any]  # by name, if several were listed
    refit: str | bool  # the name of the one to follow; or else whether one should have been named
    params: Mapping[str, Any] = field(default_factory=dict)  # for the scorer

    @classmethod
    def of(cls, estimator: Any, given: Any, refit: Any) -> Self:
        scorer, parts = check_scoring(estimator, given), {}
        if isinstance(given, list | tuple | set | dict):
            named = given if isinstance(given, dict) else {name: name for name in sorted(given)}
            order = named if isinstance(given, set) else given
            parts = {name: check_scoring(estimator, named[name]) for name in order}
            scorer = check_scoring(estimator, parts)
        wanted = refit if isinstance(refit, str) else bool(refit) and not callable(refit)
        scoring = cls(scorer, parts, wanted)
        if parts:
            scoring.leader(list(parts))
        return scoring

    def leader(self, names: Sequence[str]) -> str:
        """Of the scores' names: the one that `refit` gives, or else the first."""
        if isinstance(self.refit, str) and self.refit in names:
            return self.refit
        if self.refit and (self.parts or list(names) != [SINGLE]):
            raise InputError(
                f"refit is {self.refit!r}, but must name the score to search by: "
                f"one of {listing(names)}"
            )
        return names[0]

    def weighted(self, sample_weight: Any) -> Self:
        """As in scikit-learn's searches, each scorer that can take the weights gets them."""
        if sample_weight is None:
            return self
        scorers = self.parts or {SINGLE: self.scorer}
        if unable := [name for name, each in scorers.items() if not _takes_weights(each)]:
            which = listing(unable) if self.parts else "the scorer"
            message = f"{which} takes no sample_weight, so its scores are not weighted"
            warnings.warn(message, stacklevel=4)
        is_used = len(unable) < len(scorers)
        return replace(self, params={"sample_weight": sample_weight}) if is_used else self

    def scores(
        self, estimator: Any, arrays: Sequence[Any], params: Mapping[str, Any]
    ) -> dict[str, float]:
        given = self.scorer(estimator, *arrays, **params)
        named = given if isinstance(given, dict) else {SINGLE: given}
        return {name: float(score) for name, score in named.items()}


def _takes_weights(scorer: Any) -> bool:
    """scikit-learn's own scorers take any keyword, and only they know what their metric does."""
    if hasattr(scorer, "_accept_sample_weight"):
        return scorer._accept_sample_weight()
    return "sample_weight" in signature(scorer).parameters
