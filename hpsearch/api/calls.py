"""The Python functions that take the settings as keywords."""

from os import PathLike
from typing import Any

from hpsearch.api.outcome import Outcome, pinned
from hpsearch.api.queue import enqueue, work_through
from hpsearch.api.running import events, network_of
from hpsearch.api.stored import load, with_threshold
from hpsearch.core.errors import InputError, SearchError
from hpsearch.core.request import IN_MEMORY, Request, parse_request
from hpsearch.core.settings import SETTINGS, Settings, parse_settings, settings_of
from hpsearch.core.signatures import taking
from hpsearch.engine.custom import resolve
from hpsearch.model.model import Model
from hpsearch.report.meter import watch_quietly

Scorable = Outcome | Model | str | PathLike[str]


@taking("run")
def run(source: Any, *, progress: bool = True, **options: Any) -> Outcome:
    """Run or resume a study of networks. Notes and warnings go to the `hpsearch` logger.

    >>> result = hpsearch.run(frame, target="churn", space={"units": "16..128"}, trials=30)
    >>> result.best[0].params, result.test, result.model.predict(frame)

    Args:
        source: A DataFrame, a table file, a study file, or "boston", "phishing" or "iris".
        progress: Whether a long run shows a bar, in a terminal or a notebook.
    """
    return _outcome(parse_request(source, options), source, progress)


@taking("tune")
def tune(objective: Any, *, progress: bool = True, **options: Any) -> Outcome:
    """Run or resume a study of your own objective.

    >>> result = hpsearch.tune(lambda trial: trial.suggest_float("x", -1, 1) ** 2, trials=20)
    >>> result.best[0].params, result.best[0].value

    Args:
        objective: A function of a trial, as written for Optuna; its name, such as
            "train.py:objective"; a command, as a list of words; or a study file.
        progress: Whether a long run shows a bar, in a terminal or a notebook.
    """
    key = "command" if isinstance(objective, list | tuple) else "objective"
    request = parse_request(objective, options, key)
    _refuse_others("tune" if request.settings.is_custom else "run", options)
    return _outcome(request, objective, progress)


@taking("submit")
def submit(source: Any, **options: Any) -> str:
    """Check a study and queue it for a worker, without training. Gives the study's name.

    >>> name = hpsearch.submit("churn.csv", target="churn", trials=200)

    Args:
        source: A table file, a study file, a task, "train.py:objective", or a command as a list
            of words. A worker cannot reach a DataFrame or a function in memory.
    """
    is_command = isinstance(source, list | tuple) and all(isinstance(word, str) for word in source)
    request = parse_request(source, options, "command" if is_command else "source")
    _refuse_others("submit", options)
    return enqueue(request)["study"]


@taking("worker")
def work(
    *,
    until_idle: bool = True,
    allow_code: bool = False,
    progress: bool = True,
    **options: Any,
) -> list[Outcome]:
    """Work through the unfinished studies, and give their results.

    It goes on past a study that fails, and raises a `SearchError` for all of those at the end.

    >>> for result in hpsearch.work(jobs=4):
    ...     print(result.name, result.test)

    Args:
        until_idle: Whether to return once no study is left, instead of waiting for more.
        allow_code: Whether to run the functions and commands that studies name. This trusts
            whoever can write to the database.
        progress: Whether a long run shows a bar, in a terminal or a notebook.
    """
    _refuse_others("worker", options)
    ends = list(
        work_through(options, until_idle, allow_code, lambda steps: watch_quietly(steps, progress))
    )
    if failures := [str(end) for end in ends if isinstance(end, SearchError)]:
        raise SearchError("\n".join(failures))
    storage = pinned(options.get("storage"))
    return [
        Outcome(end, storage, resolve(end.study.options.get("network")))
        for end in ends
        if not isinstance(end, SearchError)
    ]


@taking("evaluate")
def evaluate(
    model: Scorable, table: Any, *, against: Scorable | None = None, **options: Any
) -> dict[str, Any]:
    """Score a model on labelled rows, with intervals. Gives what `evaluate --json` prints.

    >>> hpsearch.evaluate("churn-tpe-2", this_month, against="churn-tpe")["comparisons"]

    Args:
        model: A result, its model, a study's name or a .safetensors file.
        table: A DataFrame or a table file, with the target among its columns.
        against: Another model, to compare with on the same rows.
    """
    from hpsearch.tabular import evaluation

    settings = parse_settings(options)
    _refuse_others("evaluate", options)
    rival = None if against is None else _model(against, settings)
    return dict(evaluation.evaluate(_model(model, settings), table, settings, rival))


def _refuse_others(command: str, options: dict[str, Any]) -> None:
    """A setting that the command lacks would otherwise be ignored, or change queued studies."""
    taken = settings_of(command)
    for name, value in options.items():
        if value is not None and (key := name.rstrip("_")) in SETTINGS and key not in taken:
            raise InputError(f"{name} does not apply to {command}; leave it out")


def _model(given: Scorable, settings: Settings) -> Model:
    if isinstance(given, Outcome | Model):
        return with_threshold(
            given.model if isinstance(given, Outcome) else given, settings.threshold
        )
    if not isinstance(given, str | PathLike):
        raise InputError(f"a {type(given).__name__} is no result, model or name of one")
    return load(
        given, storage=settings.storage, threshold=settings.threshold, network=settings.network
    )


def _outcome(request: Request, source: Any, progress: bool) -> Outcome:
    storage, build = pinned(request.settings.storage), network_of(request, source)
    given, options = {"source": request.source, "test": request.settings.test}, request.options()
    tables = {key: table for key, table in given.items() if options.get(key) == IN_MEMORY}
    return Outcome(watch_quietly(events(request, build), progress), storage, build, tables)
