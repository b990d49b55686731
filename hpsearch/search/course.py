"""The course of one study in this process: the search, the model, and the summary."""

import math
import time
from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass

from hpsearch.core.errors import SearchError, within
from hpsearch.core.machine import usable_cores
from hpsearch.core.trial import Record
from hpsearch.engine.network import Build
from hpsearch.report import note
from hpsearch.report.summary import Summary
from hpsearch.search.finalists import Finalists
from hpsearch.search.plan import Plan
from hpsearch.search.runner import Runner
from hpsearch.search.workers.pool import Pool
from hpsearch.store import records, studies
from hpsearch.store.database import Database
from hpsearch.store.ledger import Ledger
from hpsearch.store.records import Final

_WAITING_SECONDS = 0.2  # between looks at whether another process has made the model


@dataclass(frozen=True)
class Progress:
    study: studies.Study
    finished: int
    total: int
    best_loss: float | None
    finalists: int = 0  # being retrained, once the search is over


# Yields as it goes, and ends with the summary.
Events = Generator[Progress | Summary, None, None]


def conduct(
    database: Database, study: studies.Study, plan: Plan, pool: Pool, build: Build | None
) -> Events:
    settings = plan.request.settings
    studies.mark_as_last_run(database, study)
    try:
        with Ledger(database, study) as ledger:
            runner = Runner(
                ledger, pool, study.budget, time.monotonic() + (settings.time or math.inf)
            )
            finalists = Finalists(pool, runner.history, plan.dataset, plan.finalists)
            yield from _search(runner, study, finalists)
            summary = Summary.load(database, study)
            if not runner.stopped:
                summary.require_a_result()
                if best := summary.best[: plan.finalists]:
                    yield from _make_model(ledger, plan, finalists, best, build)
                if settings.threshold:
                    _set_threshold(ledger, settings.threshold)
                studies.mark_as_done(database, study)
                summary = summary.refreshed(database)
            ledger.annotate(note.attributes(summary), note.markdown(summary))
    except SearchError as error:
        studies.set_status(database, study, studies.FAILED, str(error))
        raise
    yield summary


def _search(runner: Runner, study: studies.Study, finalists: Finalists) -> Events:
    best = math.inf
    yield Progress(study, 0, runner.total, None)
    with closing(runner.run()) as results:
        for finished, result in enumerate(results, 1):
            finalists.consider(result)
            best = min(best, result.ranking_loss)
            total = max(finished, runner.total)
            yield Progress(study, finished, total, best if best < math.inf else None)


def _make_model(
    ledger: Ledger, plan: Plan, finalists: Finalists, best: list[Record], build: Build | None
) -> Events:
    """One process makes it while any others wait, and one of them takes over if it dies."""
    spec, dataset = ledger.study.spec, plan.dataset
    key = f"{[record.number for record in best]} {dataset.model_digest}"
    while not ledger.claim_model(key):
        if ledger.has_model(key):
            return
        time.sleep(_WAITING_SECONDS)
    if retraining := finalists.start(best):
        yield Progress(ledger.study, 0, 0, best[0].val_loss, finalists=retraining)
    # scikit-learn loads, and fits the baselines, while the finalists train.
    from hpsearch.search.baselines import fit_baselines
    from hpsearch.search.verdict import judge

    threads = plan.request.settings.jobs or usable_cores()
    baselines = fit_baselines(dataset, spec.seed, threads) if dataset.test else None
    final = judge(key, spec, dataset, finalists.finish(build), baselines, build)
    earlier = records.final(ledger.database, ledger.study)
    ledger.store_model(thresholded(final, ledger.study, earlier.rule if earlier else None))


def _set_threshold(ledger: Ledger, rule: str) -> None:
    if (final := records.final(ledger.database, ledger.study)) and final.rule != rule:
        ledger.store_model(thresholded(final, ledger.study, rule))


def thresholded(final: Final, study: studies.Study, rule: str | None) -> Final:
    """`final` under the threshold `rule`, if there is one."""
    if rule is None or rule == final.rule:
        return final
    from hpsearch.search.verdict import with_threshold

    with within(study.name):
        return with_threshold(final, study.spec, rule)
