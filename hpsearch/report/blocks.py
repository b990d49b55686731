"""What a page is made of, as plain data. Only `page.html` knows how each block looks."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from hpsearch.report.text import Rows

Json = dict[str, Any]


class Text(NamedTuple):
    text: str
    style: str = "plain"  # or verdict, quiet or warning


class Code(NamedTuple):
    title: str
    text: str


class Table(NamedTuple):
    title: str
    caption: str
    rows: Rows  # the first is the header


class Chart(NamedTuple):
    title: str
    caption: str
    figure: Json  # Plotly's
    # By label: traces of which the reader picks one set, to be drawn after the figure's own.
    choices: Mapping[str, Sequence[Json]] | None = None


class ThresholdControl(NamedTuple):
    data: Json  # as `page.js` reads it


Block = Text | Code | Table | Chart | ThresholdControl


class Section(NamedTuple):
    question: str
    blocks: Sequence[Block]
