"""One trial under way. Best epoch, patience, pruning and divergence are decided here alone."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from hpsearch.core.network_spec import NetworkTrial
from hpsearch.core.problem import Array, Problem, Weights
from hpsearch.core.trial import COMPLETE, DIVERGED, FAILED, PRUNED, VAL_LOSS, Details, Result
from hpsearch.engine.forward import forward, mean_loss
from hpsearch.engine.network import Build, Epochs, FoldSetup
from hpsearch.model.model import linked
from hpsearch.tabular.criterion import Criterion

# The longest stretch: a trial that has diverged should not run on unnoticed.
_STRETCH = 100
# A finalist's engine keeps the weights after every epoch of a stretch: this many numbers.
_HISTORY_CELLS = 2**21
_CHECKPOINTS, _SAMPLE_ROWS = 16, 1000


@dataclass(frozen=True, eq=False)
class Fitted:
    """What a finalist keeps besides its score."""

    networks: tuple[Weights, ...]  # by fold
    epochs: tuple[int, ...]  # where the next two were taken
    train_curve: Array
    samples: tuple[Array, ...]  # raw outputs for a sample of validation rows
    sample_rows: Array


class Training:
    """Advance every start by `wanted` epochs or fewer, `record` that, and repeat until `state`."""

    def __init__(
        self,
        problem: Problem,
        trial: NetworkTrial,
        build: Build | None,
        metric: Criterion | None = None,
    ) -> None:
        """With a `metric`, that is its value. The loss, which is smoother, still ends it."""
        self.trial, self._metric = trial, metric
        keeping = replace(trial, finalist=True) if metric else trial
        self.starts = [FoldSetup.of(problem, keeping, fold) for fold in trial.folds]
        self.state: str | None = None
        self.parameters = 0
        self.seconds = 0.0
        self._problem = problem
        self._curve: list[float] = []
        self._best_epoch = 0
        self._error: str | None = None
        self._keeper = _Keeper(self.starts, build, trial.finalist) if keeping.finalist else None

    @property
    def wanted(self) -> int:
        """Epochs until something could end the trial, so that no epoch is trained in vain."""
        done, trial = self.epochs_done, self.trial
        ends = [trial.config.epochs, done + _STRETCH, *(r for r in trial.cutoffs if r > done)]
        if trial.patience:
            ends.append(max(self._best_epoch, 1) + self._patience)
        if self._keeper:  # the network's size is known only after its first stretch
            ends.append(done + max(1, _HISTORY_CELLS // (self.parameters or _HISTORY_CELLS)))
        return min(ends) - done

    def record(self, stretches: Sequence[Epochs]) -> None:
        """Take in one stretch for each start, all of one length."""
        before = self.epochs_done
        means = np.asarray(sum(stretch.losses for stretch in stretches)) / len(stretches)
        losses = [float(f"{mean:.7g}") for mean in means.tolist()]  # all that float32 can tell
        self._curve += losses
        if not np.isfinite(losses).all():
            self._curve = self._curve[: before + int(np.argmin(np.isfinite(losses))) + 1]
            self.state = DIVERGED
            return
        lowest = before + int(np.argmin(losses)) + 1
        if not self._best_epoch or self._curve[lowest - 1] < self.best_loss:
            self._best_epoch = lowest
        if self._keeper:
            near = np.flatnonzero(
                np.array(losses) <= self.best_loss * self.trial.steering.nearly_best
            )
            self._keeper.keep(stretches, before, int(near[-1]) if len(near) else None)
        self.state = self._ending()
        if (
            self.state
            and self.best_loss > self.trial.steering.hopeless * self._problem.untrained_loss
        ):
            self.state = DIVERGED

    def fail(self, error: Exception) -> None:
        self.state, self._error = FAILED, str(error)

    def result(self) -> Result:
        assert self.state
        scored = self.state in (COMPLETE, PRUNED)
        result = Result(
            number=self.trial.number,
            state=self.state,
            values=(self.best_loss,) if scored else (),
            best_step=self._best_epoch if scored else None,
            curve=np.array(self._curve),
            size=self.parameters,
            seconds=self.seconds,
            error=self._error,
            kept=self._keeper.fitted() if self._keeper and self.trial.finalist and scored else None,
        )
        if not (scored and self._metric and self._keeper):
            return result
        value = self._keeper.value(self._metric)
        if not math.isfinite(value):
            return replace(result, state=DIVERGED, values=(), best_step=None, kept=None)
        details = Details(self.trial.params, {}, attributes={VAL_LOSS: self.best_loss})
        return replace(result, values=(value,), details=details)

    @property
    def epochs_done(self) -> int:
        return len(self._curve)

    @property
    def best_loss(self) -> float:
        return self._curve[self._best_epoch - 1]

    @property
    def _patience(self) -> int:
        """Behind the leaders, a trial waits for a gain only half as long as its best took."""
        if (self.best_loss if self._curve else math.inf) <= self.trial.leading_loss:
            return self.trial.patience
        least = self.trial.steering.short_patience
        return min(self.trial.patience, max(least, self._best_epoch // 2))

    def _ending(self) -> str | None:
        done, trial = self.epochs_done, self.trial
        stalled = done - self._best_epoch
        if done >= trial.config.epochs or 0 < trial.patience <= stalled:
            return COMPLETE
        score = trial.steering.penalized(self.best_loss, self.parameters)
        missed_rung = score > trial.cutoffs.get(done, math.inf)
        return PRUNED if missed_rung or 0 < self._patience <= stalled else None


class _Keeper:
    """A trial's weights, and for a finalist, what the report shows of the way there."""

    def __init__(self, starts: list[FoldSetup], build: Build | None, finalist: bool) -> None:
        self._starts, self._build, self._problem = starts, build, starts[0].problem
        spread = np.geomspace(1, starts[0].config.epochs, _CHECKPOINTS * finalist)
        self._checkpoints = set(spread.round().astype(int).tolist())
        share = _SAMPLE_ROWS // len(starts)
        self._train_rows = [start.split.orders[0, :share] for start in starts]
        self._valid_rows = [s.split.valid[:: -(-len(s.split.valid) // share)] for s in starts]
        self._networks: tuple[Weights, ...] = ()
        self._epochs: list[int] = []
        self._train_curve: list[float] = []
        self._samples: list[Array] = []

    def keep(self, stretches: Sequence[Epochs], before: int, chosen: int | None) -> None:
        """`before` epochs came earlier. `chosen` is the index of one to keep, if any."""
        if chosen is not None:
            self._networks = self._weights(stretches, chosen)
        for index in range(len(stretches[0].losses)):
            if (epoch := before + index + 1) in self._checkpoints:
                self._check(epoch, self._weights(stretches, index))

    def fitted(self) -> Fitted:
        epochs, curve = tuple(self._epochs), np.array(self._train_curve)
        rows = np.concatenate(self._valid_rows)
        return Fitted(self._networks, epochs, curve, tuple(self._samples), rows)

    def value(self, metric: Criterion) -> float:
        """On all the folds' validation rows together."""
        rows, outputs = [start.split.valid for start in self._starts], []
        for weights, valid in zip(self._networks, rows, strict=True):
            outputs.append(linked(metric.target, self._forward(weights)(self._problem.x[valid])))
        floor = metric.target.floor if metric.target.is_numeric else 0
        return metric.value(np.concatenate(rows), np.maximum(np.concatenate(outputs), floor))

    def _forward(self, weights: Weights) -> Callable[[Array], Array]:
        problem, config = self._problem, self._starts[0].config
        return forward(config, weights, problem.roles, problem.outputs, self._build)

    def _weights(self, stretches: Sequence[Epochs], index: int) -> tuple[Weights, ...]:
        pairs = zip(self._starts, stretches, strict=True)
        return tuple(start.whole(stretch.weights(index)) for start, stretch in pairs)

    def _check(self, epoch: int, networks: Sequence[Weights]) -> None:
        problem, losses, logits = self._problem, [], []
        for weights, train, valid in zip(networks, self._train_rows, self._valid_rows, strict=True):
            run = self._forward(weights)
            losses.append(mean_loss(problem, run(problem.x[train]), train))
            if problem.loss == "binary_cross_entropy":
                logits.append(run(problem.x[valid]))
        self._epochs.append(epoch)
        self._train_curve.append(float(np.mean(losses)))
        self._samples += [np.concatenate(logits)] if logits else []
