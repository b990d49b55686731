"""Partial dependence: the model's mean prediction, were every tuning row given one value."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import accumulate

import numpy as np

from hpsearch.core.problem import Array
from hpsearch.core.verdict import Effect, Effects, Point
from hpsearch.data.column import Column
from hpsearch.data.dataset import Dataset
from hpsearch.data.features import encode
from hpsearch.data.grids import Grid, grid_of
from hpsearch.data.inventory import unit_of
from hpsearch.model.model import Model
from hpsearch.tabular import sampling

_MOST_COLUMNS, _MOST_OUTPUTS = 6, 7
_MULTIPLICATIONS = 1.5e9
_FEWEST_ROWS, _MOST_ROWS = 64, 500


def effects(model: Model, dataset: Dataset, reliance: Mapping[str, float], seed: int) -> Effects:
    """Of the columns that it relies on most."""
    encoding, weights = dataset.encoding, dataset.problem.row_weights
    ranked = sorted(reliance, key=lambda name: -reliance[name])[:_MOST_COLUMNS]
    places = [encoding.names.index(name) for name in ranked if reliance[name] > 0]
    grids = {at: grid_of(encoding.features[at], dataset.columns[at], weights) for at in places}
    budget = _MULTIPLICATIONS / max(1, sum(len(grid.cells) for grid in grids.values()))
    count = sampling.affordable_rows(model.members, dataset.problem.inputs, budget)
    count = min(max(count, _FEWEST_ROWS), _MOST_ROWS)
    means = _means(model, dataset, grids, count, np.random.default_rng((seed, 0, 8)))
    target = encoding.target
    moves = sum((np.ptp(each, axis=0) for each in means), np.zeros(target.outputs))
    shown = np.sort(np.argsort(-moves / (target.scale or 1), stable=True)[:_MOST_OUTPUTS])
    names = _output_names(dataset)
    return {
        "rows": count,
        "outputs": [names[index] for index in shown],
        "columns": [
            _effect(dataset.columns[at], grid, mean[:, shown])
            for (at, grid), mean in zip(grids.items(), means, strict=True)
        ],
    }


def _means(
    model: Model, dataset: Dataset, grids: Mapping[int, Grid], count: int, rng: np.random.Generator
) -> list[Array]:
    """(cells, outputs) for each grid.

    The model is a mean of networks, so a mean over rows may give each row to just one of them.
    """
    rows = sampling.typical_rows(dataset, np.arange(len(dataset.truth)), count)
    spans, changes = sampling.spans(dataset), []
    for at, grid in grids.items():
        feature, column = dataset.encoding.features[at], dataset.columns[at]
        cells = grid.cells_for(column.values[rows])
        inputs = encode([feature], [replace(column, values=cells.ravel())])
        changes += [(spans[at], each) for each in np.split(inputs, len(cells))]
    total = np.zeros((len(changes), dataset.encoding.target.outputs))
    hands = sampling.dealt([member.share for member in model.members], count, rng)
    for member, hand in zip(model.members, hands, strict=True):
        if len(hand) and changes:
            network, x = replace(model, members=(member,)), dataset.problem.x[rows[hand]]
            own = [(span, inputs[hand]) for span, inputs in changes]
            total += sampling.outputs_after(network, x, own).sum(axis=1)
    return np.split(total / count, [*accumulate(len(g.cells) for g in grids.values())])[:-1]


def _output_names(dataset: Dataset) -> list[str]:
    """What each output is the value or the probability of."""
    target, schema = dataset.encoding.target, dataset.encoding.schema
    if target.is_numeric:
        units = [unit_of(schema[name]) if name in schema else "" for name in target.names]
        return [f"{n} ({unit})" if unit else n for n, unit in zip(target.names, units, strict=True)]
    if target.kind == "multiclass":
        return list(target.classes[0])
    return [f"{name} = {two[1]}" for name, two in zip(target.names, target.classes, strict=True)]


def _effect(column: Column, grid: Grid, means: Array) -> Effect:
    values = [*grid.values, *[None] * len(grid.others)]
    points: list[Point] = [
        {"value": value, "share": _brief(share), "prediction": list(map(_brief, mean))}
        for value, share, mean in zip(values, grid.shares, means, strict=True)
    ]
    others = dict(zip(grid.others, points[len(grid.values) :], strict=True))
    return {
        "column": column.name,
        "kind": grid.kind,
        "unit": unit_of(column.schema),
        "points": points[: len(grid.values)],
        "rare": others.get("rare"),
        "missing": others.get("missing"),
        "cycle": grid.cycle or None,
    }


def _brief(number: float) -> float:
    return float(f"{number:.7g}")
