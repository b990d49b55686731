"""Reading a stored study as the summary of its kind."""

from hpsearch.core.network_spec import NetworkSpec
from hpsearch.core.problem import Array
from hpsearch.report.custom_summary import CustomSummary
from hpsearch.report.network_summary import NetworkSummary
from hpsearch.report.summary import Summary
from hpsearch.store import records
from hpsearch.store.database import Database
from hpsearch.store.studies import Study


def load_summary(database: Database, study: Study) -> Summary:
    kind = NetworkSummary if isinstance(study.spec, NetworkSpec) else CustomSummary
    return kind(study, records.records(database, study), database.location).refreshed(database)


def load_curves(summary: Summary) -> dict[int, Array]:
    """They are most of a study's bytes, and only a page needs them."""
    with Database(summary.location) as database:
        return records.curves(database, summary.study) if database.is_ready else {}
