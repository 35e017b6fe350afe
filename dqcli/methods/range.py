from datetime import date
from decimal import Decimal
from typing import Annotated

from dqcli.aggregates.base import Aggregate
from dqcli.aggregates.statistics import Distinct
from dqcli.aggregates.tallies import Beyond, Unreadable
from dqcli.methods.base import NONE, SOME_VALUES, OnColumn, Subject, rows_and_nulls
from dqcli.methods.metrics import DISTINCT, ROWS_AND_NULLS, tally
from dqcli.model.expectations import Bound
from dqcli.model.keys import InvalidKey, doc
from dqcli.model.values import end_of, is_day, utc
from dqcli.sql.columns import Reading

End = Decimal | date | None


class Range(OnColumn, frozen=True):
    """Counts the numbers or dates that lie outside a range."""

    range: Annotated[tuple[End, ...], doc("[low, high], both included; null leaves an end open.")]

    name = "range"
    metrics = {
        **ROWS_AND_NULLS,
        "distinct": DISTINCT,
        "toolow": tally("toolow", "values below the range"),
        "toohigh": tally("toohigh", "values above the range"),
        "invalid": tally("invalid", "infinities, and text that is no number or date"),
    }

    def __post_init__(self) -> None:
        if len(self.range) != 2 or self.range == (None, None):
            raise InvalidKey("range", "Write the range as [low, high], with null for one open end.")
        low, high = self.range
        if low is None or high is None:
            return
        if isinstance(low, date) and isinstance(high, date):
            is_backward = utc(low).date() > high if is_day(high) else utc(low) > high
        elif isinstance(low, date) or isinstance(high, date):
            raise InvalidKey("range", "A range is of two numbers or of two dates.")
        else:
            is_backward = low > high
        if is_backward:
            raise InvalidKey("range", "The range's low end is above its high end. Swap them.")

    @property
    def is_of_times(self) -> bool:
        return any(isinstance(end, date) for end in self.range)

    def aggregates(self, subject: Subject) -> dict[str, Aggregate]:
        low, high = self.range
        field = subject.shape.field(
            self.column, Reading.TIME if self.is_of_times else Reading.NUMBER
        )
        # A last day is in the range until it ends.
        too_high = Beyond((field,), ">", high)
        if isinstance(high, date) and is_day(high):
            too_high = Beyond((field,), ">=", None if high == date.max else end_of(high))
        return {
            **rows_and_nulls(field),
            "distinct": Distinct(field),
            "toolow": Beyond((field,), "<", low),
            "toohigh": too_high,
            "invalid": Unreadable((field,)),
        }

    def implied(self) -> dict[str, Bound]:
        return {"toolow": NONE, "toohigh": NONE, "invalid": NONE, **SOME_VALUES}
