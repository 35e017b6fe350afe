"""Chooses the rows of a `latest` load: those past the mark, and those that changed below it.

All counting precedes the measurement, so without a snapshot a row that arrives in between is
measured twice, and never missed.
"""

from collections.abc import Callable, Sequence
from datetime import date, datetime
from functools import cache
from typing import Any, NamedTuple

import sqlalchemy as sa
from msgspec.structs import replace

from dqcli.aggregates.rows import ScanQuery
from dqcli.aggregates.tallies import Tally
from dqcli.execution.loads.latest.counter import UNREADABLE, Columns, RangeCounter
from dqcli.execution.loads.latest.ranges import added_span, compacted, rows_in
from dqcli.execution.loads.latest.recount import OLDEST_AGE, RangeChange, Recount, is_always_whole
from dqcli.execution.loads.loaded_rows import LoadedRows
from dqcli.execution.statement import numbered
from dqcli.model.kinds import Kind
from dqcli.model.loads import Coverage, Mark, Span, Start, WatermarkRange, mark_order
from dqcli.model.values import is_number
from dqcli.sql.columns import Field, Reading
from dqcli.sql.elements import Expr
from dqcli.sql.relation import Relation
from dqcli.sql.write_stats import WriteStats

# In a table of up to so many rows, any rewritten row is taken for a reload.
_FEW_ROWS = 5_000

# Of some rows, the tallies in which a single one of them fails the test.
StrictTallies = Callable[[Relation], Sequence[Tally]]


class Latest:
    """The `latest` loads on one relation, which share their queries.

    `table` has all rows and `chosen` those that meet the condition. `tested` are the columns that
    each test reads.
    """

    def __init__(
        self,
        table: Relation,
        chosen: Relation,
        column: str,
        tested: Sequence[Columns],
        stats: Callable[[], WriteStats],
        now: datetime,
    ) -> None:
        self.table, self.chosen, self.now = table, chosen, now
        # A warehouse may refuse, or bill for, a query that lacks the condition.
        self.stats = cache(
            WriteStats if table is not chosen and table.dialect.bills_by_scan else stats
        )
        self._column = column
        self._field = cache(lambda reading: _field(chosen, column, reading))
        self.counter = cache(
            lambda rows, field: RangeCounter(rows, field, tested if rows is chosen else ())
        )

    def load(self, start: Start, columns: Columns, strict: StrictTallies) -> LoadedRows:
        stored = Reading.of(self.chosen.column(self._column).stored_kind())
        marked = _reading_of(start.mark.value)
        if marked is None or stored in (marked, Reading.STORED):
            run = _Run(self, self._field(marked), start, columns)
            if not run.finds_a_reload():
                return run.loaded(strict)
        afresh = _Run(self, self._field(None), Start(Mark(had_rows=True)), columns).loaded(strict)
        return afresh._replace(coverage=replace(afresh.coverage, restarted=True))


class _Below(NamedTuple):
    """The ranges up to the mark as they now are, and the spans of them to measure."""

    ranges: list[WatermarkRange]
    late: list[Span]
    overlaps: bool = False


class _Run:
    """One test's load, from one start."""

    def __init__(self, latest: Latest, field: Field, start: Start, columns: Columns) -> None:
        self._latest, self._field, self._columns = latest, field, columns
        self._counter = counter = latest.counter(latest.chosen, field)
        self._mark, self._batch = mark, _ = start
        ranges = mark.ranges or self._first_ranges()
        self._recount = recount = Recount(counter, ranges, columns)
        past = recount.first_pass(latest.now if counter.type.kind.is_time else None)
        self._new, self._ahead, self._unreadable = past.get(0), past.get(1), past.get(UNREADABLE)
        self._past = rows_in([each for each in (self._new, self._ahead) if each])
        self._debt = max(0, mark.debt - max(self._past, rows_in(ranges) // OLDEST_AGE))
        recount.routine(self._past)
        if not recount.is_whole and self._doubts_the_rest():
            self._recount_all()

    def finds_a_reload(self) -> bool:
        recount = self._recount
        if not recount.ranges:
            return self._mark.value is not None and not self._past
        lost_top, rewritten = self._lost_top(), bool(recount.having(RangeChange.REWRITTEN))
        if not recount.having(RangeChange.NONE):
            is_mixed = recount.having(RangeChange.GROWN) and recount.having(RangeChange.SHRUNK)
            return lost_top or rewritten or bool(is_mixed)
        if rows_in(recount.ranges) <= _FEW_ROWS:
            return lost_top or rewritten
        return lost_top and rewritten

    def loaded(self, strict: StrictTallies) -> LoadedRows:
        counter, mark, batch = self._counter, self._mark, self._batch
        ranges, late, overlaps = self._below(cache(lambda: strict(counter.relation)))
        if self._new:
            ranges += self._recount.split(self._recount.top, self._new)
        top = ranges[-1].high if ranges else None
        after, overlaps = mark.value, overlaps or mark.ahead
        is_nothing_new = not (self._past or late or mark.had_rows)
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
            self._end(ranges, top),
            is_nothing_new,
            unmarked=counter.nulls + (self._unreadable.rows if self._unreadable else 0),
            unmarked_rows=counter.relation.where(counter.value.is_(None)),
            part_of=None if after is None else (counter.relation, counter.selects(after, spans)),
        )

    def _first_ranges(self) -> Sequence[WatermarkRange]:
        """A mark of release 0.1.0 has no ranges, and knows only how many rows had its value."""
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
        return not self._past and mark_order(top and top.high) < mark_order(self._recount.top)

    def _doubts_the_rest(self) -> bool:
        """Whether the ranges that were not recounted may have changed, and it pays to look.

        Recounts that find nothing run up a debt, so a table whose writes are never explained is
        not read whole in each run.
        """
        mark, recount, stats = self._mark, self._recount, self._latest.stats()
        if mark.storage not in (None, stats.storage):
            return True
        surplus = 0
        if stats.rows is not None and mark.writes is not None:
            surplus = stats.rows - self._rows_past(mark.value) - self._gained(stats) - mark.writes
        if surplus > 0 or self._lost_top() or recount.having(RangeChange.REWRITTEN):
            return self._debt <= rows_in(recount.ranges)
        # Deletes may hide a backfill from a count of rows.
        return surplus < 0 and not stats.is_cumulative and not self._debt

    def _recount_all(self) -> None:
        recount = self._recount
        known = recount.having(RangeChange.GROWN, RangeChange.REWRITTEN)
        recount.count(range(len(recount.ranges)))
        is_same_storage = self._mark.storage == self._latest.stats().storage
        if is_same_storage and recount.having(RangeChange.GROWN, RangeChange.REWRITTEN) == known:
            self._debt += rows_in(recount.ranges)

    def _gained(self, stats: WriteStats) -> int:
        """What the recounted ranges explain of the engine's count."""
        growth = self._recount.growth().values()
        return sum(max(0, n) if stats.is_cumulative else n for n in growth)

    def _rows_past(self, value: Any) -> int:
        """Of the whole table, since the engine's count knows no condition."""
        latest = self._latest
        if latest.table is latest.chosen:
            is_old = value == self._mark.value
            return self._past if is_old else self._ahead.rows if self._ahead else 0
        counts = latest.counter(latest.table, self._field).counts(value, (), None, None)
        return counts[0].rows if 0 in counts else 0

    def _below(self, tallies: Callable[[], Sequence[Tally]]) -> _Below:
        """Deleted rows can hide a late one from the counts of a range that has shrunk.

        Such ranges are searched for rows that fail the test. If no single row can, they are
        measured again, unless retention or rows that moved up explain the loss.
        """
        recount, overlaps = self._recount, False
        # The rows of the mark's own value are often one partition, which was loaded again.
        shrunk = [at for at in recount.having(RangeChange.SHRUNK) if at < len(recount.ranges) - 1]
        if shrunk and not tallies():
            oldest = next(at for at in range(len(recount.ranges)) if recount.found.get(at, True))
            if -sum(n for at, n in recount.growth().items() if at > oldest and n < 0) > self._past:
                shrunk = [at for at in shrunk if at == oldest]
        ranges: list[WatermarkRange] = []
        late: list[Span] = []
        spans: list[Span] = []
        for at, before in enumerate(recount.ranges):
            if (now := recount.found.get(at, before._replace(age=before.age + 1))) is None:
                continue
            if at in shrunk or recount.change(at) is RangeChange.NONE:
                ranges.append(now)
                spans += [(now.low, now.high)] if at in shrunk else []
            elif parts := recount.by_value(recount.below(at), now):
                added = added_span(before, parts)
                ranges += parts
                late.append(added or (parts[0].low, parts[-1].high))
                overlaps |= added is None
        if spans and tallies() and (offending := self._offending(spans, tallies())):
            return _Below(ranges, [*late, offending], True)
        return _Below(ranges, late, overlaps)

    def _offending(self, spans: Sequence[Span], tallies: Sequence[Tally]) -> Span | None:
        counter = self._counter
        relation = counter.relation.where(sa.or_(*map(counter.within, spans)))
        rows = ScanQuery(relation, (), grouped=False)
        offends = sa.or_(*(tally.offends(rows) for tally in tallies))
        value = rows.computed("watermark", lambda: counter.value)
        totals: list[Expr] = [sa.func.min(value), sa.func.max(value), sa.func.count()]
        query = sa.select(*numbered(totals)).select_from(rows.top()).where(offends)
        ((low, high, count),) = relation.fetch(query)
        return (counter.python(low), counter.python(high)) if count else None

    def _end(self, ranges: Sequence[WatermarkRange], top: Any) -> Mark:
        end = Mark(top, ahead=bool(self._ahead), ranges=compacted(ranges), debt=self._debt)
        if is_always_whole(self._counter, ranges):
            return end
        mark, stats = self._mark, self._latest.stats()
        writes = None if stats.rows is None else stats.rows - self._rows_past(top)
        if writes is not None and stats.is_cumulative:
            # The count lags, so the next run may be the first to find this run's rows in it.
            seen = self._rows_past(mark.value) - self._rows_past(top) + self._gained(stats)
            earlier = mark.writes if mark.writes and mark.storage == stats.storage else 0
            writes = max(writes, min(earlier, writes) + seen)
        return replace(end, writes=writes, storage=stats.storage)


def _reading_of(mark: Any) -> Reading | None:
    if mark is None:
        return None
    if isinstance(mark, date):
        return Reading.TIME
    return Reading.NUMBER if is_number(mark) else Reading.STORED


def _field(relation: Relation, wanted: str, reading: Reading | None) -> Field:
    """Text is ordered as its mark is, and before it has one as what it mostly holds."""
    column = relation.column(wanted)
    if reading is None:
        reading = Reading.of(column.stored_kind())
        if reading is Reading.STORED and column.type.kind in (Kind.TEXT, Kind.OTHER):
            candidates = (Reading.NUMBER, Reading.TIME)
            reading = next((r for r in candidates if _mostly_reads(relation, wanted, r)), reading)
    field = relation.field(wanted, reading)
    if reading is Reading.STORED:
        relation.require_code_points(field, ordered=True)
    return field


def _mostly_reads(relation: Relation, wanted: str, reading: Reading) -> bool:
    value = relation.read(relation.field(wanted, reading)).value
    counts = relation.select(sa.func.count(value), sa.func.count(relation.cell(wanted)))
    ((readable, present),) = relation.fetch(counts)
    return bool(2 * readable > present)
