from datetime import date, datetime, timedelta
from typing import Annotated

import sqlalchemy as sa
from msgspec import field

from dqcli.commands.prepare.query import casts
from dqcli.commands.prepare.query.cte import Cte
from dqcli.commands.prepare.step_base import Step, StepContext
from dqcli.model.kinds import Kind
from dqcli.model.values import Duration, utc
from dqcli.model.yaml_keys import InvalidKey, doc
from dqcli.sql.elements import raw_sql


class WindowStep(Step, frozen=True):
    """Keeps the rows of a period."""

    column: Annotated[str, doc("A column of dates or times.")]
    start: Annotated[date | None, doc("The first date or time.")] = field(default=None, name="from")
    until: Annotated[date | None, doc("The first date or time that is left out.")] = None
    last: Annotated[Duration | None, doc("Instead of `from`: so long before `until`, or now.")] = (
        None
    )

    def __post_init__(self) -> None:
        if not (self.start or self.until or self.last):
            raise InvalidKey("column", "A window needs 'from', 'until' or 'last'.")
        if self.start and self.last:
            raise InvalidKey("last", "Give either 'from' or 'last'.")
        if self.start and self.until and utc(self.start) >= utc(self.until):
            raise InvalidKey("until", "'until' is left out, so it must come after 'from'.")

    def apply(self, rows: Cte, context: StepContext) -> Cte:
        until = self.until or (context.now if self.last else None)
        start = utc(until) - self.last if until and self.last else self.start
        time = casts.time(rows, self.column)
        of_days = time.kind is Kind.DATE

        def bound(limit: date) -> sa.ColumnElement[date]:
            moment = _next_midnight(utc(limit)) if of_days else utc(limit)
            return raw_sql(rows.generator.time(moment, zoned=bool(time.type and time.type.zoned)))

        # The column stands bare where it can, so that an index on it serves.
        after = [time.value >= bound(start)] if start else []
        before = [time.value < bound(until)] if until else []
        return rows.where(sa.and_(*after, *before))


def _next_midnight(time: datetime) -> date:
    is_midnight = time == utc(time.date())
    return time.date() if is_midnight or time.date() == date.max else time.date() + timedelta(1)
