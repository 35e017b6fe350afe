"""Chooses the rows of a `latest` load: those past the mark, and those that changed below it.

All counting precedes the measurement, so without a snapshot a row that arrives in between is
measured twice, and never missed.
"""

from collections.abc import Sequence
from datetime import date, datetime
from functools import cache
from typing import Any, NamedTuple

import sqlalchemy as sa
from msgspec.structs import replace

from dqcli.aggregates.scan_query import ScanQuery
from dqcli.aggregates.tallies import Tally
from dqcli.checks.bound_tallies import strict_tallies
from dqcli.execution.jobs import Job
from dqcli.execution.loads.latest.dirty_ranges import TableWrites
from dqcli.execution.loads.latest.range_changes import RangeChange, Recount, is_always_whole
from dqcli.execution.loads.latest.range_checksums import ChecksumColumns, RangeCounter
from dqcli.execution.loads.latest.ranges import added_span, compacted, rows_in
from dqcli.execution.loads.loaded_rows import LoadedRows
from dqcli.execution.statement import numbered
from dqcli.io.sources.table import OpenTable
from dqcli.model.cached_property import lazy
from dqcli.model.kinds import Kind
from dqcli.model.loads import Coverage, Mark, Span, Start, WatermarkRange, mark_order
from dqcli.model.tables import find_column
from dqcli.model.values import is_number
from dqcli.sql.columns import Field, ReadAs
from dqcli.sql.elements import Expr
from dqcli.sql.relation import Relation

# In a table of up to so many rows, any rewritten row is taken for a reload.
_FEW_ROWS = 5_000


class LatestLoader:
    """The `latest` loads on one relation, which share their queries.

    `rows` are all the table's, and `chosen` those that meet the condition.
    """

    def __init__(
        self,
        table: OpenTable,
        rows: Relation,
        chosen: Relation,
        column: str,
        jobs: Sequence[Job],
        now: datetime,
    ) -> None:
        self.chosen, self.now, self._column = chosen, now, column
        self.columns = {job: _tested_columns(job) for job in jobs}
        tested: dict[ChecksumColumns, None] = {}
        for job, columns in self.columns.items():
            tested |= dict.fromkeys([columns, _as_marked(columns, job.start.mark)])
        # A warehouse may refuse, or bill for, a query that lacks the condition.
        self.rows = chosen if rows.dialect.bills_by_scan else rows
        self._field = cache(lambda reading: _field(chosen, column, reading))
        self.writes = cache(lambda field: TableWrites(table, self.rows, field))
        self.counter = cache(
            lambda rows, field: RangeCounter(rows, field, [*tested] if rows is chosen else ())
        )

    def load(self, job: Job) -> LoadedRows:
        """Return the rows that no earlier run has judged, which after a reload are all."""
        stored = ReadAs.of(self.chosen.column(self._column).stored_kind())
        marked = _reading_of(job.start.mark.value)
        if marked is None or stored in (marked, ReadAs.STORED):
            resumed = _TestLoad(self, job, self._field(marked), job.start)
            if not resumed.finds_a_reload():
                return resumed.loaded()
        afresh = _TestLoad(self, job, self._field(None), Start(Mark(had_rows=True))).loaded()
        return afresh._replace(coverage=replace(afresh.coverage, restarted=True))


class _BelowMark(NamedTuple):
    """The ranges up to the mark as they now are, and the spans of them to measure."""

    ranges: list[WatermarkRange]
    late: list[Span]
    overlaps: bool = False


class _TestLoad:
    """One test's load, from one start. Creating it recounts the ranges that may have changed."""

    def __init__(self, loader: LatestLoader, job: Job, field: Field, start: Start) -> None:
        self._loader, self._field = loader, field
        self._check, self._columns = job.check, loader.columns[job]
        self._mark, self._batch = start.mark, start.batch
        self._writes = loader.writes(field)
        self._counter = counter = loader.counter(loader.chosen, field)
        ranges = start.mark.ranges or self._first_ranges()
        # Checksums are compared as they were made, also when a mask was added or lifted since.
        self._compared = _as_marked(self._columns, start.mark)
        self._recount = recount = Recount(counter, ranges, self._compared)
        self._past = recount.first_pass(loader.now if counter.type.kind.is_time else None)
        recount.count_routinely(self._past.rows)
        if not recount.is_whole:
            recount.count(self._dirty)
            if self._lost_top() or recount.having(RangeChange.REWRITTEN):
                recount.count(range(len(ranges)))

    def finds_a_reload(self) -> bool:
        """Look for two signs: rewritten rows, and the highest rows gone. Often one is enough."""
        recount = self._recount
        if not recount.ranges:
            return self._mark.value is not None and not self._past.rows
        lost_top, rewritten = self._lost_top(), bool(recount.having(RangeChange.REWRITTEN))
        if not recount.having(RangeChange.NONE):
            is_mixed = recount.having(RangeChange.GROWN) and recount.having(RangeChange.SHRUNK)
            return lost_top or rewritten or bool(is_mixed)
        if rows_in(recount.ranges) <= _FEW_ROWS:
            return lost_top or rewritten
        return lost_top and rewritten

    def loaded(self) -> LoadedRows:
        counter, mark, batch = self._counter, self._mark, self._batch
        ranges, late, overlaps = self._below_mark()
        if self._past.new:
            ranges += self._recount.split(self._recount.top, self._past.new)
        top = ranges[-1].high if ranges else None
        after, overlaps = mark.value, overlaps or mark.ahead
        is_nothing_new = not (self._past.rows or late or mark.had_rows)
        if batch is not None:
            after, overlaps = min(batch.value, after, key=mark_order), overlaps or batch.ahead
            late += batch.late
        spans = tuple(s for s in dict.fromkeys(late) if mark_order(s[0]) <= mark_order(after))
        rows = counter.where(after, spans)
        if is_nothing_new and batch is not None:
            is_nothing_new = not rows.size
        through = max(top, after, key=mark_order)
        return LoadedRows(
            rows,
            Coverage("latest", after=after, through=through, overlaps=overlaps, late=spans),
            self._next_mark(ranges, top),
            is_nothing_new,
            unmarked=counter.nulls + _rows(self._past.unreadable),
            unmarked_rows=counter.relation.where(counter.value.is_(None)),
            part_of=None if after is None else (counter.relation, counter.selects(after, spans)),
        )

    def _first_ranges(self) -> Sequence[WatermarkRange]:
        """Count the ranges for a mark of release 0.1.0, which has only its value's row count."""
        mark, counter = self._mark, self._counter
        if mark.value is None or not (whole := counter.counts(None, (), mark.value, None).get(0)):
            return ()
        ranges = Recount(counter, (), self._columns).split(None, whole)
        if mark_order(ranges[-1].high) != mark_order(mark.value):
            ranges.append(WatermarkRange(mark.value, mark.value, mark.rows, 0))
        elif ranges[-1].low == ranges[-1].high:
            ranges[-1] = ranges[-1]._replace(rows=mark.rows)
        return compacted(ranges)

    def _lost_top(self) -> bool:
        top = self._recount.found[len(self._recount.ranges) - 1]
        return not self._past.rows and mark_order(top and top.high) < mark_order(self._recount.top)

    @lazy
    def _dirty(self) -> Sequence[int]:
        mark = self._mark
        return self._writes.dirty_ranges(mark, self._recount, self._rows_past(mark.value))

    def _rows_past(self, value: Any) -> int:
        """Count the rows past a watermark as the engine's statistics do, without the condition."""
        loader = self._loader
        if loader.rows is not loader.chosen:
            counts = loader.counter(loader.rows, self._field).counts(value, (), None, None)
            return _rows(counts.get(0))
        return self._past.rows if value == self._mark.value else _rows(self._past.ahead)

    @lazy
    def _strict_tallies(self) -> Sequence[Tally]:
        return strict_tallies(self._check, self._counter.relation)

    def _below_mark(self) -> _BelowMark:
        """Compare the recounted ranges with the mark's, and choose the spans to measure.

        Deleted rows can hide a late one from the counts, and a masked value is in no checksum. Such
        ranges are searched for rows that fail the test. If no single row can, a shrunk range is
        measured again, unless retention or rows that moved up explain the loss.
        """
        recount, shrunk, overlaps = self._recount, self._shrunk_to_keep(), False
        ranges: list[WatermarkRange] = []
        late: list[Span] = []
        for at, before in enumerate(recount.ranges):
            if (now := recount.found.get(at, before._replace(age=before.age + 1))) is None:
                continue
            if at in shrunk or recount.change(at) is RangeChange.NONE:
                ranges.append(now)
            elif parts := recount.by_value(recount.below(at), now):
                added = added_span(before, parts)
                ranges += parts
                late.append(added or (parts[0].low, parts[-1].high))
                overlaps |= added is None
        is_masked = bool(self._compared.masked and ranges)
        again: list[Span] = []
        searched = recount.spans(recount.found if is_masked else shrunk)
        if searched and self._strict_tallies:
            again = self._offending(searched, late)
        elif is_masked and not (self._past.rows or late):
            again = recount.spans(self._dirty)
        return _BelowMark(ranges, late + again, overlaps or bool(again))

    def _shrunk_to_keep(self) -> list[int]:
        """Return the positions of the shrunk ranges that need no new measurement."""
        recount = self._recount
        # The rows of the mark's own value are often one partition, which was loaded again.
        shrunk = [at for at in recount.having(RangeChange.SHRUNK) if at < len(recount.ranges) - 1]
        if not shrunk or self._strict_tallies:
            return shrunk
        oldest = next(at for at in range(len(recount.ranges)) if recount.found.get(at, True))
        lost = -sum(rows for at, rows in recount.growth().items() if at > oldest and rows < 0)
        return [at for at in shrunk if at == oldest] if lost > self._past.rows else shrunk

    def _offending(self, spans: Sequence[Span], known: Sequence[Span]) -> list[Span]:
        """Return a span around the failing rows that are in `spans` and not in the `known`."""
        counter = self._counter
        is_searched = sa.or_(*map(counter.within, spans))
        is_unknown = (~counter.within(span) for span in known)
        relation = counter.relation.where(sa.and_(is_searched, *is_unknown))
        rows = ScanQuery(relation, (), grouped=False)
        offends = sa.or_(*(tally.offends(rows) for tally in self._strict_tallies))
        value = rows.computed("watermark", lambda: counter.value)
        totals: list[Expr] = [sa.func.min(value), sa.func.max(value), sa.func.count()]
        query = sa.select(*numbered(totals)).select_from(rows.top()).where(offends)
        ((low, high, count),) = relation.fetch(query)
        return [(counter.from_driver(low), counter.from_driver(high))] if count else []

    def _next_mark(self, ranges: Sequence[WatermarkRange], top: Any) -> Mark:
        ranges, columns = compacted(ranges), self._columns
        if columns != self._compared and ranges:
            found = self._counter.recount(None, ranges, columns)
            ranges = tuple(
                each._replace(checksum=found[at].checksum if at in found else 0)
                for at, each in enumerate(ranges)
            )
        mark = Mark(top, ahead=bool(self._past.ahead), ranges=ranges, masked=columns.masked)
        if is_always_whole(self._counter, ranges) and not (columns.masked and ranges):
            return mark
        state = self._writes.state(self._mark, rows_in(ranges), self._rows_past, top)
        return replace(mark, table=state)


def _rows(found: WatermarkRange | None) -> int:
    return found.rows if found else 0


def _tested_columns(job: Job) -> ChecksumColumns:
    named = (*job.check.method.named_columns(), *job.check.by)
    names = sorted({*(find_column(name, job.names) for name in named), *job.columns_in_sql()})
    hidden = job.start.masked(job.names)
    masked = tuple(at for at, name in enumerate(names) if name in hidden)
    return ChecksumColumns(tuple(names), masked)


def _as_marked(columns: ChecksumColumns, mark: Mark) -> ChecksumColumns:
    """Return a test's columns with the masks that they had in the mark's checksums."""
    masked = tuple(at for at in mark.masked if at < len(columns.names))
    return columns._replace(masked=masked) if mark.ranges else columns


def _reading_of(mark: Any) -> ReadAs | None:
    if mark is None:
        return None
    if isinstance(mark, date):
        return ReadAs.TIME
    return ReadAs.NUMBER if is_number(mark) else ReadAs.STORED


def _field(relation: Relation, wanted: str, reading: ReadAs | None) -> Field:
    """Choose how to read the watermark: as its mark was, or else as what it mostly holds."""
    column = relation.column(wanted)
    if reading is None:
        reading = ReadAs.of(column.stored_kind())
        if reading is ReadAs.STORED and column.type.kind in (Kind.TEXT, Kind.OTHER):
            candidates = (ReadAs.NUMBER, ReadAs.TIME)
            reading = next((r for r in candidates if _mostly_reads(relation, wanted, r)), reading)
    field = relation.field(wanted, reading)
    if reading is ReadAs.STORED:
        relation.require_code_points(field, ordered=True)
    return field


def _mostly_reads(relation: Relation, wanted: str, reading: ReadAs) -> bool:
    value = relation.read(relation.field(wanted, reading)).value
    counts = relation.select(sa.func.count(value), sa.func.count(relation.cell(wanted)))
    ((readable, present),) = relation.fetch(counts)
    return bool(readable and 2 * readable >= present)
