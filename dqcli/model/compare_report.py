"""The report of `dq compare`."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

from msgspec import Struct

from dqcli.model.display import printable, show, show_metric, show_segment
from dqcli.model.results import CommandReport, Segment, Status

_PUBLIC = ("id", "segment", "metric", "expect", "before", "after", "discrepancy", "status", "error")


class Comparison(Struct, frozen=True, kw_only=True):
    """One metric of one test under two tags. `expect` is None if no agreement covers it.

    `discrepancy` is a percentage: 0 if the relation holds, and None if it cannot be computed. A
    `distance` is computed from both sides, and so has no `before` or `after`.
    """

    suite: str
    id: str
    segment: Segment = None
    metric: str
    expect: str | None = None
    before: Any = None
    after: Any = None
    discrepancy: float | None = None
    distance: float | None = None
    status: Status = Status.SKIP
    error: str | None = None
    note: str | None = None
    batch: str | None = None
    measured_at: datetime | None = None
    # For alerts: which runs and rows were compared, and the error without any data in it.
    run_ids: tuple[str, ...] = ()
    scope: str = ""
    redacted_error: str | None = None
    is_stale: bool = False

    @property
    def title(self) -> str:
        return printable(self.id + show_segment(self.segment))

    @property
    def batch_note(self) -> str:
        return "" if self.batch is None else printable(f" (batch {self.batch})")

    def __str__(self) -> str:
        if self.error:
            return printable(f"{self.title}: {self.error}")
        if self.distance is not None:
            found = f"{self.metric} is {show(self.distance)}"
            return printable(f"{self.title}: {found} ({self.note}), expected {self.expect}")
        before, after = (
            show_metric(self.metric, v, in_full=True) for v in (self.before, self.after)
        )
        size = self.note or (f"{show(self.discrepancy)}% off" if self.discrepancy else "")
        change = f"{self.metric} went from {before} to {after}{size and f' ({size})'}"
        return f"{self.title}: {change}, expected {self.expect}"

    def to_dict(self) -> dict[str, Any]:
        return {
            name: getattr(self, name) for name in (*_PUBLIC, "distance", "note", "suite", "batch")
        }


class CompareReport(CommandReport, kw_only=True):
    """All comparisons of two tags. `unagreed` has the tests that no agreement names."""

    tags: tuple[str, str]
    comparisons: list[Comparison] = []
    unagreed: list[Comparison] = []

    def batches(self) -> set[str | None]:
        """Return the batches compared. Tests on different schedules may have different ones."""
        return {found.batch for found in (*self.comparisons, *self.unagreed) if found.run_ids}

    def statuses(self) -> Iterable[Status]:
        return [Status.ERROR] if self.mistake else (found.status for found in self.comparisons)

    def contents(self) -> dict[str, Any]:
        shown = ("id", "segment", "metric", "before", "after", "suite", "batch")
        return {
            "tags": self.tags,
            "comparisons": [found.to_dict() for found in self.comparisons],
            "unagreed": [{name: getattr(row, name) for name in shown} for row in self.unagreed],
        }

    def failure_lines(self) -> Iterable[str]:
        return dict.fromkeys(str(found) for found in self.comparisons if found.status.is_bad)
