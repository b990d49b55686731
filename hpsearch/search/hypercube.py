"""Latin hypercubes: a few points that cover each dimension evenly."""

from collections.abc import Sequence

import numpy as np


def hypercube(
    spans: Sequence[tuple[float, float]], count: int, rng: np.random.Generator
) -> list[list[float]]:
    """`count` points, with one in each `count`-th of every (low, high) span."""
    strata = rng.permuted(np.tile(np.arange(count), (len(spans), 1)), axis=1).T
    low, high = np.transpose(spans)
    return (low + (strata + rng.random(strata.shape)) / count * (high - low)).tolist()
