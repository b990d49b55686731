"""Data ready for a study: the problem to train on, and the test rows kept apart from it."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from hpsearch.core import presets
from hpsearch.core.errors import InputError
from hpsearch.core.linear import fit_linear
from hpsearch.core.problem import Array, Problem
from hpsearch.core.settings import Settings
from hpsearch.data.column import Column
from hpsearch.data.encoding import Encoding, feature_from
from hpsearch.data.features import encode
from hpsearch.data.inventory import Inventory
from hpsearch.data.splits import Rows, count_units, make_splits, row_hashes

_TARGET_BINS = 10


class Remarks(NamedTuple):
    notes: list[str]  # what was done to the table
    warnings: list[str]  # what depends on the user's intent


@dataclass(frozen=True, eq=False)
class Test:
    columns: Sequence[Column]  # one for each feature
    truth: Array
    units: Array  # rows of one unit are not independent, and are resampled together
    weights: Array | None = None

    def take(self, rows: Array) -> "Test":
        columns = [column.take(rows) for column in self.columns]
        weights = None if self.weights is None else self.weights[rows]
        return Test(columns, self.truth[rows], self.units[rows], weights)


@dataclass(frozen=True, eq=False)
class Dataset:
    encoding: Encoding
    problem: Problem
    digest: str  # of all that trials depend on
    columns: Sequence[Column]  # of the tuning rows, one for each feature
    truth: Array  # of the tuning rows, in the target's own units
    units: Array  # of the tuning rows, as the test's
    is_ordered: bool  # whether the folds validate on later rows than they train on
    test: Test | None
    folds: int
    usual: presets.Defaults
    notes: Sequence[str] = ()
    warnings: Sequence[str] = ()
    inventory: Inventory = field(default_factory=Inventory)

    @classmethod
    def assemble(
        cls,
        encoding: Encoding,
        tuning: tuple[Sequence[Column], Array, Rows],
        test: Test | None,
        settings: Settings,
        remarks: Remarks | None = None,
        schedule: dict[str, Any] | None = None,
    ) -> "Dataset":
        """`tuning` is the columns, the truth, and how the rows may be split.

        A task may have its own `schedule` of epochs and batch size.
        """
        (columns, truth, rows), target = tuning, encoding.target
        _check_settings(settings, target.kind, target.is_numeric)
        x = encode(encoding.features, columns)
        if target.is_numeric:  # so that each fold gets its share of high and low values
            edges = np.quantile(truth[:, 0], np.linspace(0, 1, _TARGET_BINS, endpoint=False))
            rows = replace(rows, strata=np.searchsorted(edges, truth[:, 0], "right"))
        roles = encoding.roles
        width = len(roles.dense) + roles.learned_inputs(sines=1)
        usual = presets.defaults(settings.space, len(x), width)._replace(**schedule or {})
        folds = settings.folds or min(usual.folds, count_units(rows.units))
        scale = np.array(target.scale or [1.0] * target.outputs)
        splits = make_splits(rows, folds, settings.seed)
        weights = None if rows.weights is None else _around_one(rows.weights)
        problem = Problem(x, target.scaled(truth), target.loss, scale, splits, roles, weights)
        # Of the cells as read: the last bits of scaled ones differ between processors.
        cells = chain(map(comparable, columns), [rows.weights])
        digest = _digest([truth, *(split.valid for split in splits)], cells)
        facts = digest, columns, truth, rows.units, rows.times is not None
        notes, warnings = remarks or ((), ())
        return cls(encoding, problem, *facts, test, folds, usual, notes, warnings)

    def encoded_by(self, stored: Sequence[dict[str, Any]]) -> "Dataset":
        """With the features that a study stored, in place of those learned today."""
        encoding = replace(self.encoding, features=tuple(map(feature_from, stored)))
        problem = replace(
            self.problem, x=encode(encoding.features, self.columns), roles=encoding.roles
        )
        return replace(self, encoding=encoding, problem=problem)

    def with_linear_paths(self) -> "Dataset":
        """With each split's ridge regression, for networks that have a linear path."""
        from threadpoolctl import threadpool_limits

        problem = self.problem
        if problem.criterion.link == "log":  # a network's logarithms cannot be added to its errors
            return self
        x = problem.x.take(problem.roles.linear, axis=1)
        with threadpool_limits(1):  # the rounding must not depend on the cores
            splits = [
                replace(split, linear=fit_linear(x, problem.y, split.train, problem.row_weights))
                for split in problem.splits
            ]
        return replace(self, problem=replace(problem, splits=tuple(splits)))

    @cached_property
    def test_x(self) -> Array:
        assert self.test
        return encode(self.encoding.features, self.test.columns)

    @cached_property
    def labels_digest(self) -> str:
        """Of the words that `digest` leaves out."""
        return _digest([_as_array([(column.name, column.levels) for column in self.columns])])

    @cached_property
    def model_digest(self) -> str:
        """Of what only the model and its test depend on."""
        test = (
            (self.test_x, self.test.truth, self.test.units, self.test.weights) if self.test else ()
        )
        return _digest([_as_array(self.encoding.to_json())], test)

    def has_twin(self) -> Array:
        """For each test row, whether a tuning row has the same inputs."""
        return np.isin(row_hashes(list(self.test_x.T)), row_hashes(list(self.problem.x.T)))

    def about(self) -> dict[str, Any]:
        target = self.encoding.target
        return {
            "target": list(target.names),
            "classes": list(target.classes[0]) if len(target.classes) == 1 else None,
            "columns": len(self.encoding.features),
            "inputs": self.problem.inputs,
            "outputs": self.problem.outputs,
            "tuning_rows": len(self.truth),
            "test_rows": len(self.test.truth) if self.test else 0,
            "ordered": self.is_ordered,
            "weight": self.encoding.weight,
            "notes": list(self.notes),
            "warnings": list(self.warnings),
            "table": list(self.inventory.entries),
            "other_notes": [note for note in self.notes if note not in self.inventory.in_brief],
        }


def comparable(column: Column) -> Array:
    """Its values, with equal bytes wherever they are equal."""
    return np.where(np.isnan(column.values), np.inf, column.values)


def _around_one(weights: Array) -> Array:
    return (weights / weights.mean()).astype(np.float32)


def _as_array(words: object) -> Array:
    return np.frombuffer(repr(words).encode(errors="replace"), np.uint8)


def _check_settings(settings: Settings, kind: str, is_numeric: bool) -> None:
    given = {
        "--loss": settings.loss and not is_numeric,
        "--unscaled-target": settings.unscaled_target and not is_numeric,
        "--threshold": settings.threshold and kind != "binary",
        "--positive": settings.positive and kind not in ("binary", "multilabel"),
    }
    for option in (option for option, misplaced in given.items() if misplaced):
        raise InputError(f"{option} does not apply to a {kind} task; leave it out")


def _digest(*groups: Iterable[Array | None]) -> str:
    digest = hashlib.sha256()
    for array in (each for each in chain(*groups) if each is not None):
        digest.update(repr(array.shape).encode())
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()[:24]
