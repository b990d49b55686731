"""Running one study in this process: the search, its conclusion, and the summary."""

import logging
import math
import time
from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass

from hpsearch.core.errors import SearchError
from hpsearch.report import note
from hpsearch.report.loading import load_summary
from hpsearch.report.summary import Summary
from hpsearch.search.experiment import Conclusion
from hpsearch.search.runner import Runner
from hpsearch.search.workers.pool import Pool
from hpsearch.store import foreign, studies
from hpsearch.store.database import Database
from hpsearch.store.ledger import Ledger
from hpsearch.study.plan import Plan

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Progress:
    study: studies.Study
    finished: int
    total: int
    best: float | None  # the value of the first goal


# Yields progress, then any sentences on the conclusion, and last the summary.
Events = Generator[Progress | str | Summary, None, None]


def execute_study(database: Database, study: studies.Study, plan: Plan, pool: Pool) -> Events:
    deadline = time.monotonic() + (plan.request.settings.time or math.inf)
    studies.mark_as_last_run(database, study)
    try:
        with Ledger(database, study) as ledger:
            runner = Runner(ledger, pool, study.budget, deadline)
            conclusion = plan.experiment.conclusion(pool, runner.history)
            yield from _search(runner, study, conclusion)
            summary = load_summary(database, study)
            if not runner.stopped:
                summary.require_a_result()
                yield from conclusion.conclude(ledger, summary.best)
                studies.mark_as_done(database, study)
                summary = summary.refreshed(database)
            ledger.annotate(note.attributes(summary), note.markdown(summary))
    except SearchError as error:
        studies.set_status(database, study, studies.FAILED, str(error))
        raise
    if complaint := foreign.clear_queue(database, study) or foreign.obstacle(database, study):
        log.warning("%s", complaint)
    yield summary


def _search(runner: Runner, study: studies.Study, conclusion: Conclusion) -> Events:
    goal, best = study.spec.goals[0], math.inf
    yield Progress(study, 0, runner.total, None)
    with closing(runner.run()) as results:
        for finished, result in enumerate(results, 1):
            conclusion.consider(result)
            best, total = min(best, result.ranking_loss(goal)), max(finished, runner.total)
            yield Progress(study, finished, total, goal.sign * best if best < math.inf else None)
