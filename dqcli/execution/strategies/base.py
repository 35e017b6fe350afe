"""The interface of a strategy: one way to measure a scan."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import ClassVar, NamedTuple

from dqcli.execution.planner import Scan
from dqcli.execution.strategies.cost_estimates import Estimates
from dqcli.model.errors import Declined, OutOfMemory
from dqcli.sql.elements import Query


class Explanation(NamedTuple):
    """The first queries that a strategy would send. `note` says what depends on their answers."""

    queries: list[Query]
    note: str = ""


class Strategy:
    """One way to measure a scan. All give the same answers, and none catches a test's error."""

    name: ClassVar[str]

    def applies(self, scan: Scan) -> bool:
        """Tell whether it can measure the scan, and is likely to be quicker than plain SQL."""
        raise NotImplementedError

    def batches(self, scans: list[Scan]) -> list[list[Scan]]:
        """Group the scans that it measures together."""
        return [[scan] for scan in scans]

    def run(self, batch: Sequence[Scan]) -> None:
        """Give a batch's jobs their states, or raise Declined to leave it to a later strategy."""
        raise NotImplementedError

    def explain(self, batch: Sequence[Scan]) -> Explanation:
        """Say what `run` would send for a batch."""
        raise NotImplementedError


class DatabaseStrategy(Strategy):
    """A strategy that sends queries, so that its jobs must first be bound to relations."""

    def __init__(self, estimates: Estimates) -> None:
        self.estimates = estimates


@contextmanager
def declining_at_limits() -> Iterator[None]:
    """Decline where arrays lack an operation, a value is too large for them, or memory runs out."""
    try:
        yield
    except (NotImplementedError, OverflowError, MemoryError, OutOfMemory):
        raise Declined from None
