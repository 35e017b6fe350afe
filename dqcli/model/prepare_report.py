"""The report of `dq prepare`."""

from collections.abc import Iterable
from typing import Any

from msgspec import Struct

from dqcli.model.results import Report, Status


class Join(Struct, frozen=True):
    """How a join matched.

    `unmatched` rows, with `unmatched_keys` distinct keys, found no partner. `unused` counts the
    other table's rows that nothing matched.
    """

    step: int
    table: str
    unmatched: int
    unmatched_keys: int
    unused: int


class DatasetOutcome(Struct, kw_only=True):
    """The outcome for one data set. `rows` is known only if they were stored."""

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
    """The outcomes of all data sets. `results` are those of their tests."""

    suite: str
    datasets: list[DatasetOutcome] = []

    def statuses(self) -> Iterable[Status]:
        return [*(outcome.status for outcome in self.datasets), *super().statuses()]

    def contents(self) -> dict[str, Any]:
        return {"datasets": self.datasets, **super().contents()}

    def failure_lines(self) -> Iterable[str]:
        return [*(str(o) for o in self.datasets if o.status.is_bad), *super().failure_lines()]
