"""The data model of an HTML page, which the templates in `assets/` render."""

from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import cached_property
from pathlib import PurePath
from typing import NamedTuple

from msgspec import Struct, field

from dqcli.model.results import Status
from dqcli.model.values import current_time
from dqcli.report.html.entries import PageEntry
from dqcli.report.html.status_bars import Block, Timeline, stacked
from dqcli.report.text import OUTCOMES, NoExpectation, Outcome


class Row(NamedTuple):
    """A table row. `sizes` are a pair of bars, before and after, from 0 to 100."""

    cells: Sequence[str]
    status: Status | None = None
    sizes: Sequence[int] = ()


class PageTable(Struct, frozen=True):
    """A table. `numbers` are the indexes of the right-aligned columns."""

    title: str
    header: Sequence[str]
    rows: Sequence[Row]
    numbers: Sequence[int] = ()
    is_open: bool = True

    @property
    def has_statuses(self) -> bool:
        return any(row.status for row in self.rows)

    @property
    def has_sizes(self) -> bool:
        return any(row.sizes for row in self.rows)

    @property
    def status(self) -> Status:
        return Status.worst(row.status or Status.PASS for row in self.rows)


class EntryGroup(Struct, frozen=True):
    """A section of test entries, the most severe first."""

    title: str
    rows: Sequence[PageEntry]
    is_open: bool = True

    @property
    def status(self) -> Outcome:
        return self.rows[0].status


class Page(Struct, kw_only=True, dict=True):
    """Everything that a page shows. `totals` are the labelled numbers at its top."""

    title: str
    as_of: datetime = field(default_factory=current_time)
    suites: Sequence[str] = ()
    totals: dict[str, str] = {}
    entries: list[PageEntry] = []
    tables: list[PageTable] = []
    timeline: Timeline | None = None
    problems: list[str] = []
    notes: list[str] = []

    def statuses(self) -> Iterable[Outcome]:
        yield from (entry.status for entry in self.entries)
        yield from (row.status for table in self.tables for row in table.rows if row.status)

    @property
    def status(self) -> Outcome:
        worst = min(self.statuses(), key=list(OUTCOMES).index, default=Status.PASS)
        return Status.ERROR if self.problems else worst

    @property
    def status_blocks(self) -> list[Block]:
        """The items' statuses, as a bar that is 100 wide."""
        counts = Counter(self.statuses())
        return stacked(counts, counts.total(), length=100, min_size=0.6)

    @property
    def headline(self) -> str:
        bad = [f"{each.count:,} {each.word}" for each in self.status_blocks if each.status.is_bad]
        if bad or self.problems:
            return ", ".join(bad) or "Not completed"
        if Status.PASS not in self.statuses():
            return "Nothing was judged"
        return "None failed" if NoExpectation.MEASURED in self.statuses() else "All passed"

    @property
    def sections(self) -> list[EntryGroup | PageTable]:
        """The failing tests and the tables, by severity, and then the other tests."""
        bad = EntryGroup("Needs attention", [each for each in self.entries if each.status.is_bad])
        good = EntryGroup("Other tests" if bad.rows else "Tests", self.entries[len(bad.rows) :])
        sections: list[EntryGroup | PageTable] = [bad, *self.tables, good]
        return sorted((part for part in sections if part.rows), key=lambda part: part.status.rank)

    def starts_open(self, entry: PageEntry) -> bool:
        """Tell whether this is the one entry that starts expanded."""
        return entry is self.entries[0] and (entry.status.is_bad or len(self.entries) == 1)

    @cached_property
    def suite_names(self) -> dict[str, str]:
        """Each suite's short name: the last part of its path, unless that is ambiguous."""
        ends = Counter(PurePath(suite).name for suite in self.suites)
        return {s: PurePath(s).name if ends[PurePath(s).name] == 1 else s for s in self.suites}

    @property
    def tags(self) -> list[str]:
        return sorted({entry.result.tag for entry in self.entries})
