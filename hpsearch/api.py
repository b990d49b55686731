"""The one way in, for Python, the command line and the estimators."""

import logging
import os
from collections import deque
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hpsearch.core import values
from hpsearch.core.errors import InputError, SearchError, unknown, within
from hpsearch.core.files import file_digest, replacing
from hpsearch.core.request import IN_MEMORY, Request, parse_request, study_file, with_paths
from hpsearch.core.trial import Record
from hpsearch.engine.custom import resolve
from hpsearch.engine.network import Build
from hpsearch.model import file
from hpsearch.model.model import Model

if TYPE_CHECKING:
    import optuna

    from hpsearch.report.summary import Summary
    from hpsearch.search.experiment import Drafter
    from hpsearch.study.execution import Events
    from hpsearch.study.plan import Plan

Storage = str | os.PathLike[str] | None
Drafting = Callable[[Request], "Drafter"]

_EXPORTS = (".safetensors", ".pt2", ".onnx", ".toml")

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Outcome:
    """What `run` and `tune` return. Printed, it is the report."""

    summary: "Summary"
    _storage: Storage
    _build: Build | None

    def __repr__(self) -> str:
        from hpsearch.report import terminal

        return terminal.report(self.summary, top=5)

    @property
    def best(self) -> list[Record]:
        """The complete trials, best first. With several objectives, the Pareto front."""
        return self.summary.best

    @property
    def trials(self) -> list[Record]:
        return self.summary.trials

    @property
    def test(self) -> dict[str, Any] | None:
        return self.to_json().get("test")

    @property
    def baselines(self) -> dict[str, float] | None:
        return self.to_json().get("baselines")

    def to_json(self, top: int = 5) -> dict[str, Any]:
        """What `--json` prints."""
        return self.summary.to_json(top)

    @cached_property
    def model(self) -> Model:
        return file.with_network(model_of(self.summary), self._build)

    @cached_property
    def study(self) -> "optuna.Study":
        from hpsearch.store.location import Location
        from hpsearch.store.optuna_studies import load_study

        return load_study(Location.of(self._storage), self.summary.study.name)


def run(source: Any, **options: Any) -> Outcome:
    """Run or resume a study of a task, a table file, a DataFrame or a study file.

    The options are those of `hpsearch run`, with underscores; `from_` stands for `--from`, and
    `space` may be a dict of dimensions. Notes and warnings go to the `hpsearch` logger.
    """
    return _outcome(parse_request(source, options), source)


def tune(objective: Any, **options: Any) -> Outcome:
    """Run or resume a study of your own objective.

    `objective` is a function of a trial, as written for Optuna; its name, such as
    `"train.py:objective"`; a command, as a list of words; or a study file. The options are those of
    `hpsearch tune`, and `space` is a dict of dimensions that replace what the function asks for.

    >>> result = hpsearch.tune(lambda trial: trial.suggest_float("x", -1, 1) ** 2, trials=20)
    >>> result.best[0].params, result.best[0].value
    """
    key = "command" if isinstance(objective, list | tuple) else "objective"
    return _outcome(parse_request(objective, options, key), objective)


def _outcome(request: Request, source: Any) -> Outcome:
    from hpsearch.report.summary import Summary
    from hpsearch.store.location import Location

    location, build = Location.of(request.settings.storage), network_of(request, source)
    with closing(events(request, build)) as steps:
        (summary,) = deque(steps, maxlen=1)
    assert isinstance(summary, Summary)
    return Outcome(summary, location.optuna_url, build)


def load(
    model: str | os.PathLike[str],
    *,
    storage: Storage = None,
    threshold: float | str | None = None,
    network: str | Build | None = None,
) -> Model:
    """The model in an exported `.safetensors` file, or that of the study of this name."""
    path = Path(model)
    if path.suffix.lower() in (".pt2", ".onnx"):
        raise InputError(f"{path} has no column handling; give the study or its .safetensors file")
    if path.suffix.lower() == ".safetensors":
        with within(path):
            loaded = _read_model(path, threshold)
    else:
        summary = summary_of(os.fspath(model), storage, threshold)
        loaded = model_of(summary)
        if summary.superseded:
            log.warning("%s", summary.superseded)
    return file.with_network(loaded, resolve(network))


def events(
    request: Request, build: Build | None, queued: bool = False, drafter: Drafting | None = None
) -> "Events":
    """Run a study step by step. With `queued`, it must be stored already and is left as it is.

    A `drafter` makes the spec of the user's own objective in place of the usual one.
    """
    from hpsearch.store.database import Database
    from hpsearch.store.location import Location
    from hpsearch.store.studies import pause
    from hpsearch.study.execution import execute_study

    plan, settings = plan_of(request, build, queued, drafter), request.settings
    with (
        plan.experiment.open_pool() as pool,
        Database(Location.of(settings.storage), create=not (queued or settings.from_)) as database,
    ):
        study = plan.enter(database, queued)
        try:
            yield from execute_study(database, study, plan, pool)
        except KeyboardInterrupt:
            if not queued:
                pause(database, study)
            raise


def plan_of(
    request: Request,
    build: Build | None = None,
    queued: bool = False,
    drafter: Drafting | None = None,
) -> "Plan":
    from hpsearch.store.location import Location
    from hpsearch.store.studies import peek
    from hpsearch.study.plan import Plan

    stored = peek(Location.of(request.settings.storage))
    if request.settings.is_custom:
        from hpsearch.custom.experiment import CustomDrafter

        return Plan.of(request, drafter or CustomDrafter, stored, queued)
    from hpsearch.tabular.drafting import NetworkDrafter

    return Plan.of(request, partial(NetworkDrafter, build=build), stored, queued)


def network_of(request: Request, source: Any) -> Build | None:
    """The user's own network. A study file may name a module that lies beside it."""
    folder = Path(source).resolve().parent if str(source)[-5:].lower() == ".toml" else None
    return resolve(request.settings.network, folder)


def summary_of(
    name: str | None, storage: Storage, threshold: float | str | None = None
) -> "Summary":
    """A stored study, by default the one last run, optionally under another threshold."""
    from hpsearch.report.loading import load_summary
    from hpsearch.report.network_summary import NetworkSummary
    from hpsearch.store import studies
    from hpsearch.store.database import Database
    from hpsearch.store.location import Location

    with Database(Location.of(storage)) as database:
        summary = load_summary(database, studies.find(database, name))
    if threshold is None or not isinstance(summary, NetworkSummary) or summary.final is None:
        return summary
    from hpsearch.tabular.experiment import thresholded

    return replace(
        summary, final=thresholded(summary.final, summary.study, values.threshold_rule(threshold))
    )


def export(summary: "Summary", path: Path, network: str | Build | None = None) -> None:
    """Write the model or the study file, by the extension of `path`."""
    suffix = path.suffix.lower()
    if suffix not in _EXPORTS:
        raise unknown("export format", suffix, _EXPORTS)
    with replacing(path) as scratch:
        if suffix == ".toml":
            if summary.study.options.get("objective") == IN_MEMORY:
                raise InputError("a study file cannot hold a function that was given in Python")
            folder = path.resolve().parent
            options = with_paths(summary.repeating_options(), lambda p: os.path.relpath(p, folder))
            scratch.write_text(study_file(options), encoding="utf-8")
        elif suffix == ".safetensors":
            scratch.write_bytes(file.to_bytes(model_of(summary)))
        else:
            model = file.with_network(model_of(summary), resolve(network))
            from hpsearch.model.ensemble import save_onnx, save_program

            (save_onnx if suffix == ".onnx" else save_program)(model, scratch)


def model_of(summary: "Summary") -> Model:
    from hpsearch.report.network_summary import NetworkSummary

    if not isinstance(summary, NetworkSummary):
        raise InputError(f"{summary.study.name} tuned your own code, so it has no model")
    if summary.final is None:
        raise SearchError(
            f"{summary.study.name} has no model; run it to its end with --finalists of 1 or more"
        )
    with within(f"the model of {summary.study.name}"):
        return file.from_bytes(summary.final.model)


def protect_tables(output: Path, storage: Storage, model: Model | None = None) -> None:
    """Refuse an output that would replace the database, or a table that a study or `model` read."""
    if not output.is_file():
        return
    from hpsearch.store.location import Location
    from hpsearch.store.studies import peek

    location = Location.of(storage)
    read = [study.options.get(key) for study in peek(location) for key in ("source", "test")]
    paths = (Path(path) for path in [location.path, *read] if path)
    is_read = any(path.is_file() and path.samefile(output) for path in paths)
    if is_read or (model and model.table and model.table == file_digest(output)):
        raise InputError(f"-o {output} would replace a study's own data; choose another name")


def _read_model(path: Path, threshold: float | str | None) -> Model:
    try:
        model = file.from_bytes(path.read_bytes())
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}") from None
    if threshold is None:
        return model
    rule = values.threshold_rule(threshold)
    if model.encoding.target.kind != "binary" or not rule[0].isdigit():
        raise InputError(
            "--threshold takes a probability, for two classes; other rules need the study"
        )
    return replace(model, threshold=float(rule))
