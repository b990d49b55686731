"""Every setting of a run, declared once.

The command-line option, the study-file key, the Python argument and the help all come from here.
After a change, run scripts/make_keywords.py.
"""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import Field, dataclass, field, fields
from os import PathLike
from typing import Any, Literal

from hpsearch.core import values
from hpsearch.core.config import HYPERPARAMETERS, NETWORKS
from hpsearch.core.dimensions import Dimension, parse_dimension
from hpsearch.core.errors import InputError, unknown, within
from hpsearch.core.losses import parse_loss
from hpsearch.core.metrics import METRICS

TASKS = ("boston", "phishing", "iris")
SAMPLERS = ("grid", "random", "tpe", "gp", "auto")
KINDS = ("regression", "binary", "multiclass", "multilabel", "multitarget")
COLUMN_KINDS = ("number", "category", "date", "id")
DEFAULT_WINDOW = 8
ENGINES = ("auto", "compiled", "torch", "packed")

# Who a setting belongs to. Machine settings are never stored or exported with a study.
STUDY, NETWORKS_ONLY, CUSTOM = "study", "networks", "custom"
TABLE, READING, MACHINE = "table", "reading", "machine"

# The scopes and single settings that each command takes.
_TAKEN = {
    "run": (STUDY, NETWORKS_ONLY, TABLE, READING, MACHINE),
    "tune": (STUDY, CUSTOM, "space", "jobs", "cluster", "storage"),
    "submit": (STUDY, NETWORKS_ONLY, CUSTOM, TABLE, READING, "storage", "jobs"),
    "worker": (MACHINE, "network"),
    "evaluate": ("threshold", "network", READING, "storage"),
}
# What Python may give, where that is not the setting's own type, is declared as `takes`.
_PATH, _NAMES = str | PathLike[str], str | int | Sequence[str | int]
_DIMENSIONS = Mapping[str, Any]


def _setting(
    default: Any, parse: values.Parser, metavar: str, help: str, scope: str = STUDY, **more: Any
) -> Any:
    metadata = {"parse": parse, "metavar": metavar, "help": help, "scope": scope, **more}
    return field(default=default, metadata=metadata)


def _choice(
    default: Any, what: str, names: tuple[str, ...], help: str, scope: str = STUDY, **more: Any
) -> Any:
    more = {"takes": Literal[names]} | more
    return _setting(default, values.one_of(what, names), "|".join(names), help, scope, **more)


def _dimensions(given: Any, is_custom: bool = False) -> tuple[tuple[str, Dimension], ...]:
    """From a table of dimensions, or `NAME=VALUES` texts. The user's code has its own names."""
    if not isinstance(given, Mapping):
        for item in values.texts(given):
            if "=" not in item:
                raise InputError(f"{item!r} is not NAME=VALUES; try units=10,20 or lr=1e-4..1e-1")
        given = dict(item.split("=", 1) for item in values.texts(given))
    dimensions = {}
    for name, written in given.items():
        with within(name):
            key = str(name).strip() if is_custom else _key(name)
            dimensions[key] = parse_dimension(
                written, None if is_custom else HYPERPARAMETERS.get(key)
            )
    return tuple(dimensions.items())


def _column_kinds(given: Any) -> tuple[tuple[str, str], ...]:
    """From a table of kinds, or `NAME=KIND` texts."""
    if not isinstance(given, Mapping):
        for item in values.texts(given):
            if "=" not in item:
                raise InputError(f"{item!r} is not NAME=KIND; try zip=category")
        given = dict(item.rsplit("=", 1) for item in values.texts(given))
    kind = values.one_of("kind of column", COLUMN_KINDS)
    return tuple((values.text(name), kind(word)) for name, word in given.items())


def _directions(given: Any) -> str:
    words = ",".join(values.texts(given)).split(",")
    return ",".join(map(values.one_of("direction", ("minimize", "maximize")), words))


def _study_name(value: Any) -> str:
    name = values.text(value)
    if len(name) > 500 or not name.isprintable():
        raise InputError(f"{name[:40]!r} is not a name of at most 500 printable characters")
    return name


def _network(value: Any) -> Any:
    if callable(value) or re.fullmatch(r"[\w.]+:[\w.]+", str(value)):
        return value
    raise InputError(f"{value!r} is not mlp, conv1d or package.module:function")


def _key(name: Any) -> str:
    return str(name).strip().replace("-", "_")


# fmt: off
@dataclass(frozen=True)
class Settings:
    """What the user asked for, checked. None means that the data or the machine decides."""

    sampler: str = _choice("tpe", "sampler", SAMPLERS,
        "How to pick the configurations to try. auto is only for tune, and is its default.")
    trials: int | None = _setting(None, values.whole(1, 10**7), "N",
        "How many configurations to try, counting earlier runs of the study.  "
        "[default: up to 10 in the strong space, the whole of a grid, and otherwise 100]")
    time: float | None = _setting(None, values.duration, "90s",
        "Start no trial after this long, then finish and report.", takes=float | str)
    param: tuple[tuple[str, Dimension], ...] = _setting((), _dimensions, "NAME=VALUES",
        "Set the values of a hyperparameter, as in units=10,20,50 or lr=1e-4..1e-1 or depth=2.",
        multiple=True, takes=_DIMENSIONS | str | Sequence[str])
    space: str | None = _choice(None, "space", ("strong", "core", "wide"),
        "What to search. strong tunes a network made for tables. core tunes a plain network's "
        "units, lr, depth and optimizer, and wide adds its other hyperparameters.  "
        "[default: strong, or core for the three tasks and for a grid]",
        NETWORKS_ONLY, takes=_DIMENSIONS | str,
        in_python="Or a dict of dimensions, such as {'lr': '1e-4..1e-1', 'depth': [1, 2]}, which "
        "is all that your own objective takes.")
    folds: int | None = _setting(None, values.whole(1, 100), "K",
        "How many folds to cross-validate on; 1 means a single 80/20 split.  "
        "[default: depends on the space and the table]",
        NETWORKS_ONLY)
    pruner: str | None = _choice(None, "pruner", ("asha", "none"),
        "asha stops weak trials early.  [default: asha, or none in a grid or the strong space]")
    patience: int | None = _setting(None, values.whole(0), "N",
        "Stop a trial after N epochs without improvement; 0 turns this off.  "
        "[default: depends on the space]",
        NETWORKS_ONLY)
    finalists: int | None = _setting(None, values.whole(0, 100), "K",
        "Make the model from the best K trials; 0 skips the model and the test.  "
        "[default: 20 in the strong space, and otherwise 5]",
        NETWORKS_ONLY)
    threshold: str | None = _setting(None, values.threshold_rule, "RULE",
        "When to predict the positive of two classes. Give a probability, or f1, recall=0.9, "
        "precision=0.9, or the costs of a false alarm and a miss as in cost=1:5.  "
        "[default: the stored threshold, or 0.5]", NETWORKS_ONLY, takes=float | str)
    metric: str | None = _setting(None, values.one_of("metric", METRICS), "NAME",
        "What ranks the trials, weights the ensemble and decides the verdict: "
        f"{', '.join(METRICS)}.  [default: the loss]", NETWORKS_ONLY,
        takes=Literal[tuple(METRICS)])
    loss: str | None = _setting(None, parse_loss, "NAME",
        "What a numeric target is trained on: mse, mae, msle, poisson, tweedie=1.5 or "
        "quantile=0.9.  [default: mse, or the one that suits --metric]", NETWORKS_ONLY)
    unscaled_target: bool = _setting(False, values.flag, "",
        "Do not standardise a numeric target for training.", NETWORKS_ONLY)
    seed: int = _setting(0, values.whole(0), "N",
        "The random seed of the splits, the sampler and the networks.")
    window: int | None = _setting(None, values.whole(1, 4096), "N",
        "How many trials may run before earlier results are known. A wider window keeps more "
        "cores busy, and makes a different study.  [default: 8]")
    study: str | None = _setting(None, _study_name, "NAME",
        "The study's name.  [default: derived, such as boston-tpe]")
    from_: str | None = _setting(None, values.text, "STUDY",
        "Try that study's best configurations first.")
    network: str | Callable[..., Any] | None = _setting(None, _network, "MODULE:FUNCTION",
        "Your own network: build(params, inputs, outputs) returns an nn.Module.", NETWORKS_ONLY)

    direction: str = _setting("minimize", _directions, "minimize|maximize[,...]",
        "Whether lower or higher values are better. Give one for each objective.",
        CUSTOM, takes=str | Sequence[str])
    timeout: float | None = _setting(None, values.duration, "10m",
        "Fail a trial that runs for longer.", CUSTOM, takes=float | str)
    directory: str | None = _setting(None, values.text, "FOLDER",
        "Where the code runs.  [default: here, or beside the study file]", CUSTOM, takes=_PATH)

    target: tuple[str, ...] = _setting((), values.texts, "COL[,COL]",
        "The columns to predict: names, or 1-based positions.", TABLE, multiple=True, takes=_NAMES)
    test: Any = _setting(None, lambda table: table, "FILE",
        "A table of test rows, to use in place of --holdout.", TABLE)
    holdout: float = _setting(0.2, values.share, "SHARE",
        "The share of rows held back for the test, without --test.", TABLE)
    drop: tuple[str, ...] = _setting((), values.texts, "COLS",
        "Columns to leave out.", TABLE, multiple=True, takes=_NAMES)
    column: tuple[tuple[str, str], ...] = _setting((), _column_kinds, "NAME=KIND",
        "Say what a column is: number, category, date or id.", TABLE, multiple=True,
        takes=Mapping[str, str] | str | Sequence[str])
    all_columns: bool = _setting(False, values.flag, "",
        "Use every column as an input, even those that look like ids.", TABLE)
    kind: str | None = _choice(None, "kind", KINDS,
        "What sort of target it is.  [default: inferred]", TABLE)
    positive: str | None = _setting(None, values.text, "CLASS",
        "Of two classes, the one to detect.  [default: yes, true, 1 or the rarer]", TABLE,
        takes=str | float)
    weight: str | None = _setting(None, values.text, "COL",
        "How much each row counts, in training, validation and the test.", TABLE)
    group: str | None = _setting(None, values.text, "COL",
        "Keep rows that share this column on one side of every split.", TABLE)
    order_by: str | None = _setting(None, values.text, "COL",
        "Validate and test on the rows that come later by this column.", TABLE)

    missing: tuple[str, ...] = _setting((), values.texts, "VALUE",
        "A value that means a cell is missing, such as -200.", READING, multiple=True,
        takes=str | float | Sequence[str | float])
    encoding: str = _setting("utf-8", values.text, "NAME", "A text file's encoding.", READING)
    separator: str | None = _setting(None, str, "CHAR",
        "A text file's separator, or tab or space.  [default: inferred]", READING)
    header: str | None = _choice(None, "answer", ("yes", "no"),
        "Whether the table has a row of names.  [default: inferred]", READING)
    decimal: str | None = _choice(None, "decimal mark", ("point", "comma"),
        "The decimal mark, which decides what 1,234 means.  [default: inferred]", READING)
    dates: str | None = _choice(None, "date order", ("day-first", "month-first", "year-first"),
        "The order of dates such as 01/02/2024.  [default: inferred]", READING)
    sheet: str | None = _setting(None, values.text, "NAME",
        "A workbook's sheet.  [default: the only one with data]", READING)

    jobs: int | None = _setting(None, values.whole(1, 4096), "N",
        "How many trials to run at once.  [default: one for each core, or 1 for your own code]",
        MACHINE)
    engine: str = _choice("auto", "engine", ENGINES, "What trains the networks.", MACHINE)
    device: str = _choice("cpu", "device", ("cpu", "cuda"), "Where the networks train.", MACHINE)
    cluster: str | None = _setting(None, values.text, "ADDRESS",
        "Train on the Dask cluster with this scheduler.", MACHINE)
    storage: str | None = _setting(None, values.text, "PATH|URL",
        "The database.  [default: $HPSEARCH_STORAGE, or hpsearch.db]", MACHINE, takes=_PATH)

    is_custom: bool = False  # whether they are for the user's own objective
    given: frozenset[str] = frozenset()  # the keys that the user set, even if to their defaults

    @property
    def numeric_loss(self) -> str | None:
        """The one that was given, or else the one that suits the metric."""
        return self.loss or (METRICS[self.metric].loss if self.metric else None)

    @property
    def asks_for_amounts(self) -> bool:
        """Whether the loss or the metric shows that the target holds amounts, and not classes."""
        return bool(self.loss or (self.metric and "regression" in METRICS[self.metric].kinds))
# fmt: on


# By public name: Python alone needs the underscore of `from_`.
SETTINGS = {each.name.rstrip("_"): each for each in fields(Settings) if each.metadata}


def settings_of(*wanted: str) -> list[str]:
    """The keys of the settings that have these names or scopes, or that these commands take."""
    names = {name for each in wanted for name in _TAKEN.get(each, [each])}
    return [key for key, each in SETTINGS.items() if names & {key, each.metadata["scope"]}]


def described(setting: Field[Any]) -> str:
    """Its help, with its default."""
    is_unset = setting.default is None or setting.default is False or setting.default == ()
    return setting.metadata["help"] + ("" if is_unset else f"  [default: {setting.default}]")


def parse_settings(options: Mapping[str, Any], base: Settings | None = None) -> Settings:
    """Check `options` and lay them over `base`. Dimensions are replaced one by one."""
    checked = dict(vars(base or Settings()))
    for key, value in _spelled_out(options, checked["is_custom"]):
        if key not in SETTINGS:
            raise unknown("setting", key, SETTINGS)
        setting = SETTINGS[key]
        checked["given"] |= {key}
        if key == "param":
            checked[key] = tuple(
                (dict(checked[key]) | dict(_dimensions(value, checked["is_custom"]))).items()
            )
        else:
            with within(key.replace("_", "-")):
                checked[setting.name] = setting.metadata["parse"](value)
    return Settings(**checked)


def written(settings: Settings, *scopes: str, given: bool = False) -> dict[str, Any]:
    """The settings in `scopes` that differ from their defaults, as `parse_settings` takes them.

    With `given`, also those that the user set to their defaults.
    """
    options: dict[str, Any] = {}
    for key, setting in SETTINGS.items():
        value = getattr(settings, setting.name)
        is_usual = value is setting.default or (key != "test" and value == setting.default)
        if setting.metadata["scope"] not in scopes:
            continue
        if is_usual and not (given and key in settings.given):
            continue
        if key == "param":
            options[key] = {name: dimension.written() for name, dimension in value}
        elif key == "column":
            options[key] = dict(value)
        else:
            options[key] = list(value) if isinstance(value, tuple) else value
    return options


def _spelled_out(options: Mapping[str, Any], is_custom: bool) -> Iterable[tuple[str, Any]]:
    """A table under `space`, and a built-in `network`, are other spellings of `param`."""
    for name, value in options.items():
        key = _key(name).rstrip("_")
        if value is None and key in SETTINGS:
            continue
        if key == "space" and isinstance(value, Mapping):
            dimensions = dict(value)
            if "base" in dimensions and not is_custom:
                yield "space", dimensions.pop("base")
            yield "param", dimensions
        elif key == "network" and value in NETWORKS:
            yield "param", {"network": value}
        else:
            yield key, value
