"""Permutation importance: how much the loss on validation rows rises when a column is shuffled."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from hpsearch.core.problem import Array
from hpsearch.core.verdict import Verdict
from hpsearch.data.dataset import Dataset
from hpsearch.model.model import Member, Model
from hpsearch.tabular import sampling
from hpsearch.tabular.finalists import Finalist
from hpsearch.tabular.losses import row_losses

_MOST_COLUMNS = 100
_MULTIPLICATIONS = 6e9
_FEWEST_ROWS, _MOST_ROWS = 100, 4000
_MOST_ROUNDS = 5  # that few rows make, each with another network and other values


def reliance(model: Model, dataset: Dataset, finalists: Sequence[Finalist], seed: int) -> Verdict:
    """Over all folds: each row goes through one finalist's network that was not trained on it."""
    spans, rng = sampling.spans(dataset), np.random.default_rng((seed, 0, 6))
    candidates = _candidates(model, dataset, finalists[0], spans)
    budget = _MULTIPLICATIONS / (len(candidates) + 1)
    count = sampling.affordable_rows(model.members, dataset.problem.inputs, budget)
    count = min(max(count, _FEWEST_ROWS), _MOST_ROWS, _MOST_ROUNDS * len(dataset.truth))
    chosen = [spans[index] for index in candidates]
    hands = list(_hands(dataset, finalists, count, rng))
    rises = np.hstack(
        [
            _rises(replace(model, members=(m,)), dataset, rows, lenders, chosen)
            for m, rows, lenders in hands
        ]
    )
    errors = _standard_errors(rises, dataset.units[np.concatenate([hand[1] for hand in hands])])
    names = [dataset.encoding.features[index].name for index in candidates]
    return {
        "reliance": dict(zip(names, rises.mean(axis=1).tolist(), strict=True)),
        "reliance_errors": dict(zip(names, errors.tolist(), strict=True)),
    }


def _hands(
    dataset: Dataset, finalists: Sequence[Finalist], count: int, rng: np.random.Generator
) -> Iterator[tuple[Member, Array, Array]]:
    """A network, some of its validation rows, and the rows that lend them their values."""
    by_fold: dict[int, list[tuple[Member, float]]] = {}
    for finalist in (each for each in finalists if each.weight):
        for fold, member in zip(finalist.trial.folds, finalist.validated, strict=True):
            by_fold.setdefault(fold, []).append((member, finalist.weight))
    for fold, networks in by_fold.items():
        split, size = dataset.problem.splits[fold], -(-count // len(by_fold))
        rows = sampling.typical_rows(dataset, split.valid, size)
        # From its training rows, since rows that are close in time may all have one value.
        lenders = rng.permutation(sampling.typical_rows(dataset, split.train, size))
        members, shares = zip(*networks, strict=True)
        for member, hand in zip(members, sampling.dealt(shares, size, rng), strict=True):
            if len(hand):
                yield member, rows[hand], lenders[hand]


def _rises(
    model: Model, dataset: Dataset, rows: Array, lenders: Array, spans: Sequence[slice]
) -> Array:
    """(spans, rows)."""
    problem, lent = dataset.problem, dataset.problem.x[lenders]
    changes = [(span, lent[:, span]) for span in (slice(0), *spans)]
    outputs = np.vstack(list(sampling.outputs_after(model, problem.x[rows], changes)))
    truth = np.tile(dataset.truth[rows], (len(changes), 1))
    losses = row_losses(problem.loss, truth, outputs).reshape(len(changes), -1)
    return losses[1:] - losses[0]


def _standard_errors(rises: Array, units: Array) -> Array:
    """Of each mean. A row that goes round again, or one of the same group, is no fresh evidence."""
    clusters = np.unique(units, return_inverse=True)[1]
    totals = np.array([np.bincount(clusters, each - each.mean()) for each in rises])
    return np.sqrt(np.square(totals).sum(axis=1)) / len(units)


def _candidates(model: Model, dataset: Dataset, best: Finalist, spans: list[slice]) -> list[int]:
    """All columns; or of very many, the likeliest."""
    if len(spans) <= _MOST_COLUMNS:
        return list(range(len(spans)))
    if all(member.config.network == "mlp" for member in model.members):
        pull = _first_layer_pull(model)
    else:
        some = slice(None, None, len(best.rows) // _MOST_ROWS + 1)
        x, outputs = dataset.problem.x[best.rows[some]], best.outputs[some]
        pull = np.square(x.T @ (outputs - outputs.mean(axis=0))).sum(axis=1)
    return sorted(range(len(spans)), key=lambda i: -pull[spans[i]].max())[: _MOST_COLUMNS // 2]


def _first_layer_pull(model: Model) -> Array:
    roles = model.encoding.roles
    pull = np.zeros(roles.inputs)
    pull[roles.lookups] = np.inf
    for member in model.members:
        first = member.weights["layers.0.weight"] * member.weights.get("scales", 1)
        pull[roles.dense] += np.square(first).sum(axis=0)[first.shape[1] - len(roles.dense) :]
    return pull
