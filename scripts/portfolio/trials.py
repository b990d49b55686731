"""Candidates trained on the tuning tables, with their predictions stored for comparing."""

import hashlib
import logging
import pickle
from dataclasses import dataclass
from functools import cached_property

from hpsearch import api
from hpsearch.core.portfolio import scaled
from hpsearch.core.request import parse_request
from hpsearch.core.trial import Trial
from hpsearch.model.model import Member, Model
from scripts.portfolio.tables import table


@dataclass(frozen=True)
class Outcome:
    val_loss: float
    seconds: float
    # Numbers, or the probability of the true class:
    out_of_fold: object
    held_out: object


class Bench:
    """One table, with a folder that remembers every outcome on it."""

    def __init__(self, name, cache, is_large):
        self.name, self._is_large = name, is_large
        self._folder = cache / ("large-" * is_large + name.replace("/", "-"))

    @cached_property
    def experiment(self):
        logging.disable()
        self._folder.mkdir(parents=True, exist_ok=True)
        (rows := table(self.name, self._is_large)).save(self._folder)
        options = {"target": rows.target, "kind": rows.kind, "test": self._folder / "test.csv"}
        return api.plan_of(
            parse_request(
                self._folder / "train.csv", options | {"folds": 3 if self._is_large else 5}
            )
        ).experiment

    def outcome(self, entry):
        """None if it diverged."""
        spec = self.experiment.spec
        params = spec.space.params(spec.space.nearest(scaled(entry, self.experiment.dataset.usual)))
        key = hashlib.sha256(repr((params, spec.patience)).encode()).hexdigest()[:12]
        if not (path := self._folder / key).exists():
            trial = spec.trial(Trial(0, params, (int(key, 16),)))
            path.write_bytes(pickle.dumps(self._train(trial)))
        return pickle.loads(path.read_bytes())

    def _train(self, trial):
        with self.experiment.open_pool() as pool:
            dataset, result = self.experiment.dataset, pool.submit(trial).result()
        if not result.kept:
            return None
        members = tuple(Member(trial.config, weights) for weights in result.kept.networks)
        outputs = dataset.truth.astype(float)
        for split, member in zip(dataset.problem.splits, members, strict=True):
            rows = dataset.problem.x[split.valid]
            outputs[split.valid] = Model(dataset.encoding, (member,)).outputs(rows)
        held_out = Model(dataset.encoding, members).outputs(dataset.test_x)
        both = self._told(outputs, dataset.truth), self._told(held_out, dataset.test.truth)
        return Outcome(result.value, result.seconds, *both)

    def _told(self, outputs, truth):
        if self.experiment.spec.kind == "binary":
            return abs(1 - truth - outputs)
        return (
            outputs
            if self.experiment.spec.loss == "mse"
            else (outputs * truth).sum(1, keepdims=True)
        )
