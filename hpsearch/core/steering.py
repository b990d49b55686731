"""The constants that steer a search. A study stores its own, so these defaults may change."""

import math
from dataclasses import dataclass

_RUNG_FACTOR = 3  # each rung has this many times the epochs of the last


@dataclass(frozen=True)
class Steering:
    rungs: tuple[int, ...] = ()  # the steps at which a trial is compared with its peers
    # The share that passes a rung. The first is gentle: so early, a high rate looks better than
    # it ends.
    first_share: float = 2 / 3
    later_share: float = 1 / 3
    peers: int = 256  # the latest trials that one is compared with, so that its cost stays flat
    fewest_peers: int = 1  # that must have got to a rung before it ends any trial
    leaders: int = 5
    spared: int = 0  # a rung passes any trial that is doing as well as one of so many best did
    short_patience: int = 10  # epochs, at least, for a trial behind the leaders
    hopeless: float = 10  # a trial has diverged unless it gets within this factor of no training
    # Wide networks learn in fewer epochs and cost more for each. Left alone, a search drifts to
    # them for gains that are mostly noise.
    size_penalty: float = 0.015
    free_parameters: int = 1000
    # A finalist is kept at its last epoch within this factor of its best. Averaging cancels some
    # overfitting, so an average does best with networks that trained a little too long.
    nearly_best: float = 1.07
    first_results: int = 8  # that TPE or GP needs before it leads
    candidates: int = 48  # for a TPE proposal: twice Optuna's costs little, and finds lower losses
    # Each time this many more results are in, the history is cut back to the best and the latest.
    tpe_history: int = 100
    gp_history: int = 50
    gp_candidates: int = 0  # in each round of a GP's proposal. With none, Optuna's GP proposes
    gp_trials: int = 0  # that `auto` gives to the GP, before TPE takes over
    gp_columns: int = 40  # in a space that `auto` gives to the GP, at most
    gp_refit: int = 4  # results between fits of its kernel
    gp_length: float = 0.3  # the kernel's usual one, over the root of the number of columns
    gp_rank_offset: float = 2  # before the logarithm. With less, the best few stand out more
    gp_pessimism: float = 1  # about places far from any result, in standard deviations
    gp_pruned_share: float = 0.25  # of the complete trials, which a pruned one cannot rank above
    # Whether the GP tries to beat its estimate of the best result, not the result itself. Where a
    # loss is partly luck, only the places of which it knows nothing might beat the luckiest.
    gp_smooths: bool = False
    gp_thrift: float = 0  # an expected gain is divided by size over the leaders', to this power
    widest_window: int = 32  # TPE degrades with more proposals in flight

    def penalized(self, loss: float, parameters: int) -> float:
        """The loss as rungs and samplers see it: raised a little for each doubling of size."""
        return loss * (1 + self.size_penalty) ** math.log2(1 + parameters / self.free_parameters)


def rungs(epochs: int) -> tuple[int, ...]:
    """Where trials of up to so many epochs are compared."""
    first = max(round(epochs / 27), min(7, epochs // 5), 1)
    steps = (first * _RUNG_FACTOR**n for n in range(12))
    return tuple(step for step in steps if step * 1.5 <= epochs)
