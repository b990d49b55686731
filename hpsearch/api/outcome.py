"""A study as Python sees it."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hpsearch.api import outputs
from hpsearch.api.stored import Storage, model_of, open_database, summary_of
from hpsearch.core.errors import missing_extra
from hpsearch.core.trial import Record
from hpsearch.engine.custom import resolve
from hpsearch.engine.network import Build
from hpsearch.model import file
from hpsearch.model.model import Model

if TYPE_CHECKING:
    import optuna
    import pandas
    import plotly.graph_objects

    from hpsearch.report.summary import Summary


@dataclass(frozen=True, eq=False)
class Outcome:
    """What `run`, `tune` and `open` return. Printed, it is the report."""

    summary: "Summary"
    _storage: Storage
    _build: Build | None
    _tables: Mapping[str, Any] | None = None  # its source and test, where no file holds them

    def __repr__(self) -> str:
        from hpsearch.report import terminal

        return terminal.report(self.summary, top=5)

    def _repr_html_(self) -> str:
        from hpsearch.report import notebook

        return notebook.report(self.summary, top=5)

    @property
    def name(self) -> str:
        """The study's, as `hpsearch.open` and the command line take it."""
        return self.summary.study.name

    @property
    def best(self) -> list[Record]:
        """The complete trials, best first. With several objectives, the Pareto front."""
        return self.summary.best

    @property
    def trials(self) -> list[Record]:
        """Every trial, by number."""
        return self.summary.trials

    @property
    def test(self) -> dict[str, Any] | None:
        """The model's loss, interval and metrics on the test rows."""
        return self.to_json().get("test")

    @property
    def baselines(self) -> dict[str, float] | None:
        """Each baseline's loss on the test rows."""
        return self.to_json().get("baselines")

    @cached_property
    def model(self) -> Model:
        """The final model, which predicts from raw rows."""
        return file.with_network(model_of(self.summary), self._build)

    @cached_property
    def study(self) -> "optuna.Study":
        """For Optuna's plots and tables. It refuses new trials."""
        from hpsearch.store.optuna_studies import load_study
        from hpsearch.store.studies import link

        with open_database(self._storage) as database:  # another may have taken its name
            now = database.read(lambda connection: link(connection, self.summary.study))
        return load_study(database.location, now.study_name)

    @cached_property
    def plots(self) -> dict[str, "plotly.graph_objects.Figure"]:
        """The report's charts as Plotly figures, by title."""
        from hpsearch.report import notebook

        return notebook.figures(self.summary)

    def to_json(self, top: int = 5) -> dict[str, Any]:
        """What `--json` prints, with the `top` best trials."""
        return self.summary.to_json(top)

    def to_frame(self) -> "pandas.DataFrame":
        """A row for each trial, and a column for each of its facts and hyperparameters."""
        from hpsearch.report.terminal import trial_columns

        try:
            import pandas
        except ImportError:
            raise missing_extra("to_frame()", "pandas") from None
        return pandas.DataFrame(trial_columns(self.summary))

    def export(
        self, path: str | os.PathLike[str], *, raw: bool = False, trial: int | None = None
    ) -> None:
        """Write the model as .safetensors, .pt2 or .onnx, or the study file as .toml.

        Args:
            path: The file, whose extension gives the format.
            raw: Whether an ONNX graph takes the table's own columns, and so needs no hpsearch.
            trial: The number of a trial to train as one network, on every tuning row.

        >>> result.export("model.onnx", raw=True)
        """
        outputs.export(
            self.summary,
            Path(path).expanduser(),
            self._storage,
            self._build,
            raw=raw,
            trial=trial,
            tables=self._tables,
        )

    def report(
        self, path: str | os.PathLike[str] = "report.html", *others: "Outcome | str"
    ) -> None:
        """Write one HTML page that opens offline, and compare any `others`: results or names.

        >>> result.report("page.html", "churn-random")
        """
        rest = (
            other.summary if isinstance(other, Outcome) else summary_of(other, self._storage)
            for other in others
        )
        outputs.report([self.summary, *rest], Path(path).expanduser(), self._storage)


def open(
    study: str | None = None,
    *,
    storage: Storage = None,
    threshold: float | str | None = None,
    network: str | Build | None = None,
) -> Outcome:
    """What `run` or `tune` gave for a stored study. Nothing is trained.

    Args:
        study: Its name. By default, the one last run.
        storage: The database that holds it.
        threshold: For two classes, another probability or rule to score and predict by.
        network: Your own network, if the study has one and you want its model.

    >>> hpsearch.open("churn-tpe").to_frame()
    """
    return Outcome(summary_of(study, storage, threshold), pinned(storage), resolve(network))


def pinned(storage: Storage) -> str:
    """The same database, even after a change of folder."""
    from hpsearch.store.location import Location

    return Location.of(storage).optuna_url
