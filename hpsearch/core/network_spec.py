"""The spec of a study of networks on a table, and its trials."""

from dataclasses import dataclass, field
from typing import Self

from hpsearch.core.config import Config
from hpsearch.core.dimensions import Params
from hpsearch.core.losses import Loss
from hpsearch.core.metrics import METRICS
from hpsearch.core.network_space import NetworkSpace
from hpsearch.core.spec import DATA, Json, Spec
from hpsearch.core.steering import Steering
from hpsearch.core.trial import Goal, Trial


@dataclass(frozen=True, kw_only=True)
class NetworkTrial(Trial):
    config: Config
    folds: tuple[int, ...]  # indices into the problem's splits
    patience: int = 0
    finalist: bool = False  # whether to keep the networks
    steering: Steering = field(default_factory=Steering)


@dataclass(frozen=True)
class Inputs:
    """How a study's table became numbers."""

    digest: str  # of the tuning rows, as they were read, and their splits
    keeps_order: bool  # whether the inputs follow the table's columns, and not their contents
    # None where a format 1 study has yet to be resumed:
    labels: str | None = None  # a digest of the names of the columns and their levels
    features: list[Json] | None = None  # the fitted encoding
    file: str | None = None  # a digest of the table's file; empty for a task or a frame


@dataclass(frozen=True, kw_only=True)
class NetworkSpec(Spec):
    space: NetworkSpace
    preset: str  # the named space that it was made from
    defaults: Params  # of the hyperparameters that the space does not set
    inputs: Inputs
    loss: str
    unscaled_target: bool
    holdout: float
    folds: int
    patience: int
    network: str | None  # the name of the user's own
    # Whether the model is a weighted choice of the trials' own networks. If not, the finalists
    # are trained again from fresh seeds, and count equally.
    keeps_networks: bool = False
    metric: str | None = None
    metric_rule: str | None = None  # for the threshold, if the metric has one

    @property
    def goals(self) -> tuple[Goal, ...]:
        if self.metric is None:
            return (Goal(f"validation {self.loss.replace('_', ' ')}"),)
        direction = METRICS[self.metric].direction
        return (Goal(f"validation {self.metric}", direction, ideal=direction == "maximize"),)

    @property
    def curve_goal(self) -> Goal | None:
        return None

    def config(self, params: Params) -> Config:
        return Config.of(self.defaults | params)

    def trial(self, trial: Trial) -> NetworkTrial:
        return NetworkTrial(
            **vars(trial),
            config=self.config(trial.params),
            folds=tuple(range(self.folds)),
            patience=self.patience,
            finalist=self.keeps_networks,
            steering=self.steering,
        )

    def subject(self) -> Json:
        return {DATA: self.inputs.digest, "network": self.network}

    def settings(self) -> Json:
        named = {n: getattr(self, n) for n in ("folds", "holdout", "patience", "unscaled_target")}
        loss = self.loss if Loss.of(self.loss).is_numeric else None
        judged = {"loss": loss, "metric": self.metric, "threshold": self.metric_rule}
        return super().settings() | named | {"space": self.preset} | judged

    def to_json(self) -> Json:
        return super().to_json() | {"inputs": vars(self.inputs)}

    @classmethod
    def from_json(cls, stored: Json) -> Self:
        space, inputs = NetworkSpace.from_json(stored["space"]), Inputs(**stored["inputs"])
        return cls._from_json(stored, space=space, inputs=inputs)
