"""The report as one HTML page that needs nothing from the network."""

import re
from collections.abc import Sequence
from importlib.resources import files
from itertools import groupby

from jinja2 import Environment, PackageLoader, StrictUndefined

from hpsearch.report import comparison
from hpsearch.report.blocks import Block
from hpsearch.report.sections import sections
from hpsearch.report.summary import Summary
from hpsearch.report.text import Rows, figure


def render(summaries: Sequence[Summary]) -> str:
    """The comparison of several studies, if there are several, and then the first in full."""
    environment = Environment(
        loader=PackageLoader(__package__, "template"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"figure": figure, "runs": _runs, "prose": _prose}
    return environment.get_template("page.html").render(
        names=[summary.study.name for summary in summaries],
        comparison=comparison.sections(summaries) if len(summaries) > 1 else [],
        summary=summaries[0],
        sections=sections(summaries[0]),
        plotly=files("plotly").joinpath("package_data", "plotly.min.js").read_text("utf-8"),
    )


def _runs(blocks: Sequence[Block]) -> list[tuple[str, list[Block]]]:
    """Neighbours of one kind, with its name, so that charts can share a grid."""
    return [(kind.__name__, list(run)) for kind, run in groupby(blocks, type)]


def _prose(rows: Rows) -> list[bool]:
    """For each column, whether it holds phrases and not figures or names."""
    columns = list(zip(*rows, strict=True))
    return [any(re.search(r"[a-z]{3} \w+ ", str(cell)) for cell in cells[1:]) for cells in columns]
