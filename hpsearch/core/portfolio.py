"""The strong space's first trials. `python -m scripts.portfolio` learns them on other tables."""

import csv
from importlib.resources import files

from hpsearch.core.dimensions import Params
from hpsearch.core.presets import Defaults

RELATIVE = ("epochs", "batch_size")  # listed as multiples of those that suit the table's size


def portfolio(usual: Defaults) -> list[Params]:
    """In order: each is the one that adds most to an ensemble of those before it, for its cost."""
    lines = files(__package__).joinpath(usual.portfolio).read_text().splitlines()
    return [scaled({n: float(v) for n, v in row.items()}, usual) for row in csv.DictReader(lines)]


def scaled(entry: Params, usual: Defaults) -> Params:
    return entry | {name: float(entry[name]) * getattr(usual, name) for name in RELATIVE}
