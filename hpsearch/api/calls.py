"""The Python functions that take the settings as keywords."""

from typing import Any

from hpsearch.api.outcome import Outcome, pinned
from hpsearch.api.queue import enqueue, work_through
from hpsearch.api.running import events, network_of
from hpsearch.core.errors import SearchError
from hpsearch.core.request import Request, parse_request
from hpsearch.core.signatures import taking
from hpsearch.engine.custom import resolve
from hpsearch.report.meter import watch_quietly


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
    return _outcome(parse_request(objective, options, key), objective, progress)


@taking("submit")
def submit(source: Any, **options: Any) -> str:
    """Check a study and queue it for a worker, without training. Gives the study's name.

    >>> name = hpsearch.submit("churn.csv", target="churn", trials=200)

    Args:
        source: A table file, a study file, a task, "train.py:objective", or a command as a list
            of words. A worker cannot reach a DataFrame or a function in memory.
    """
    is_command = isinstance(source, list | tuple) and all(isinstance(word, str) for word in source)
    return enqueue(parse_request(source, options, "command" if is_command else "source"))["study"]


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


def _outcome(request: Request, source: Any, progress: bool) -> Outcome:
    storage, build = pinned(request.settings.storage), network_of(request, source)
    return Outcome(watch_quietly(events(request, build), progress), storage, build)
