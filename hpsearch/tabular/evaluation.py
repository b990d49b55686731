"""Scoring a finished model on a labelled table, alone or against another model."""

import logging
import os
from typing import Any, cast

from hpsearch.core.errors import InputError, listing
from hpsearch.core.files import file_digest
from hpsearch.core.settings import Settings
from hpsearch.core.verdict import Evaluation
from hpsearch.data import testing
from hpsearch.data.dataset import Remarks, Test
from hpsearch.data.features import encode
from hpsearch.model.model import Model
from hpsearch.tabular.bootstrap import Bootstrap
from hpsearch.tabular.metrics import Predictions
from hpsearch.tabular.scores import Scores

log = logging.getLogger(__name__)


def evaluate(
    model: Model, table: Any, settings: Settings, against: Model | None = None
) -> Evaluation:
    """The loss, the costs, the weights and the groups are those of `model`, for both."""
    models, remarks = [model, *filter(None, [against])], Remarks([], [])
    if against:
        _require_one_target(model, against)
    digest = file_digest(os.fspath(table)) if isinstance(table, str | os.PathLike) else None
    if digest and digest in (each.table for each in models):
        remarks.warnings.append(
            f"{table} is the table that was trained on, so the scores are too good"
        )
    read = [testing.labelled(each.encoding, table, settings, remarks) for each in models]
    rows = testing.usable(read, remarks)
    for warning in dict.fromkeys(remarks.warnings):
        log.warning("%s", warning)
    own, target = rows[0], model.encoding.target
    bootstrap = Bootstrap(own.units, 0, own.weights)

    def scores(of: Model, its: Test) -> Scores:
        outputs = of.outputs(encode(of.encoding.features, its.columns))
        facts = own.truth, outputs, own.weights, of.threshold, target.costs
        return Scores(Predictions(target.kind, target.loss, *facts), bootstrap)

    first, *others = map(scores, models, rows)
    evaluation = cast(Evaluation, first.with_intervals())
    for other in others:
        evaluation["against"], evaluation["comparisons"] = other.score, first.against(other)
    return evaluation


def _require_one_target(model: Model, other: Model) -> None:
    ours, theirs = (each.encoding.target for each in (model, other))
    if (ours.kind, ours.names, ours.classes) != (theirs.kind, theirs.names, theirs.classes):
        words = (
            f"{listing(t.names)} ({listing(t.classes[0], 5) if t.classes else t.kind})"
            for t in (ours, theirs)
        )
        is_reversed = ours.classes == tuple(each[::-1] for each in theirs.classes) != ()
        remedy = "; train both with the same --positive" * is_reversed
        raise InputError(f"the models predict different things: {' and '.join(words)}{remedy}")
