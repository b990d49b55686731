"""Networks as PyTorch modules: the built-in ones, and the user's own."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from hpsearch.core.config import CUSTOM_NETWORK, Config
from hpsearch.core.errors import InputError
from hpsearch.core.problem import Array, Weights
from hpsearch.core.roles import Roles
from hpsearch.engine import rules
from hpsearch.engine.definition import CEILING, INDICES, Dropout, logits
from hpsearch.engine.network import PROBE, Build, NetworkError

_PROBE_ROWS = 64
_ROUNDING = 1e-3  # of the largest output: more than processors differ by

# PyTorch's layers draw from one generator for the whole process.
_GENERATOR = threading.RLock()


class Mlp(nn.Module):
    """`definition.logits` with its weights, from (rows, inputs) to (rows, outputs)."""

    def __init__(self, config: Config, weights: Weights, roles: Roles) -> None:
        super().__init__()
        self._activation, self._roles = config.activation, roles
        for name, array in weights.items():
            *path, last = name.split(".")
            owner: nn.Module = self
            for part in path:
                if not hasattr(owner, part):
                    owner.add_module(part, nn.Module())
                owner = owner.get_submodule(part)
            owner.register_parameter(last, nn.Parameter(torch.tensor(array)))
        for name in INDICES:
            self.register_buffer(f"{name}_at", torch.tensor(getattr(roles, name)), persistent=False)

    def forward(self, x: Tensor, dropout: Dropout | None = None) -> Tensor:
        member = {name: tensor[None] for name, tensor in self.named_parameters()}
        return logits(member, x.T[None], self._roles_here, self._activation, dropout)[0].T

    @property
    def _roles_here(self) -> Roles:
        """With their indices on the module's device."""
        return replace(self._roles, **{name: getattr(self, f"{name}_at") for name in INDICES})


class MlpStack(Mlp):
    """Networks of one configuration, from (rows, inputs) to (networks, rows, outputs).

    Run together, they make a graph that is as small, and as quick to export, as that of one.
    """

    def __init__(self, config: Config, networks: Sequence[Weights], roles: Roles) -> None:
        stacked = {name: np.stack([each[name] for each in networks]) for name in networks[0]}
        super().__init__(config, stacked, roles)
        self._count = len(networks)

    def forward(self, x: Tensor, dropout: Dropout | None = None) -> Tensor:
        weights, inputs = dict(self.named_parameters()), x.T.expand(self._count, -1, -1)
        return logits(weights, inputs, self._roles_here, self._activation).transpose(1, 2)


class Convolutions(nn.Module):
    """Blocks along a signal and then a dense layer, from (rows, inputs) to (rows, outputs)."""

    def __init__(self, config: Config, roles: Roles, outputs: int) -> None:
        super().__init__()
        self.padding = ((config.kernel_size - 1) // 2, config.kernel_size // 2)
        self.activation = rules.ACTIVATIONS[config.activation].apply
        # On the meta device, no weights are drawn: they are loaded.
        self.layers = nn.ModuleList(
            nn.Conv1d(size[0], out, size[1], device="meta")
            if len(size) == 2
            else nn.Linear(size[0], out, device="meta")
            for out, *size in config.shapes(roles, outputs)
        )

    def forward(self, x: Tensor, dropout: Dropout | None = None) -> Tensor:
        h = x[:, None, :]
        for index, layer in enumerate(islice(self.layers, len(self.layers) - 1)):
            h = self.activation(layer(functional.pad(h, self.padding)))
            h = functional.max_pool1d(h, 2, ceil_mode=True)
            h = dropout.units(index, h.flatten(1).T[None])[0].T.reshape(h.shape) if dropout else h
        return self.layers[-1](h.flatten(1))


class Ceiling(nn.Module):
    """Follows a network that is not an MLP, whose definition has its own."""

    def __init__(self, ceiling: Array) -> None:
        super().__init__()
        self.ceiling = nn.Buffer(torch.tensor(ceiling))

    def forward(self, z: Tensor) -> Tensor:
        return rules.capped(z, self.ceiling)


def restored(
    config: Config, weights: Weights, roles: Roles, outputs: int, build: Build | None
) -> nn.Module:
    """The module that holds a copy of `weights`, in evaluation mode."""
    if config.network == "mlp":
        return Mlp(config, weights, roles).eval()
    if config.network == CUSTOM_NETWORK:
        assert build is not None
        module = custom_module(build, config, roles.inputs, outputs, seed=0)
    else:
        module = Convolutions(config, roles, outputs)
    try:
        state = {
            n: torch.tensor(array) for n, array in weights.items() if n not in (PROBE, CEILING)
        }
        module.load_state_dict(state, assign=True)
    except RuntimeError as error:
        detail = " ".join(str(error).split())[:200]
        raise InputError(f"the network does not fit the stored weights: {detail}") from None
    if PROBE in weights:
        then, now = weights[PROBE], probe(module.eval(), roles.inputs)
        if not np.allclose(now, then, 0, _ROUNDING * np.abs(then).max(), equal_nan=True):
            raise InputError(
                "the network's code is not the one that these weights were trained in; "
                "restore that code, or run the study again to train the new one"
            )
    return (
        nn.Sequential(module, Ceiling(weights[CEILING])) if CEILING in weights else module
    ).eval()


@torch.no_grad()
def probe(module: nn.Module, inputs: int, device: str = "cpu") -> Array:
    """Its outputs on some fixed rows. Kept with its weights, they show whether its code changed.

    A digest of the code would not do: it differs between versions of Python.
    """
    waves = np.sin(np.arange(_PROBE_ROWS * inputs) ** 1.5).reshape(_PROBE_ROWS, inputs)
    x = waves * np.linspace(0.2, 4, _PROBE_ROWS)[:, None]
    with seeded(0):
        return module(torch.tensor(x, dtype=torch.float32, device=device)).cpu().numpy()


def custom_module(build: Build, config: Config, inputs: int, outputs: int, seed: int) -> nn.Module:
    """Call the user's function, and check what it returns on two rows."""
    with seeded(seed), blaming_the_network():
        module = build(config.params, inputs, outputs)
        if not isinstance(module, nn.Module):
            raise NetworkError(f"the function returned {type(module).__name__}, not an nn.Module")
        with torch.no_grad():
            shape = tuple(module.eval()(torch.zeros(2, inputs)).shape)
        if shape != (2, outputs):
            raise NetworkError(
                f"the network's output has the wrong shape: for (rows, {inputs}) it must give "
                f"(rows, {outputs}), with no final activation"
            )
    return module


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Lend PyTorch's global generators to this thread, seeded, and put them back after."""
    devices = range(torch.cuda.device_count()) if torch.cuda.is_initialized() else ()
    with _GENERATOR, torch.random.fork_rng(devices):
        torch.manual_seed(seed)
        yield


@contextmanager
def blaming_the_network() -> Iterator[None]:
    try:
        yield
    except NetworkError:
        raise
    except Exception as error:
        first_line = str(error).partition("\n")[0]
        raise NetworkError(f"the network raised {type(error).__name__}: {first_line}") from error


def weights_of(module: nn.Module) -> Weights:
    return {name: tensor.cpu().numpy().copy() for name, tensor in module.state_dict().items()}


def numpy_function(module: nn.Module) -> Callable[[Array], Array]:
    @torch.no_grad()
    def run(x: Array) -> Array:
        return module(torch.tensor(x)).numpy()

    return run


def require_cuda() -> None:
    if not torch.cuda.is_available():
        reason = "it sees no GPU" if torch.version.cuda else "this is its CPU build"
        raise InputError(f"--device cuda: PyTorch cannot use CUDA, as {reason}; use --device cpu")


@contextmanager
def one_thread() -> Iterator[None]:
    """Trials run side by side, so each of PyTorch's operations keeps to one core."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)
