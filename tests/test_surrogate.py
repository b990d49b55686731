"""The Gaussian process is the textbook one, and `run` uses it without favouring large networks."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel

from hpsearch import api
from hpsearch.core.request import parse_request
from hpsearch.core.trial import COMPLETE, Result
from hpsearch.search.history import History
from hpsearch.search.optuna_sampler import OptunaSampler
from hpsearch.search.samplers import Sampler
from hpsearch.search.surrogate import Kernel, Surrogate, negative_log_likelihood

KERNEL = Kernel(1.7, np.array([0.3, 2, 0.8]), 0.05)
SIGNAL = ConstantKernel(KERNEL.signal) * Matern(KERNEL.lengths, nu=1.5)
POINTS, OTHERS = np.random.default_rng(0).random((2, 20, 3))
TARGETS = np.sin(5 * POINTS[:, 0]) + POINTS[:, 2]


def test_the_likelihood_and_its_gradient_are_scikit_learns():
    theirs = GaussianProcessRegressor(SIGNAL + WhiteKernel(KERNEL.noise), optimizer=None)
    value, slope = theirs.fit(POINTS, TARGETS).log_marginal_likelihood(theirs.kernel.theta, True)
    ours = negative_log_likelihood(KERNEL, POINTS, TARGETS)
    assert np.hstack(ours) == pytest.approx(-np.hstack([value, slope]))


@pytest.mark.parametrize("running", [0, 3])
def test_predictions_are_scikit_learns_with_running_trials_as_expected(running):
    theirs = GaussianProcessRegressor(SIGNAL, alpha=KERNEL.noise, optimizer=None)
    expected = theirs.fit(POINTS, TARGETS).predict(OTHERS)[:running]
    theirs.fit(np.vstack([POINTS, OTHERS[:running]]), np.append(TARGETS, expected))
    ours = Surrogate(KERNEL, POINTS, TARGETS, OTHERS[:running])
    assert np.array(ours.predict(OTHERS)) == pytest.approx(np.array(theirs.predict(OTHERS, True)))
    assert ours.means == pytest.approx(theirs.predict(theirs.X_train_))


def proposed_sizes(trials, **steering):
    """Of a search in which size makes no difference to the loss."""
    spec = api.plan_of(parse_request("iris", {"sampler": "gp"})).experiment.spec
    history = History(replace(spec, steering=replace(spec.steering, size_penalty=0, **steering)))
    sampler, noise = Sampler(history), np.random.default_rng(0)
    for number in range(trials):
        history.add_point(point := sampler.propose())
        loss = 1 + abs(np.log(point["lr_multiple"] / 4)) + noise.random()
        size = 10 * point["units"] + (point["depth"] - 1) * point["units"] ** 2
        history.add_result(Result(number, COMPLETE, (loss,), 1, np.array([loss]), size, 0))
    return list(history.sizes.values())


def test_the_gp_spends_little_on_large_networks_that_are_no_better():
    usual, smoothing, plain = (
        sum(proposed_sizes(60, **changes)[16:])
        for changes in ({}, {"gp_thrift": 0}, {"gp_thrift": 0, "gp_smooths": False})
    )
    assert usual < smoothing < plain / 2


@pytest.mark.parametrize(("steering", "asked"), [({}, []), ({"gp_candidates": 0}, [16, 17])])
def test_only_a_study_that_began_with_optunas_gp_uses_it(monkeypatch, steering, asked):
    numbers, real = set(), OptunaSampler.suggest

    def suggest(self, number, seed):
        numbers.add(number)
        return real(self, number, seed)

    monkeypatch.setattr(OptunaSampler, "suggest", suggest)
    proposed_sizes(18, **steering)
    assert sorted(numbers) == asked
