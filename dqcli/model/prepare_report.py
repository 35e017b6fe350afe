"""What a preparation came to."""

from collections.abc import Iterable
from typing import Any

from msgspec import Struct

from dqcli.model.results import Report, Status


class Join(Struct, frozen=True):
    """`unmatched` rows, with so many distinct keys, found nothing; `unused` rows were not found."""

    step: int
    table: str
    unmatched: int
    unmatched_keys: int
    unused: int


class DatasetOutcome(Struct, kw_only=True):
    """One data set's. `rows` is known where they were stored."""

    name: str
    status: Status = Status.SKIP
    error: str | None = None
    output: str | None = None
    kind: str | None = None
    published: bool = False
    rows: int | None = None
    columns: list[str] = []
    joins: list[Join] = []
    warnings: list[str] = []
    notes: list[str] = []

    def __str__(self) -> str:
        return f"{self.name}: {self.error or '; '.join(self.warnings) or self.status}"


class PrepareReport(Report, kw_only=True):
    """`results` are those of the data sets' tests."""

    suite: str
    datasets: list[DatasetOutcome] = []

    def statuses(self) -> Iterable[Status]:
        return [*(outcome.status for outcome in self.datasets), *super().statuses()]

    def contents(self) -> dict[str, Any]:
        return {"datasets": self.datasets, **super().contents()}

    def troubles(self) -> Iterable[str]:
        return [*(str(o) for o in self.datasets if o.status.is_bad), *super().troubles()]
