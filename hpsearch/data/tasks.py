"""The three built-in tasks, from chapter 3 of "Deep Learning with JavaScript"."""

import logging
import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hpsearch.core.errors import InputError
from hpsearch.core.files import replacing
from hpsearch.core.machine import cache_folder
from hpsearch.core.presets import STRONG
from hpsearch.core.problem import Array
from hpsearch.core.settings import READING, TABLE, Settings, written
from hpsearch.data import inventory
from hpsearch.data.column import NUMBER, Column
from hpsearch.data.dataset import Dataset, Test
from hpsearch.data.encoding import Encoding
from hpsearch.data.features import Feature, Number, learn_signal
from hpsearch.data.robust import learn_robust
from hpsearch.data.splits import Rows
from hpsearch.data.target import Target

_OPENML_PHISHING = 4534
_PHISHING_LAYOUT = (
    "a header and 11,055 rows: 30 features, RESULT (1 for phishing, else 0), split (train or test)"
)

log = logging.getLogger(__name__)


class Task(NamedTuple):
    names: list[str]  # the target's is last
    table: Array  # the target is a number, or an index into `classes`
    is_test: Array
    classes: tuple[str, ...]
    epochs: int
    batch_size: int


def load_task(name: str, settings: Settings, as_signal: bool) -> Dataset:
    for key in written(settings, TABLE, READING):
        raise InputError(f"--{key.replace('_', '-')} is for your own table, not for {name}")
    task = _TASKS[name]()
    tuning, test = (
        [
            Column(n, NUMBER, values)
            for n, values in zip(task.names, task.table[rows].T, strict=True)
        ]
        for rows in (~task.is_test, task.is_test)
    )
    kind = {0: "regression", 2: "binary"}.get(len(task.classes), "multiclass")
    coded = Target.learn(kind, tuning[-1:], None, settings.unscaled_target, settings.numeric_loss)
    target = Target(kind, coded.names, (task.classes,), loss=coded.loss) if task.classes else coded
    labels, schedule = tuning[-1].values, {"epochs": task.epochs, "batch_size": task.batch_size}
    features: Sequence[Feature] = [Number.learn(column, False) for column in tuning[:-1]]
    if as_signal:
        features = learn_signal(tuning[:-1])
    elif settings.space == STRONG:
        y = coded.scaled(coded.truth(tuning[-1:]))
        features, schedule = [learn_robust(c, y, target.is_numeric) for c in tuning[:-1]], {}
    encoding = Encoding(tuple(features), target, tuple(task.names))
    dataset = Dataset.assemble(
        encoding,
        (
            tuning[:-1],
            coded.truth(tuning[-1:]),
            Rows(np.arange(len(labels)), labels),
        ),
        Test(test[:-1], coded.truth(test[-1:]), np.arange(task.is_test.sum())),
        settings,
        schedule=schedule,
    )
    return replace(dataset, inventory=inventory.of_task(encoding, tuning))


def _boston() -> Task:
    header, *lines = Path(__file__).with_name("boston.csv").read_text().splitlines()
    table = np.loadtxt(lines, delimiter=",")
    return Task(header.split(",")[:-1], table[:, :-1], table[:, -1] == 1, (), 200, 40)


def _iris() -> Task:
    # Reading scikit-learn's file takes a millisecond, and importing its loader a second.
    package = find_spec("sklearn")
    assert package and package.origin
    path = Path(package.origin).parent / "datasets" / "data" / "iris.csv"
    table = np.loadtxt(path, delimiter=",", skiprows=1)
    names = [f"{part} {size} (cm)" for part in ("sepal", "petal") for size in ("length", "width")]
    is_test = np.isin(np.arange(150) % 50, range(3, 50, 6))  # 8 of each class's 50, evenly spaced
    return Task([*names, "species"], table, is_test, ("setosa", "versicolor", "virginica"), 40, 32)


def _phishing() -> Task:
    supplied = Path(os.environ.get("HPSEARCH_DATA") or cache_folder()) / "phishing.csv"
    path = supplied if supplied.exists() else cache_folder() / "phishing.csv"
    if not path.exists():
        _download_phishing(path)
    try:
        header, *lines = filter(str.strip, path.read_text("utf-8-sig").splitlines())
        table = np.loadtxt(lines, delimiter=",", usecols=range(31), ndmin=2)
    except (OSError, ValueError) as error:
        raise InputError(
            f"{path} cannot be read ({error}); it should hold {_PHISHING_LAYOUT}"
        ) from None
    is_test = np.array([line.rstrip().endswith("test") for line in lines])
    _check_phishing(table, is_test, path)
    return Task(header.split(",")[:31], table, is_test, ("legitimate", "phishing"), 400, 350)


def _check_phishing(table: Array, is_test: Array, source: object) -> None:
    counts = [(len(part), part[:, -1].sum()) for part in (table[~is_test], table[is_test])]
    if counts != [(5528, 2494), (5527, 2404)] or not np.isin(table, (-1, 0, 1)).all():
        raise InputError(f"{source} is not the phishing data; it should hold {_PHISHING_LAYOUT}")


def _download_phishing(path: Path) -> None:
    from sklearn.datasets import fetch_openml

    log.info("Downloading the phishing data from OpenML; this happens once.")
    try:
        fetched = fetch_openml(
            data_id=_OPENML_PHISHING, as_frame=False, parser="liac-arff", cache=False, n_retries=1
        )
    except Exception as error:  # cut short, it fails in HTTP, gzip, JSON or ARFF, each in its way
        raise InputError(
            f"cannot download the phishing data, OpenML data set {_OPENML_PHISHING} ({error}).\n"
            f"Set HPSEARCH_DATA to a folder with phishing.csv: {_PHISHING_LAYOUT}, "
            "where rows 1, 3, 5 and so on of the UCI file are train"
        ) from None
    # This parser gives each feature as an index into its categories.
    levels = [np.array(fetched.categories[name], int) for name in fetched.feature_names]
    columns = [
        values[codes] for values, codes in zip(levels, fetched.data.T.astype(int), strict=True)
    ]
    table = np.stack([*columns, fetched.target.astype(int) == -1], axis=1)
    is_test = np.arange(len(table)) % 2 == 1
    _check_phishing(table, is_test, f"OpenML data set {_OPENML_PHISHING}")
    header = ",".join([*map(str.upper, fetched.feature_names), "RESULT", "split"])
    cells = np.column_stack([table, np.where(is_test, "test", "train")])
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as scratch:
        np.savetxt(scratch, cells, "%s", ",", header=header, comments="")


_TASKS: dict[str, Callable[[], Task]] = {"boston": _boston, "iris": _iris, "phishing": _phishing}
