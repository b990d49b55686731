"""A space as scikit-learn's searches take it, and the dimensions that stand for it in a study."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from numbers import Real
from typing import Any, Self

import numpy as np

from hpsearch.core.dimensions import (
    Choice,
    Dimension,
    Range,
    Value,
    labelled,
    parse_dimension,
    refuse_a_pair,
)
from hpsearch.core.errors import InputError, within
from hpsearch.core.space import Space
from hpsearch.custom.trial import Trial

_BRANCH = "branch"  # the dimension that picks one of a list of dicts
_QUANTILES = Range(0.001, 0.999)  # a distribution's tails may be endless
_WORDS: dict[Any, Any] = {"None": None, "True": True, "False": False}


@dataclass(frozen=True)
class Axis:
    """One parameter of the estimator. The study holds plain data, which `decode` maps to it."""

    dimension: Dimension
    decode: Callable[[Any], Any] = lambda value: value
    suffix: str = ""  # of the dimension's name, where its values are not the parameter's

    def examples(self) -> list[Any]:
        """Enough of the parameter's values to tell this axis from another."""
        if isinstance(self.dimension, Choice):
            return list(map(self.decode, self.dimension.values))
        return [self.decode(self.dimension.at(n / 8)) for n in range(9)]


@dataclass(frozen=True)
class Candidates:
    """Each branch is one dict of the space, by the estimator's names."""

    branches: tuple[dict[str, Axis], ...]

    @classmethod
    def parse(cls, given: Any, trials: int, is_grid: bool) -> Self:
        dicts = [given] if isinstance(given, Mapping) else given
        is_listed = isinstance(dicts, list | tuple) and all(isinstance(d, Mapping) for d in dicts)
        if not is_listed or not dicts:
            raise InputError(
                f'space is a dict or a list of dicts, such as {{"C": "0.01..100"}}, not {given!r}'
            )
        branches = [{name: _axis(name, d[name], is_grid) for name in sorted(d)} for d in dicts]
        size = sum(Space({n: a.dimension for n, a in b.items()}).size for b in branches)
        if len(branches) > 1 and (is_grid or size <= trials):  # so that each is tried just once
            branches = [single for branch in branches for single in _spelled_out(branch)]
        return cls(tuple(branches))

    def space(self) -> Space:
        """It is open if a trial skips the dimensions of other branches."""
        dimensions = {
            self._name(index, name): axis.dimension
            for index, branch in enumerate(self.branches)
            for name, axis in branch.items()
            if not _is_fixed(axis)
        }
        if not self._is_branched:
            return Space(dimensions)
        return Space({_BRANCH: self._choice, **dimensions}, is_open=bool(dimensions))

    def suggested(self, trial: Trial) -> dict[str, Any]:
        """The estimator's parameters in a trial that is running."""
        return self._params(partial(_suggest, trial))

    def recorded(self, params: Mapping[str, Value]) -> dict[str, Any]:
        """The same, from the params that the trial left in the study."""
        return self._params(lambda name, dimension: params.get(name, dimension.at(0)))

    def _params(self, pick: Callable[[str, Dimension], Any]) -> dict[str, Any]:
        index = int(pick(_BRANCH, self._choice)[1:]) if self._is_branched else 0
        return {
            name: axis.decode(
                axis.dimension.at(0)
                if _is_fixed(axis)
                else pick(self._name(index, name), axis.dimension)
            )
            for name, axis in self.branches[index].items()
        }

    @property
    def _is_branched(self) -> bool:
        return len(self.branches) > 1 or all(map(_is_fixed, self.branches[0].values()))

    @property
    def _choice(self) -> Choice:
        return Choice(tuple(f"#{index}" for index in range(len(self.branches))))

    def _name(self, index: int, name: str) -> str:
        return f"#{index} " * self._is_branched + name + self.branches[index][name].suffix


def _suggest(trial: Trial, name: str, dimension: Dimension) -> Any:
    if isinstance(dimension, Choice):
        return trial.suggest_categorical(name, dimension.values)
    low, high, log = dimension.low, dimension.high, dimension.log
    if dimension.integer:
        return trial.suggest_int(name, int(low), int(high), log=log)
    return trial.suggest_float(name, low, high, log=log)


def _is_fixed(axis: Axis) -> bool:
    return isinstance(axis.dimension, Choice) and len(axis.dimension.values) == 1


def _spelled_out(branch: dict[str, Axis]) -> list[dict[str, Axis]]:
    """A branch for each point of a finite one."""
    fixed = (
        [replace(axis, dimension=Choice((value,))) for value in axis.dimension.values or ()]
        for axis in branch.values()
    )
    return [dict(zip(branch, axes, strict=True)) for axes in product(*fixed)]


def _axis(name: str, given: Any, is_grid: bool) -> Axis:
    with within(f"space: {name}"):
        if isinstance(given, str):
            axis = _from_text(given)
        elif hasattr(given, "rvs") or hasattr(given, "icdf"):
            axis = _from_distribution(given)
        elif isinstance(given, range) and given.step == 1 and len(given) > 1 and not is_grid:
            axis = Axis(Range(given[0], given[-1], integer=True))
        else:
            axis = _from_list(given)
    return replace(axis, dimension=axis.dimension.gridded()) if is_grid else axis


def _from_text(text: str) -> Axis:
    dimension = parse_dimension(text)
    if dimension == Range(0, 1, integer=True):
        raise InputError(f'"{text}" holds whole numbers only; write "0.0..1.0", or [0, 1]')
    return Axis(dimension, lambda value: _WORDS.get(value, value))


def _from_list(given: Any) -> Axis:
    if not isinstance(given, Sequence) and getattr(given, "ndim", 0) != 1:
        raise InputError(
            f'{given!r} is not a list, a distribution or a range such as "1..3"; '
            "for one value, put it in a list"
        )
    items = list(given)
    if not items:
        raise InputError('has no values; give a list of them, or a range such as "1..3"')
    refuse_a_pair(given)
    if all(_is_number(item) and math.isfinite(item) for item in items):
        items.sort()  # samplers then know which are neighbours
    labels = labelled(items)
    if len(set(labels)) < len(labels):  # 1, 1.0 and True are equal, but not to an estimator
        labels = [f"{label} ({index})" for index, label in enumerate(labels)]
    return Axis(Choice(tuple(labels)), dict(zip(labels, items, strict=True)).__getitem__)


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def _from_distribution(given: Any) -> Axis:
    """A range where one is the same, and otherwise a search over the distribution's quantiles."""
    quantile = getattr(given, "ppf", None) or getattr(given, "icdf", None)
    if quantile is None:
        return Axis(Range(0, 2**31 - 1, integer=True), partial(_drawn, given), " seed")
    try:
        is_valid = math.isfinite(median := float(quantile(0.5)))
    except TypeError:  # it lacks its parameters
        is_valid = False
    if not is_valid:
        raise InputError("the distribution has no median; check its parameters")
    kind = getattr(getattr(given, "dist", None), "name", None)
    if kind in ("randint", "uniform", "loguniform", "reciprocal"):
        low, high = map(float, given.support())
        if kind == "randint":
            return Axis(Range(int(low), int(high), integer=True))
        if kind == "uniform" or math.isclose(median**2, low * high):  # unless it is shifted
            return Axis(Range(low, high, log=kind != "uniform"))
    is_discrete = hasattr(given, "rvs") and hasattr(given, "pmf")
    return Axis(_QUANTILES, partial(_at_quantile, quantile, is_discrete), " quantile")


def _drawn(distribution: Any, seed: int) -> Any:
    return distribution.rvs(random_state=np.random.RandomState(seed))


def _at_quantile(quantile: Callable[[float], Any], is_discrete: bool, share: float) -> float:
    value = float(quantile(share))
    return int(value) if is_discrete and value.is_integer() else value
