"""The one way in, for Python, the command line and the estimators."""

from hpsearch.api.calls import evaluate, run, submit, tune, work
from hpsearch.api.outcome import Outcome, open
from hpsearch.api.outputs import convert, export, protect_tables, report
from hpsearch.api.queue import enqueue, work_through
from hpsearch.api.running import events, network_of, plan_of
from hpsearch.api.stored import dashboard, dashboard_server, delete, load, stop, studies, summary_of
from hpsearch.api.threshold import set_threshold

__all__ = [
    "Outcome",
    "convert",
    "dashboard",
    "dashboard_server",
    "delete",
    "enqueue",
    "evaluate",
    "events",
    "export",
    "load",
    "network_of",
    "open",
    "plan_of",
    "protect_tables",
    "report",
    "run",
    "set_threshold",
    "stop",
    "studies",
    "submit",
    "summary_of",
    "tune",
    "work",
    "work_through",
]
