"""Row weights, and the losses for counts, skewed amounts and quantiles."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from sklearn import metrics

from hpsearch.core.linear import fit_linear
from hpsearch.core.losses import Loss
from hpsearch.core.objective import Stop
from hpsearch.core.problem import Problem, Split
from hpsearch.core.roles import PLAIN, Roles
from hpsearch.engine import rules
from hpsearch.engine.compiled.trainer import CompiledNetwork
from hpsearch.engine.forward import forward
from hpsearch.engine.modules import restored
from hpsearch.tabular.losses import row_losses
from tests.test_engines import EPOCHS, assert_engines_agree, problem_of, reference, start_of

pytestmark = pytest.mark.usefixtures("single_threaded")

SCORERS = {
    "msle": metrics.mean_squared_log_error,
    "poisson": metrics.mean_poisson_deviance,
    "tweedie=1.2": lambda *pair, **weight: metrics.mean_tweedie_deviance(
        *pair, **weight, power=1.2
    ),
    "tweedie=1.9": lambda *pair, **weight: metrics.mean_tweedie_deviance(
        *pair, **weight, power=1.9
    ),
    "quantile=0.9": lambda *pair, **weight: metrics.mean_pinball_loss(*pair, **weight, alpha=0.9),
}


def counts(loss):
    """A weighted problem of heavy-tailed counts, with its truth and what `unlinked` needs."""
    rng, rows, link = np.random.default_rng(0), np.arange(400, dtype=np.int32), Loss.of(loss).link
    x = rng.standard_normal((len(rows), 3), np.float32)
    truth = rng.poisson(np.exp(1 + x[:, :1] + rng.standard_normal((len(rows), 1)))).astype(float)
    seen = np.log1p(truth) if link == "log1p" else truth
    center, scale = (0, seen.mean(axis=0)) if link == "log" else (seen.mean(), seen.std(axis=0))
    weights = 1000 ** rng.random(len(rows), np.float32)
    y, splits = ((seen - center) / scale).astype(np.float32), (Split(rows[:300], rows[300:], (0,)),)
    problem = Problem(x, y, loss, scale, splits, Roles.of([PLAIN] * 3), weights / weights.mean())
    return problem, truth, lambda z: rules.unlinked(link, z.astype(float), center, scale)


def network_of(start, weights):
    problem = start.problem
    return forward(start.config, start.whole(weights), problem.roles, problem.outputs, None)


@pytest.mark.parametrize("loss", SCORERS)
def test_the_validation_loss_is_the_weighted_loss_in_the_targets_own_units(loss):
    problem, truth, unlinked = counts(loss)
    start = start_of(problem, init="quiet", batch_size=32)
    trained, rows = CompiledNetwork(start, Stop()).advance(EPOCHS), start.split.valid
    guess = unlinked(network_of(start, trained.weights(EPOCHS - 1))(problem.x[rows]))
    truth, weights = truth[rows], problem.row_weights[rows]
    expected = SCORERS[loss](truth, guess, sample_weight=weights)
    assert trained.losses[-1] == pytest.approx(expected, 1e-5)
    assert np.average(row_losses(loss, truth, guess), weights=weights) == pytest.approx(expected)
    assert expected < problem.untrained_loss < 10 * expected


@pytest.mark.parametrize("loss", SCORERS)
def test_a_quiet_network_starts_from_the_best_constant(loss):
    problem, truth, unlinked = counts(loss)
    start = start_of(problem, init="quiet")
    rows, bias = start.split.train, start.weights()["layers.2.bias"]

    def score(z):
        guess = np.repeat(unlinked(z), len(rows))
        return SCORERS[loss](truth[rows], guess, sample_weight=problem.row_weights[rows])

    assert score(bias) < min(score(bias - 0.01), score(bias + 0.01))


@pytest.mark.parametrize("loss", ["mse", "poisson", "cross_entropy"])
def test_a_row_of_weight_three_trains_as_three_copies_do(loss):
    problem = problem_of(loss)
    split, copies = problem.splits[0], np.resize([1, 3, 1], len(problem.x))
    weights = (copies / copies[split.train].mean()).astype(np.float32)
    repeated = Split(*(rows.repeat(copies[rows]) for rows in (split.train, split.valid)), (0,))
    weighted, copied = (
        CompiledNetwork(start_of(each, batch_size=100, optimizer="sgd"), Stop()).advance(EPOCHS)
        for each in (replace(problem, row_weights=weights), replace(problem, splits=(repeated,)))
    )
    np.testing.assert_allclose(weighted.losses, copied.losses, rtol=1e-5)


def test_the_linear_path_is_the_weighted_least_squares_fit():
    rng, rows = np.random.default_rng(0), np.arange(2000)
    x, is_heavy = rng.standard_normal((len(rows), 1), np.float32), rows % 2 == 0
    y = np.where(is_heavy[:, None], 4 * x + 8, 0)
    weights = np.where(is_heavy, np.float32(1.5), np.float32(0.5))
    fit = fit_linear(x, y, rows, weights)
    slope, bias = np.polyfit(x[:, 0], y[:, 0], 1, w=np.sqrt(weights))
    assert (fit.weight.item(), fit.bias.item()) == pytest.approx((slope, bias), 0.01)
    assert np.average(fit.errors[:, 0] ** 2, weights=weights) == pytest.approx(1, 1e-5)


@pytest.mark.parametrize("loss", ["poisson", "tweedie=1.5"])
def test_engines_agree_and_stay_finite_on_rows_whose_outputs_pass_the_ceiling(loss):
    problem = problem_of(loss, outputs=1)
    start = start_of(problem, depth=0)
    problem.x[[3, -3]] = 200 * start.weights()["layers.0.weight"]  # one trains, and one validates
    assert_engines_agree(start)
    assert (reference(start).losses < 10 * problem.untrained_loss).all()


@pytest.mark.parametrize("loss", ["poisson", "msle"])
@pytest.mark.parametrize("shape", [{}, {"network": "conv1d", "filters": 3, "kernel_size": 3}])
def test_no_prediction_is_much_more_than_twice_the_largest_target(loss, shape):
    problem, truth, unlinked = counts(loss)
    start, x = start_of(problem, depth=1, activation="linear", **shape), problem.x * 1000
    module = restored(start.config, start.whole(start.weights()), problem.roles, 1, None)
    for z in (network_of(start, start.weights())(x), module(torch.tensor(x)).detach().numpy()):
        assert unlinked(z).max() == pytest.approx(2 * truth.max() + (loss == "msle"), 1e-5)
