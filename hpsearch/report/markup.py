"""Pieces of HTML for a notebook, which styles them itself. All text is escaped."""

from collections.abc import Sequence
from html import escape
from typing import Any

from hpsearch.report.text import figure


def element(tag: str, content: Any) -> str:
    # A notebook would set what lies between two dollar signs as mathematics.
    text = escape(figure(content)).replace("$", "<span>$</span>")
    return f"<{tag}>{text}</{tag}>"


def paragraphs(*texts: str | None) -> str:
    return "".join(element("p", text) for text in texts if text)


def table(rows: Sequence[Sequence[Any]]) -> str:
    """The first row is the header."""
    head, body = _row("th", rows[0]), "".join(_row("td", row) for row in rows[1:])
    whole = f"<table><thead>{head}</thead><tbody>{body}</tbody></table>"
    return f'<div style="overflow-x: auto">{whole}</div>'


def _row(tag: str, cells: Sequence[Any]) -> str:
    return f"<tr>{''.join(element(tag, cell) for cell in cells)}</tr>"
