"""Whether a wider range or more trials would be likely to help."""

import math
from collections.abc import Iterator, Sequence
from statistics import median

from hpsearch.core.dimensions import Params, Range
from hpsearch.core.space import Space
from hpsearch.core.trial import Record

_FEWEST_TRIALS = 20  # with fewer, the last quarter is a handful of unguided draws
_WORTHWHILE_GAIN = 0.01


def edges(space: Space, best: Sequence[Record]) -> dict[str, str]:
    """The hyperparameters whose best values sit at the `low` or `high` end of their range."""
    if len(best) < 2:  # one trial is the best wherever it lies
        return {}
    found = {}
    for name, dimension in space.varied.items():
        positions = list(
            _positions(space, name, [space.point(record.params) for record in best[:3]])
        )
        if not positions:
            continue
        if positions[0] >= 0.9 and median(positions) >= 0.7:
            found[name] = "high"
        elif positions[0] <= 0.1 and median(positions) <= 0.3 and dimension.at(0) != 0:
            found[name] = "low"
    return found


def still_improving(best: Sequence[Record], finished: int) -> bool | None:
    """Whether the last quarter of the trials bettered the best value. None with too few to say."""
    if finished < _FEWEST_TRIALS or not best:
        return None
    earlier = next((record for record in best if record.number < finished * 0.75), None)
    then, now = (earlier and earlier.value) or 0, best[0].value or 0
    return earlier is None or abs(then - now) > _WORTHWHILE_GAIN * abs(then)


def _positions(space: Space, name: str, trials: list[Params]) -> Iterator[float]:
    """How far along the dimension each trial lies, from 0 to 1."""
    dimension = space.dimensions[name]
    if not isinstance(dimension, Range) and (not dimension.ordered or len(dimension.values) < 3):
        return
    for params in trials:
        if not isinstance(value := params.get(name), int | float):
            return
        if isinstance(dimension, Range):
            low, high, value = map(
                math.log if dimension.log else float, (dimension.low, dimension.high, value)
            )
            yield (value - low) / (high - low)
        else:
            distances = [abs(float(listed) - value) for listed in dimension.values]
            yield distances.index(min(distances)) / (len(distances) - 1)
