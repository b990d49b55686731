"""Dimensions and their values as Optuna stores them."""

import json
from typing import Any

from hpsearch.core.dimensions import Choice, Dimension


def distribution_json(dimension: Dimension) -> str:
    if isinstance(dimension, Choice):
        return json.dumps(
            {"name": "CategoricalDistribution", "attributes": {"choices": dimension.values}}
        )
    name, step = ("IntDistribution", 1) if dimension.integer else ("FloatDistribution", None)
    ends = {"low": dimension.low, "high": dimension.high}
    attributes = ends | {"log": dimension.log, "step": dimension.step or step}
    return json.dumps({"name": name, "attributes": attributes})


def stored_value(dimension: Dimension, value: Any) -> float:
    """A listed value is stored as its index."""
    return float(dimension.values.index(value) if isinstance(dimension, Choice) else value)
