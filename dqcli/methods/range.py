"""The method `range`: lower and upper limits on a column's values."""

from datetime import date
from decimal import Decimal
from typing import Annotated, Literal

from dqcli.aggregates.base import Aggregate
from dqcli.aggregates.statistics import Distinct
from dqcli.aggregates.tallies import OutOfBounds, Unreadable
from dqcli.methods.base import NOT_ALL_NULL, ZERO, OnColumn, Subject, rows_and_nulls
from dqcli.methods.metrics import DISTINCT, ROWS_AND_NULLS, Metric, compliance, tally
from dqcli.model.expectations import Bound
from dqcli.model.values import end_of, is_day, utc
from dqcli.model.yaml_keys import InvalidKey, doc
from dqcli.sql.columns import Field, ReadAs

End = Decimal | date | None
Inclusive = Literal["both", "low", "high", "neither"]


class Range(OnColumn, frozen=True):
    """Counts the numbers or dates that lie outside a range."""

    range: Annotated[tuple[End, ...], doc("[low, high]; null leaves an end open.")]
    inclusive: Annotated[Inclusive, doc("The ends that are in it: both, low, high or neither.")] = (
        "both"
    )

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
        if low == high and self.inclusive != "both":
            raise InvalidKey("range", "No value lies in this range. Widen it, or drop 'inclusive'.")
        if is_backward:
            raise InvalidKey("range", "The range's low end is above its high end. Swap them.")

    @property
    def is_of_times(self) -> bool:
        return any(isinstance(end, date) for end in self.range)

    def aggregates(self, subject: Subject) -> dict[str, Aggregate]:
        low, high = self.range
        field = subject.shape.field(self.column, ReadAs.TIME if self.is_of_times else ReadAs.NUMBER)
        has_low, has_high = self.inclusive in ("both", "low"), self.inclusive in ("both", "high")
        return {
            **rows_and_nulls(field),
            "distinct": Distinct(field),
            "toolow": OutOfBounds((field,), "<", low) if has_low else _at_or_below(field, low),
            "toohigh": _above(field, high) if has_high else OutOfBounds((field,), ">=", high),
            "invalid": Unreadable((field,)),
        }

    def optional_metrics(self) -> dict[str, Metric]:
        return compliance("toolow", "toohigh", "invalid")

    def implied(self) -> dict[str, Bound]:
        return {"toolow": ZERO, "toohigh": ZERO, "invalid": ZERO, **NOT_ALL_NULL}


def _above(field: Field, end: End) -> OutOfBounds:
    """Count the values above an end. An end that is a date includes its whole day."""
    if isinstance(end, date) and is_day(end):
        return OutOfBounds((field,), ">=", None if end == date.max else end_of(end))
    return OutOfBounds((field,), ">", end)


def _at_or_below(field: Field, end: End) -> OutOfBounds:
    """Count the values at or below an end. An end that is a date includes its whole day."""
    if isinstance(end, date) and is_day(end):
        return OutOfBounds((field,), "<", end_of(end))
    return OutOfBounds((field,), "<=", end)
