"""Every command on small, long and wide tables, made up for the purpose.

python -m scripts.bench.width sizes features formats commands python
"""

import sys
import time

import numpy as np
import pandas as pd
import polars as pl

import hpsearch
from hpsearch.core.settings import Settings
from hpsearch.data.tables import load_table
from scripts.bench.common import HPSEARCH, scratch, show, timed


def made_up(rows, columns, classes=2):
    rng = np.random.default_rng(0)
    x = rng.standard_normal((rows, columns), np.float32)
    scores = np.tanh(x[:, :20] @ rng.standard_normal((20, 8))) @ rng.standard_normal((8, classes))
    labels = (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)
    return pl.DataFrame(x.round(4)).with_columns(y="class " + pl.Series(labels).cast(pl.String))


def sizes():
    rows = [["the default run", "read, s", "run, s", "MB", "predict all, s", "MB"]]
    shapes = [(100_000, 50, 2), (1_000_000, 50, 2), (400, 2000, 2), (5000, 2000, 2)]
    for shape in (*shapes, (20_000, 20, 26), (20_000, 20, 260)):
        with scratch() as folder:
            made_up(*shape).write_csv(folder / "a.csv")
            study = ["a.csv", "--target=y"]
            reading = timed([HPSEARCH, "submit", *study], folder)
            steps = (["run", *study], ["predict", "a-tpe", "a.csv", "-o", "out.csv"])
            runs = [timed([HPSEARCH, *step], folder) for step in steps]
        figures = [figure for run in runs for figure in (run.seconds, run.megabytes)]
        rows.append(["{:,} × {:,}, {} classes".format(*shape), reading.seconds, *figures])
    show(*rows)


def with_extras(rows):
    """Beside `made_up`'s columns: a count and three labels to predict, a weight, a shop, a day."""
    rng, frame = np.random.default_rng(1), made_up(rows, 20)
    x = frame[:, :4].to_numpy()
    return frame.with_columns(
        count=rng.poisson(np.exp(np.tanh(x[:, 0] * x[:, 1]) + x[:, 2] / 2)),
        weight=rng.gamma(2, size=rows).round(3),
        shop="shop " + pl.Series(rng.integers(rows // 10, size=rows)).cast(pl.String),
        day=np.datetime64("2020-01-01") + rng.integers(1500, size=rows),
        **{f"label{i}": (x[:, i] + rng.logistic(size=rows) > 1).astype(int) for i in range(3)},
    )


def features():
    """Each option beside a plain run, and then what is done with the models."""
    runs = {
        "plain": "--target=y",
        "auc": "--target=y --metric=auc",
        "cost": "--target=y --metric=cost --threshold=cost=1:5",
        "weight": "--target=y --weight=weight",
        "group": "--target=y --group=shop",
        "ordered": "--target=y --order-by=day",
        "labels": "--target=label0,label1,label2",
        "amount": "--target=count --loss=mse",
        "poisson": "--target=count --loss=poisson",
    }
    lines = [f"run a.csv --study={name} {options}" for name, options in runs.items()]
    lines += [
        "run a.csv --study=plain --target=y",  # finished already
        "threshold plain recall=0.9",
        "predict amount a.csv -o out.csv",
        "predict amount a.csv -o out.csv --interval=0.9 --keep=shop",
        "evaluate plain a.csv",
        "export plain -o m.onnx --raw",
        "export plain -o m.safetensors --trial=0",
        "report plain",
        "list",
    ]
    seconds = []
    for rows in (2000, 50_000):
        with scratch() as folder:
            with_extras(rows).write_csv(folder / "a.csv")
            seconds.append([timed([HPSEARCH, *line.split()], folder).seconds for line in lines])
    show(["seconds", "2,000 rows", "50,000"], *map(list, zip(lines, *seconds, strict=True)))


def formats(rows=20_000):
    frame, lines = made_up(rows, 20), []
    with scratch() as folder:
        frame.write_csv(folder / "plain.csv")
        frame.write_csv(folder / "quoted.csv", quote_style="always")
        frame.write_csv(folder / "decimal-comma.csv", separator=";", decimal_comma=True)
        frame.write_csv(folder / "spaces.txt", separator=" ")
        frame.write_parquet(folder / "a.parquet")
        pd.DataFrame(frame.to_dict(as_series=False)).to_excel(folder / "a.xlsx", index=False)
        head = "".join(
            f"@attribute {name} {'string' if name == 'y' else 'real'}\n" for name in frame.columns
        )
        body = frame.write_csv(include_header=False, quote_style="non_numeric")
        (folder / "a.arff").write_text(f"@relation a\n{head}@data\n{body}")
        for source in [*sorted(folder.iterdir()), pd.DataFrame(frame.to_dict(as_series=False))]:
            began = time.perf_counter()
            load_table(source, Settings(target=("y",)), as_signal=False)
            lines.append([getattr(source, "name", "DataFrame"), time.perf_counter() - began])
    show([f"reading {rows:,} × 20", "seconds"], *lines)


def commands():
    lines = ["run a.csv --target=y", "best", "trials", "list", "report", "predict a-tpe a.csv"]
    lines += [f"export -o m.{suffix}" for suffix in ("safetensors", "toml", "pt2", "onnx")]
    lines += ["predict m.safetensors a.csv"]
    with scratch() as folder:
        made_up(1000, 20).write_csv(folder / "a.csv")
        rows = [[line, timed([HPSEARCH, *line.split()], folder).seconds] for line in lines]
    show(["1,000 × 20", "seconds"], *rows)


def python():
    """The same work from Python, with the imports already paid for."""

    def lap(label, work, *arguments, **options):
        began, value = time.perf_counter(), work(*arguments, **options)
        laps.setdefault(label, []).append(time.perf_counter() - began)
        return value

    laps = {}
    hpsearch.TunedMLPClassifier(trials=2).fit(np.arange(20)[:, None], np.arange(20) % 2)
    many = pd.DataFrame(made_up(100_000, 20).to_dict(as_series=False))
    for rows in (1000, 100_000):
        frame = many[:rows]
        with scratch() as folder:
            lap("run", hpsearch.run, frame, target="y", study="a", storage=folder / "a.db")
            model = lap("load", hpsearch.load, "a", storage=folder / "a.db")
        lap("predict 100,000 rows", model.predict, many)
        lap("predict one row", model.predict, many[:1])
        lap("predict one dict", model.predict, many.iloc[0].to_dict())
        laps.setdefault("networks", []).append(len(model.members))
        classifier = hpsearch.TunedMLPClassifier()
        lap("TunedMLPClassifier.fit", classifier.fit, frame.drop(columns="y"), frame["y"])
    header = ["seconds", "trained on 1,000 × 20", "on 100,000 × 20"]
    show(header, *([label, *seconds] for label, seconds in laps.items()))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (sizes, features, formats, commands, python)}
    for name in sys.argv[1:] or parts:
        parts[name]()
