"""What each kind of objective gives a study, besides the objective itself."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Protocol

from hpsearch.core.spec import Json, Spec
from hpsearch.core.trial import Record, Result
from hpsearch.search.history import History
from hpsearch.search.workers.pool import Pool
from hpsearch.store.ledger import Ledger


class Conclusion:
    """What is made of a search's results once it is over. By default, nothing."""

    def consider(self, result: Result) -> None:
        """Called with every result of the study."""

    def conclude(self, ledger: Ledger, best: Sequence[Record]) -> Iterator[str]:
        """Yields a sentence before any step that takes long."""
        yield from ()


class Experiment(Protocol):
    """A request with its subject loaded, and the spec that it runs by."""

    @property
    def spec(self) -> Spec: ...

    @property
    def usual_trials(self) -> int: ...

    def about(self) -> Json:
        """A description of the subject, for reports."""

    def check(self) -> None:
        """Log what the user should know, and raise if it cannot run."""

    def open_pool(self) -> AbstractContextManager[Pool]: ...

    def conclusion(self, pool: Pool, history: History) -> Conclusion: ...


class Drafter(Protocol):
    """Makes the experiments that one request could mean."""

    def draft(self, like: Spec | None = None) -> Experiment:
        """With today's defaults; or, for what both commands left out, with those of `like`."""

    def resume(self, stored: Spec) -> Experiment:
        """As a matching study stored it, with any gaps filled in."""
