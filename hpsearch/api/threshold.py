"""Storing another decision threshold, which needs neither the table nor any training."""

from hpsearch.api.stored import Storage, model_of, open_database, summary_of
from hpsearch.core import values


def set_threshold(study: str, threshold: float | str, *, storage: Storage = None) -> float:
    """Store a threshold with a study's model of two classes. Gives it as a probability.

    Args:
        threshold: A probability, or a rule such as "f1", "recall=0.9" or "cost=1:5".
        storage: The database that holds the study.

    >>> hpsearch.set_threshold("churn-tpe", "recall=0.8")
    """
    from hpsearch.report import note
    from hpsearch.report.network_summary import NetworkSummary
    from hpsearch.store import studies
    from hpsearch.store.ledger import Ledger

    summary = summary_of(study, storage, values.threshold_rule(threshold))
    model = model_of(summary)
    assert isinstance(summary, NetworkSummary) and summary.final
    with open_database(storage) as database:
        ledger = Ledger(database, studies.adopt(database, summary.study, summary.spec))
        ledger.store_model(summary.final)
        ledger.annotate(note.attributes(summary), note.markdown(summary))
    return model.threshold
