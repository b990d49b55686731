"""Prediction intervals for one target, from a summary of the model's errors on held-out rows."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from hpsearch.core.errors import InputError
from hpsearch.core.problem import Array


@dataclass(frozen=True, eq=False)
class Intervals:
    """Nested intervals around a prediction, from narrow to wide, and how much each covered."""

    knots: Array  # predictions, in rising order
    errors: Array  # (intervals, 2, knots): the lower and upper quantiles of the errors near each
    covered: Array  # (intervals,): the share of the held-out rows inside each
    rows: float  # how many those were, or how many of equal weight they are worth

    def bounds(self, x: Array, predicted: Array, coverage: float) -> Array:
        """(2, rows), for encoded rows and their predictions."""
        share = coverage * (1 + 1 / self.rows)  # the new row might have had the largest error
        if share > 1 + 1e-9:
            raise InputError(
                f"an interval of {coverage:g} needs {math.ceil(coverage / (1 - coverage) - 1e-6):,}"
                f" validation rows, and the model had {int(self.rows):,}; ask for less"
            )
        ends = self.errors[min(np.searchsorted(self.covered, share), len(self.covered) - 1)]
        return predicted + np.stack([np.interp(predicted, self.knots, end) for end in ends])

    def to_json(self) -> dict[str, Any]:
        return {name: np.asarray(value).tolist() for name, value in vars(self).items()}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        fields: Any = {k: np.array(v) if isinstance(v, list) else v for k, v in stored.items()}
        return cls(**fields)
