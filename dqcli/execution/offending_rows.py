"""Fetches the rows behind a finding: a few of their values as examples, or all of them."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, compress
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa

from dqcli.aggregates.scan_query import ScanQuery
from dqcli.aggregates.tallies import EXAMPLES, Nulls, Tally
from dqcli.execution.jobs import Job
from dqcli.execution.statement import SegmentKey, numbered, sort_key
from dqcli.execution.strategies.base import declining_at_limits
from dqcli.model import notation
from dqcli.model.errors import Declined, MeasureError
from dqcli.model.results import MASK
from dqcli.sql.elements import Expr, flag, sql_string
from dqcli.sql.relation import Relation

if TYPE_CHECKING:
    from dqcli.io.sources.frames.frame import Frame

Row = Sequence[str | None]
# The segments in which each tally broke a bound.
_Broken = dict[Tally, set[SegmentKey]]

# Enough rows to hold a few different values, and few enough that a scan for them stops early.
_ROWS_SEEN = 500
_MASKED = sql_string(MASK)


class OffendingRows:
    """The rows behind one job's findings, without the values of its `masked` columns."""

    def __init__(self, job: Job, masked: Collection[str]) -> None:
        self._job, self._masked = job, masked
        self._broken: dict[Relation, _Broken] = defaultdict(dict)
        self._examples: dict[Tally, dict[SegmentKey, list[Any]]] = {}

    def add(self, tally: Tally, segment: SegmentKey) -> None:
        """Note that a tally broke a bound in a segment, so that `rows` has its rows there."""
        if self._job.frame is None:
            self._broken[self._relation(tally)].setdefault(tally, set()).add(segment)

    def examples(self, tally: Tally, segment: SegmentKey) -> list[Any]:
        """Return a few offending values. One of several columns is a mapping."""
        if tally not in self._examples:
            self._examples[tally] = {}
            # The verdict stands without them.
            with suppress(MeasureError):
                self._examples[tally] = self._fetch_examples(tally)
        return self._examples[tally].get(segment, [])

    def rows(self) -> list[Iterator[Row]]:
        """Return, as text, the rows of the added tallies and those that `latest` never reaches."""
        job = self._job
        parts = [self._offenders(relation, own) for relation, own in self._broken.items()]
        if job.error is None and job.loaded.unmarked and job.loaded.unmarked_rows:
            parts.append(self._all_rows(job.loaded.unmarked_rows))
        return parts

    def _relation(self, tally: Tally) -> Relation:
        """Return the rows to search. A key's offenders include rows that the load left out."""
        loaded = self._job.loaded
        for unjudged in loaded.unjudged:
            if unjudged.tally == tally:
                return unjudged.rows
        return (tally.needs_groups and loaded.sharing_keys) or self._job.relation

    def _fetch_examples(self, tally: Tally) -> dict[SegmentKey, list[Any]]:
        if (frame := self._job.frame) is not None:
            return {(): sorted(set(_frame_examples(frame, tally, self._masked)))[:EXAMPLES]}
        relation, by = self._relation(tally), self._job.by
        fields = [f for f in tally.example_fields(relation) if f.column not in self._masked]
        if not fields:
            return {}
        rows = ScanQuery(relation, by, grouped=tally.needs_groups, has_many_values=True)
        offends, values = tally.offends(rows), [rows.value(field) for field in fields]
        query = sa.select(*numbered([*rows.segments, *values])).select_from(rows.top())
        found: dict[SegmentKey, set[tuple[Any, ...]]] = defaultdict(set)
        for row in relation.fetch(query.where(offends).limit(_ROWS_SEEN)):
            read = tuple(map(rows.python, (*by, *fields), row))
            found[read[: len(by)]].add(read[len(by) :])
        names = [field.column for field in fields]
        return {
            segment: [
                key[0] if len(tally.fields) == 1 else dict(zip(names, key, strict=True))
                for key in sorted(keys, key=_natural_order)[:EXAMPLES]
            ]
            for segment, keys in found.items()
        }

    def _offenders(self, relation: Relation, tallies: _Broken) -> Iterator[Row]:
        """Yield every row that offends a tally in one of that tally's segments."""
        job, rows = self._job, ScanQuery(relation, self._job.by, grouped=False)
        conditions = [tally.offends(rows) for tally in tallies]
        cells = [
            _MASKED if name in self._masked else rows.computed(name, partial(_text, relation, name))
            for name in relation.columns
        ]
        columns = numbered([*rows.segments, *map(flag, conditions), *cells])
        query = sa.select(*columns).select_from(rows.top()).where(sa.or_(*conditions))
        # Only the loaded rows are ever copied from their source.
        session = job.session if relation is job.relation else job.source_session
        first_cell = len(columns) - len(cells)
        for row in chain.from_iterable(session.stream(query)):
            segment = tuple(map(rows.python, job.by, row))
            flags = row[len(job.by) : first_cell]
            if any(segment in segments for segments in compress(tallies.values(), flags)):
                yield row[first_cell:]

    def _all_rows(self, relation: Relation) -> Iterator[Row]:
        cells = [_MASKED if n in self._masked else _text(relation, n) for n in relation.columns]
        for batch in self._job.source_session.stream(relation.select(*numbered(cells))):
            yield from batch


def _text(relation: Relation, name: str) -> Expr:
    try:
        return relation.dialect.text(relation.cell(name), relation.column(name).type)
    except MeasureError:
        # These are for people to read, so an engine's own spelling will do where ours fails.
        return relation.dialect.cast_text(relation.cell(name))


def _frame_examples(frame: "Frame", tally: Tally, masked: Collection[str]) -> list[Any]:
    from dqcli.io.sources.frames.column_reader import FieldArrays

    if isinstance(tally, Nulls) or len(tally.fields) != 1 or tally.fields[0].column in masked:
        return []
    with suppress(Declined), declining_at_limits():
        return tally.array_offenders(FieldArrays(frame).of(tally.fields)).first(_ROWS_SEEN)
    return []


def _natural_order(values: Sequence[Any]) -> Any:
    """Sort numbers by value, also where a file holds them as text."""
    return sort_key([float(value) if _spells_number(value) else value for value in values])


def _spells_number(value: Any) -> bool:
    return isinstance(value, str) and bool(re.fullmatch(notation.NUMBER, value))
