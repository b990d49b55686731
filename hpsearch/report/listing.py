"""The table of a database's studies."""

from datetime import datetime
from typing import Any

from hpsearch.core.errors import listing
from hpsearch.report.text import aligned, figure, printable

_HEADER = ["study", "state", "trials", "target", "date", "test score", "best value"]


class Listing(list[dict[str, Any]]):
    """A line for each study, as `list --json` has it. Printed, it is a table."""

    def __repr__(self) -> str:
        return "\n".join([*aligned(self._rows(), left=6), *map(printable, self._failures())])

    def _repr_html_(self) -> str:
        from hpsearch.report.markup import paragraphs, table

        return table(self._rows()) + paragraphs(*self._failures())

    def _rows(self) -> list[list[Any]]:
        return [_HEADER, *map(_row, self)]

    def _failures(self) -> list[str]:
        return [f"{line['study']} failed: {line['error']}" for line in self if line["error"]]


def _row(line: dict[str, Any]) -> list[Any]:
    date, test = line["date"], line["test_score"]
    return [
        line["study"],
        line["state"],
        f"{line['finished']}/{line['budget']}",
        line["target"] and listing(line["target"], most=3),
        date and f"{datetime.fromisoformat(date).astimezone():%Y-%m-%d %H:%M}",
        test and f"{test['measure']} {figure(test['value'])}",
        f"RMSE {figure(line['val_loss'] ** 0.5)}"
        if line["loss"] == "mse" and line["val_loss"]
        else line["value"],
    ]
