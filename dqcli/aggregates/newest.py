"""The newest date or time that is not in the future."""

from datetime import date, datetime, timedelta

import sqlalchemy as sa

from dqcli.aggregates.base import FieldAggregate, QueryResult
from dqcli.aggregates.scan_query import ScanQuery
from dqcli.arrays.base import Array
from dqcli.model.states import Extremes
from dqcli.model.values import is_day, utc
from dqcli.sql.elements import Expr

# Clocks differ, and rows are written while a run goes on.
CLOCK_SKEW = timedelta(minutes=15)
# How far the first time zone is ahead of UTC.
_EARLIEST_ZONE = timedelta(hours=14)


class Newest(FieldAggregate, frozen=True):
    """The latest value up to `until`, as both ends of its state. None is no limit.

    Where there is no such value, a date that is already today in some time zone stands in.
    """

    until: datetime | None

    compares = "order"

    def select(self, rows: ScanQuery) -> list[Expr]:
        value = past = rows.value(self.field)
        if self.until is not None:
            past = sa.case((value <= rows.constant(self.field, self.until), value))
        return [rows.dialect.extremes(value)[0], rows.dialect.extremes(past)[1]]

    def state(self, answer: QueryResult, rows: ScanQuery) -> Extremes:
        return self._state(*(rows.python(self.field, end) for end in answer.columns))

    def array_state(self, values: Array) -> Extremes:
        ends = past = values.extremes()
        if self.until and ends.high is not None and utc(ends.high) > self.until:
            past = values.beyond("<=", self.until).extremes()
        return self._state(ends.low, past.high)

    def _state(self, oldest: date | None, newest: date | None) -> Extremes:
        if newest is None and self.until and oldest and is_day(oldest):
            newest = oldest if utc(oldest) - self.until <= _EARLIEST_ZONE else None
        return Extremes(newest, newest)
