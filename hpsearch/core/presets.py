"""The named spaces, and the defaults that go with each. A study stores what it took from here."""

from typing import NamedTuple

from hpsearch.core.config import INITS, LR_MULTIPLE, QUIET_INIT
from hpsearch.core.dimensions import Choice, Dimension, Params, Range

STRONG = "strong"
STRONG_NEARLY_BEST = 1.02  # its networks are regularised, and gain less from training on

CORE: dict[str, Dimension] = {
    "units": Range(4, 256, log=True, integer=True),
    "filters": Range(4, 64, log=True, integer=True),
    "kernel_size": Range(3, 11, integer=True),
    "depth": Range(1, 3, integer=True),
    LR_MULTIPLE: Range(0.03, 30.0, log=True),
    "optimizer": Choice(("sgd", "momentum", "rmsprop", "adadelta", "adam", "adamax")),
}
# Where along those ranges good networks were most often found, from 0 to 1.
PROMISING = {"units": (0.42, 0.82), "filters": (0.0, 0.5), LR_MULTIPLE: (0.68, 1.0)}

_SMALL_TABLE = 2000  # tuning rows. Up to here, one validation split is too noisy
# The strong space gains more from folds than from trials. A larger table can afford fewer of both.
_LARGE_TABLE, _FOLDED_TABLE = 12_000, 100_000
_WIDE_TABLE = 600


class Defaults(NamedTuple):
    """Of the settings that depend on the space and on the table's size."""

    epochs: int
    batch_size: int
    folds: int
    trials: int = 100
    finalists: int = 5
    patience: int = 50
    pruner: str = "asha"
    portfolio: str = ""  # the file of its first trials


def defaults(preset: str | None, rows: int, width: int = 0) -> Defaults:
    """`width` is that of the first layer's input, embeddings included."""
    if preset == STRONG:
        return _strong_defaults(rows, width)
    growth = max(1, rows / _SMALL_TABLE) ** 0.5  # a larger table takes larger batches, fewer passes
    epochs, batch_size = max(8, round(200 / growth)), min(480, 8 * round(5 * growth))
    return Defaults(epochs, batch_size, folds=5 if rows <= _SMALL_TABLE else 1)


def _strong_defaults(rows: int, width: int) -> Defaults:
    """The rows that a network is shown grow with the root of the table's."""
    is_large = rows > _LARGE_TABLE
    batch_size = 64 if rows <= _SMALL_TABLE else 128 if not is_large else 240 if rows < 3e5 else 480
    shown = 2000 * min(batch_size, 128) * max(1, rows / 3000) ** 0.5
    epochs = max(8, round(shown / (0.8 * rows)))
    folds, trials = (8, 10) if not is_large else (5, 2) if rows <= _FOLDED_TABLE else (1, 6)
    if width > _WIDE_TABLE:
        most = 5 if width <= 4 * _WIDE_TABLE else 3
        folds, trials = min(folds, most), min(trials, most)
    portfolio = "portfolio-large.csv" if is_large else "portfolio.csv"
    return Defaults(epochs, batch_size, folds, trials, 20, max(4, epochs // 5), "none", portfolio)


def dimensions(preset: str, usual: Defaults) -> dict[str, Dimension]:
    return CORE | {"core": {}, "wide": _wide(usual), STRONG: _strong(usual)}[preset]


def _around(value: int, low: float, high: float) -> Range:
    return Range(max(1, int(value * low)), int(value * high), log=True, integer=True)


def _wide(usual: Defaults) -> dict[str, Dimension]:
    return {
        "activation": Choice(("relu", "sigmoid", "tanh")),
        "init": Choice(INITS),
        "dropout": Range(0.0, 0.4),
        "l1": Range(1e-8, 1e-3, log=True),
        "l2": Range(1e-7, 1e-2, log=True),
        "lr_decay": Range(0.0, 0.05),
        "batch_size": _around(usual.batch_size, 0.5, 2),
        "epochs": _around(usual.epochs, 0.5, 2),
    }


def _strong(usual: Defaults) -> dict[str, Dimension]:
    fixed: Params = {"optimizer": "adam", "init": QUIET_INIT, "beta2": 0.98, "warmup": 0.02}
    return {
        **{name: Choice((value,)) for name, value in fixed.items()},
        # One less than a whole number of vectors, since the bias takes a place.
        "units": Choice((31, 47, 63, 95, 127)),
        LR_MULTIPLE: Range(3.0, 30.0, log=True),
        "dropout": Choice((0.0, 0.05, 0.1, 0.2, 0.3, 0.4)),
        "batch_size": Choice((usual.batch_size // 2, usual.batch_size, usual.batch_size * 2)),
        "epochs": _around(usual.epochs, 0.3, 4),
        "weight_decay": Range(0.003, 2.0, log=True),
        "cooldown": Range(0.1, 0.9),
        "averaging": Range(0.03, 0.4),
        "sines": Choice((0, 4, 8, 16)),
        "frequency": Range(0.1, 4.0, log=True),
        "sine_gain": Range(0.1, 1.0, log=True),
        "sine_lr": Range(0.2, 4.0, log=True),
        "scale_lr": Range(1.0, 12.0, log=True),
        "sparsity": Range(0.01, 0.8, log=True),
        "level_lr": Range(0.01, 0.5, log=True),
        "level_dropout": Range(0.5, 30.0, log=True),
        "linear_path": Choice((0, 1)),
    }
