"""Test scores over seeds: the book's studies, default runs, and conv1d beside the MLP.

python -m scripts.bench.quality book defaults ecg
"""

import logging
import sys
from pathlib import Path

import numpy as np

import hpsearch
from scripts.bench.common import scratch, show, source_of

STUDIES = Path(__file__).parents[2] / "studies"
BOOK = {
    "boston-linear": {"mse": "about 25"},
    "boston-1-hidden": {"mse": "14 to 15"},
    "boston-2-hidden": {"mse": "10.8 to 13.4"},
    "boston-no-activation": {"mse": "about 25"},
    "boston-grid": {"mse": ""},
    "phishing-2-hidden": {"auc": "0.981", "precision": "0.968", "recall": "0.929"},
    "iris-1-hidden": {"accuracy": "nearly 1"},
}
HEADER = ["", "metric", "median", "10th percentile", "90th", ""]


def scores(label, name, seeds, remarks, **options):
    source, needed = source_of(name)
    with scratch() as folder:
        options |= needed | {"storage": folder / "a.db"}
        tests = [hpsearch.run(source, seed=2000 + n, **options).test for n in range(seeds)]
    for metric, remark in remarks.items():
        yield [
            label,
            metric,
            *np.quantile([test["metrics"][metric] for test in tests], [0.5, 0.1, 0.9]),
            remark,
        ]


def book():
    rows = [
        row
        for name, published in BOOK.items()
        for row in scores(name, STUDIES / f"{name}.toml", 15, published)
    ]
    show([*HEADER[:-1], "the book"], *rows)


def defaults():
    show(
        HEADER,
        *scores("boston", "boston", 21, {"mse": ""}),
        *scores("phishing", "phishing", 21, {"auc": ""}),
    )


def ecg():
    rows = (
        row
        for network in ("mlp", "conv1d")
        for row in scores(
            network, "ECG200_TRAIN.txt", 5, {"accuracy": ""}, network=network, space="core"
        )
    )
    show(HEADER, *rows)


if __name__ == "__main__":
    logging.disable()
    for part in sys.argv[1:] or ["book", "defaults", "ecg"]:
        {"book": book, "defaults": defaults, "ecg": ecg}[part]()
