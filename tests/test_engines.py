"""The fast engines against the reference: from one seed, they reach the same weights."""

import os
import subprocess
import sys
from unittest.mock import Mock

import numpy as np
import pytest
import torch

from hpsearch.core.config import ACTIVATIONS, BASE_LR, INITS, Config
from hpsearch.core.linear import fit_linear
from hpsearch.core.losses import Loss
from hpsearch.core.objective import Stop
from hpsearch.core.problem import Problem, Split
from hpsearch.core.roles import NUMBER, PLAIN, RAW, SQUASHED, Roles
from hpsearch.engine import rules
from hpsearch.engine.compiled import code
from hpsearch.engine.compiled.trainer import CompiledNetwork
from hpsearch.engine.forward import forward, log_softmax, mean_loss
from hpsearch.engine.modules import Mlp
from hpsearch.engine.network import FoldSetup
from hpsearch.engine.packed.engine import PackedEngine
from hpsearch.engine.reference import TorchEngine
from tests.support import ROOT, onnx_session

DEVICES = ["cpu", *["cuda"] * torch.cuda.is_available()]
EPOCHS = 8
LOSSES = [{"tweedie": "tweedie=1.3", "quantile": "quantile=0.8"}.get(n, n) for n in rules.LOSSES]
USUAL_LOSSES = ["mse", "mae", "binary_cross_entropy", "cross_entropy"]
MIXED = [SQUASHED, RAW, 5, PLAIN, NUMBER, 9, PLAIN]
PARTS = [
    {"sines": 5, "frequency": 0.5, "sine_lr": 2.0},
    {"scale_lr": 4.0, "sparsity": 0.5},
    {"level_lr": 0.05, "level_dropout": 3.0},
    {"weight_decay": 2.0, "beta2": 0.9},
    {"warmup": 0.2, "cooldown": 0.5},
    {"averaging": 0.3},
    {"linear_path": 1, "init": "quiet"},
]
STRONG = {name: value for part in PARTS for name, value in part.items()} | {"dropout": 0.2}


pytestmark = pytest.mark.usefixtures("single_threaded")


def problem_of(loss, outputs=3, train=41, inputs=7, roles=None, weighted=False):
    """With batches of 8, each epoch ends in a batch of one row."""
    rng, rows = np.random.default_rng(0), np.arange(train + 13, dtype=np.int32)
    x = rng.standard_normal((len(rows), inputs), np.float32)
    y = x @ rng.standard_normal((inputs, outputs)) / 2
    if "entropy" in loss:
        y = y == y.max(axis=1, keepdims=True) if loss == "cross_entropy" else y > 0
    if is_count := Loss.of(loss).link == "log":
        y = rng.poisson(np.exp(y / 2)) / 2
    scale = np.ones(outputs) if "entropy" in loss else np.arange(1.0, outputs + 1)
    y, roles = y.astype(np.float32), Roles.of(roles or [PLAIN] * inputs)
    x[:, roles.lookups] = rng.integers(-1, 5, (len(x), len(roles.lookups)))
    weights = rng.uniform(0.1, 1.9, len(rows)).astype(np.float32) if weighted else None
    has_path = not ("entropy" in loss or is_count)
    linear = fit_linear(x[:, roles.linear], y, rows[:train], weights) if has_path else None
    splits = (Split(rows[:train], rows[train:], (0,), linear),)
    return Problem(x, y, loss, scale, splits, roles, weights)


def start_of(problem, key=5, **params):
    usual = {"epochs": EPOCHS, "batch_size": 8, "units": 11, "depth": 2}
    usual["lr"] = BASE_LR[params.get("optimizer", "adam")]
    return FoldSetup(problem, Config(**usual | params), problem.splits[0], True, key)


def reference(start):
    return TorchEngine(start.problem, "cpu", None)(start, Stop()).advance(EPOCHS)


def assert_same(stretch, expected, last=EPOCHS - 1):
    np.testing.assert_allclose(stretch.losses, expected.losses[-len(stretch.losses) :], rtol=2e-4)
    weights = stretch.weights(last)
    for name, array in expected.weights(EPOCHS - 1).items():
        np.testing.assert_allclose(weights[name], array, rtol=1e-3, atol=5e-5, err_msg=name)


def assert_engines_agree(start):
    expected = reference(start)
    assert not np.allclose(
        expected.weights(EPOCHS - 1)["layers.0.weight"],
        start.weights()["layers.0.weight"],
        atol=1e-3,
    )
    assert_same(CompiledNetwork(start, Stop()).advance(EPOCHS), expected)
    for device in DEVICES:
        assert_same(
            PackedEngine(start.problem, device).advance([start], EPOCHS, Stop())[start], expected
        )


@pytest.mark.parametrize(
    ("optimizer", "activation", "loss"),
    [  # a Latin rectangle, in which each pair of values meets
        (optimizer, activation, USUAL_LOSSES[(row + column) % len(USUAL_LOSSES)])
        for row, optimizer in enumerate(BASE_LR)
        for column, activation in enumerate(ACTIVATIONS)
    ],
)
def test_engines_agree_for_every_optimizer_activation_and_usual_loss(optimizer, activation, loss):
    # MAE's gradients can cancel exactly, and an adaptive optimizer then steps by their rounding.
    sizes = {"batch_size": 5} if loss == "mae" else {}
    assert_engines_agree(
        start_of(problem_of(loss), optimizer=optimizer, activation=activation, **sizes)
    )


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("loss", LOSSES)
def test_engines_agree_for_every_loss_with_and_without_row_weights(loss, weighted):
    problem = problem_of(loss, roles=MIXED if weighted else None, weighted=weighted)
    # Adam is blind to a gradient's scale, which plain descent shows.
    assert_engines_agree(start_of(problem, **STRONG if weighted else {}, optimizer="sgd"))


@pytest.mark.parametrize(
    "params",
    [
        *({"depth": depth} for depth in (0, 1, 4)),
        *({"units": units, "activation": "tanh"} for units in (1, 7, 8, 16, 33, 70)),
        *({"init": init} for init in INITS),
        *({"dropout": 0.3, "activation": activation} for activation in ACTIVATIONS),
        {"l1": 0.01, "optimizer": "sgd"},
        {"l2": 0.05},
        {"lr_decay": 0.5},
        {"batch_size": 1},
        {"batch_size": 1000},
    ],
    ids=str,
)
def test_engines_agree_for_every_other_hyperparameter(params):
    assert_engines_agree(start_of(problem_of("mse", outputs=1), **params))


@pytest.mark.parametrize(
    "params",
    [
        *PARTS,
        STRONG | {"depth": 0},
        STRONG | {"l2": 0.05, "activation": "tanh"},
        *(STRONG | {"optimizer": optimizer} for optimizer in BASE_LR),
    ],
)
def test_engines_agree_for_every_part_of_the_strong_network(params):
    assert_engines_agree(start_of(problem_of("mse", roles=MIXED), **params))


@pytest.mark.parametrize("loss", ["binary_cross_entropy", "cross_entropy"])
def test_engines_agree_on_a_strong_classifier_with_batches_larger_than_a_block(loss):
    problem = problem_of(loss, train=700, roles=MIXED)
    assert_engines_agree(start_of(problem, batch_size=500, activation="tanh", **STRONG))


def test_engines_agree_on_batches_larger_than_a_block():
    problem = problem_of("cross_entropy", outputs=26, train=1100, inputs=40)
    assert_engines_agree(start_of(problem, batch_size=500, dropout=0.2, activation="tanh"))


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("roles", [MIXED, [NUMBER] * 7, [5] * 7], ids=["mixed", "numbers", "codes"])
def test_a_strong_network_exports_for_any_number_of_rows(roles):
    start = start_of(problem_of("msle", roles=roles), **STRONG)  # which has a ceiling too
    problem, weights = start.problem, start.whole(reference(start).weights(EPOCHS - 1))
    module, rows = Mlp(start.config, weights, problem.roles).eval(), {0: torch.export.Dim("rows")}
    program = torch.export.export(module, (torch.zeros(2, 7),), dynamic_shapes=(rows,))
    graph = torch.onnx.export(program, input_names=["x"], verbose=False)
    session = onnx_session(graph.model_proto.SerializeToString())
    run = forward(start.config, weights, problem.roles, problem.outputs, None)
    for x in (problem.x[:1], problem.x[:2], problem.x):
        np.testing.assert_allclose(program.module()(torch.tensor(x)).detach(), run(x), atol=1e-4)
        np.testing.assert_allclose(session.run(None, {"x": x})[0], run(x), atol=1e-4)


def test_advancing_in_pieces_equals_advancing_at_once():
    start = start_of(problem_of("mse"), dropout=0.2, lr_decay=0.1)
    network = CompiledNetwork(start, Stop())
    pieces = np.concatenate([network.advance(epochs).losses for epochs in (1, 4, 3)])
    assert pieces.tolist() == CompiledNetwork(start, Stop()).advance(8).losses.tolist()


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize(
    "shape", [{}, {"network": "conv1d", "filters": 3, "kernel_size": 4, "dropout": 0.1}, STRONG]
)
def test_the_numpy_network_gives_the_loss_that_training_measured(loss, shape):
    roles = MIXED if shape == STRONG else None
    start = start_of(problem_of(loss, roles=roles, weighted=bool(roles)), **shape)
    problem, rows, stretch = start.problem, start.split.valid, reference(start)
    run = forward(
        start.config, start.whole(stretch.weights(EPOCHS - 1)), problem.roles, problem.outputs, None
    )
    assert mean_loss(problem, run(problem.x[rows]), rows) == pytest.approx(stretch.losses[-1], 1e-5)


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_nan_is_never_lost_on_the_way_to_the_loss(activation):
    start = start_of(problem_of("binary_cross_entropy"), activation=activation)
    start.problem.x[0, 0] = np.nan
    assert np.isnan(CompiledNetwork(start, Stop()).advance(2).losses).all()


@pytest.mark.parametrize("loss", ["binary_cross_entropy", "cross_entropy"])
def test_losses_stay_finite_at_huge_logits(loss):
    start = start_of(problem_of(loss), depth=0, lr=1e-9)
    start.problem.x[:] *= 1e4
    losses = CompiledNetwork(start, Stop()).advance(EPOCHS).losses
    assert losses[0] > 1000
    np.testing.assert_allclose(losses, reference(start).losses, rtol=1e-4)


def test_the_rules_give_the_books_worked_values():
    softmax = np.exp(log_softmax(np.array([[-3.0, 0, -8]])))
    np.testing.assert_allclose(softmax, [[0.0474107, 0.9522698, 0.0003195]], atol=1e-7)
    entropy = rules.cross_entropy(np.log([0.2, 0.5, 0.3]), np.array([0, 1, 0]), 0).sum()
    assert entropy == pytest.approx(0.693, abs=1e-3)
    half = rules.squared_error_gradient(2 * -2 + 8, 2, 0) / 2
    assert (half * -2, half) == (-4, 2)


def test_training_leaves_the_threads_floating_point_mode_alone():
    CompiledNetwork(start_of(problem_of("mse")), Stop()).advance(1)
    assert np.float32(1e-38) / np.float32(10) > 0


@pytest.mark.parametrize(
    "damage",
    [lambda kept: b"", lambda kept: kept[:-1], lambda kept: b"?" + kept[1:]],
    ids=["empty", "cut short", "changed"],
)
def test_damaged_code_in_the_cache_is_compiled_again(damage, tmp_path, monkeypatch):
    compiler = Mock(side_effect=lambda path: path.write_bytes(code.sealed(b"code")))
    monkeypatch.setattr(code, "_compile", compiler)
    code._object_code(tmp_path)
    (path,) = tmp_path.glob("*.o")
    path.write_bytes(damage(path.read_bytes()))
    assert [code._object_code(tmp_path) for _ in range(2)] == [b"code", b"code"]
    assert compiler.call_count == 2


def test_the_first_run_compiles_into_the_cache_with_no_compiler_and_says_so(tmp_path):
    package = sorted((ROOT / "hpsearch").rglob("*"))
    environment = os.environ | {
        "PATH": "",
        "HPSEARCH_CACHE": str(tmp_path / "cache"),
        "PYTHONDONTWRITEBYTECODE": "1",
    }
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "hpsearch",
        "run",
        "iris",
        "--finalists=0",
        "--trials=2",
    ]
    first, second = (
        subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
        for _ in range(2)
    )
    assert "Compiling" in first.stderr
    assert "Compiling" not in second.stderr
    imported = {line.split("|")[-1].strip() for line in second.stderr.splitlines()}
    assert not imported & {"torch", "numba", "sklearn", "polars"}
    written = set((ROOT / "hpsearch").rglob("*")) - set(package)
    assert all("__pycache__" in path.parts for path in written)  # other tests may import meanwhile
