"""Use the installed hpsearch as a newcomer does, in an empty folder, and check the numbers.

It needs no extras and no shell, so it also runs on Windows.
"""

import csv
import json
import os
import subprocess
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np


def hpsearch(command: str) -> str:
    arguments = [sys.executable, "-m", "hpsearch", *command.split()]
    return subprocess.run(arguments, check=True, stdout=subprocess.PIPE, text=True).stdout


def check(name: str, value: float, low: float, high: float) -> None:
    print(f"{name}: {value:.4g}", flush=True)
    if not low <= value <= high:
        sys.exit(f"{name} should be from {low} to {high}")


def write_sales(path: str, rows: int, seed: int) -> np.ndarray:
    """Give the prices without their noise, whose variance is 1. No straight line fits them."""
    rng = np.random.default_rng(seed)
    size, town = rng.uniform(-3, 3, rows).round(2), rng.choice(["Köln", "Oslo", "東京"], rows)
    day = np.datetime64("2024-01-01") + rng.integers(0, 365, rows)
    price = 50 + 3 * size**2 + 10 * (town == "Oslo")
    with Path(path).open("w", encoding="utf-8", newline="") as file:
        cells = zip(size, town, day, (price + rng.normal(size=rows)).round(2), strict=True)
        csv.writer(file).writerows([("size", "town", "day", "price"), *cells])
    return price


def main_job() -> None:
    boston = json.loads(hpsearch("run boston --sampler tpe --json"))
    check("Boston, test MSE", boston["test"]["loss"], 8, 16)
    check("Boston, the linear model's", boston["baselines"]["linear"], 21, 25)

    write_sales("sales.csv", 600, seed=0)
    sales = json.loads(hpsearch("run sales.csv --target price --trials 12 --json"))
    check("A table, test MSE", sales["test"]["loss"], 0.6, 2)

    prices = write_sales("new.csv", 200, seed=1)
    hpsearch("export sales-tpe -o sales.safetensors")
    for model in ("sales-tpe", "sales.safetensors"):
        rows = csv.DictReader(hpsearch(f"predict {model} new.csv").splitlines())
        errors = np.array([float(row["prediction"]) for row in rows]) - prices
        check(f"New rows by {model}, MSE without the noise", np.mean(errors**2), 0, 1)

    hpsearch("report sales-tpe -o report.html")
    check("Mentions of Oslo in the report", Path("report.html").read_bytes().count(b"Oslo"), 1, 1e4)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        os.environ.pop("HPSEARCH_STORAGE", None)
        os.environ["HPSEARCH_CACHE"] = folder  # so that the engine is compiled too
        main_job()
