"""The method `freshness`: the age of the newest row."""

from datetime import datetime
from typing import Annotated

from dqcli.aggregates.base import Aggregate
from dqcli.aggregates.newest import CLOCK_SKEW, Newest
from dqcli.aggregates.statistics import MinMax
from dqcli.aggregates.tallies import OutOfBounds, Unreadable
from dqcli.methods.base import ZERO, OnColumn, Subject, rows_and_nulls
from dqcli.methods.metrics import ROWS_AND_NULLS, Metric, highest, lowest, tally
from dqcli.model.expectations import Bound
from dqcli.model.states import Extremes
from dqcli.model.values import Duration, end_of
from dqcli.model.yaml_keys import doc
from dqcli.sql.columns import ReadAs


def _age(newest: Extremes, now: datetime) -> float | None:
    return None if newest.high is None else max(0.0, (now - end_of(newest.high)).total_seconds())


class Freshness(OnColumn, frozen=True):
    """Checks how old the newest row is, leaving out rows that are dated in the future."""

    max_age: Annotated[Duration | None, doc("The greatest age allowed, such as 36h.")] = None

    name = "freshness"
    is_incremental = False
    metrics = {
        **ROWS_AND_NULLS,
        "newest": highest("newest", "the latest date or time that is not in the future", "time"),
        "age": Metric("seconds since then", ("newest", "now"), _age, "duration", reveals=True),
        "future": tally("future", "values over 15 minutes in the future"),
        "invalid": tally("invalid", "infinities, and text that is no date"),
    }

    def aggregates(self, subject: Subject) -> dict[str, Aggregate]:
        field = subject.shape.field(self.column, ReadAs.TIME)
        until = subject.now + CLOCK_SKEW if subject.now else None
        return {
            **rows_and_nulls(field),
            "newest": Newest(field, until),
            "ends": MinMax(field),
            "future": OutOfBounds((field,), ">", until),
            "invalid": Unreadable((field,)),
        }

    def optional_metrics(self) -> dict[str, Metric]:
        return {"oldest": lowest("ends", "the earliest date or time", "time")}

    def implied(self) -> dict[str, Bound]:
        """Always bound `age`, so that a column with no date in it fails."""
        if self.max_age is None:
            return {"age": Bound(at_least=0), "invalid": ZERO}
        return {"age": Bound(at_most=self.max_age.total_seconds()), "invalid": ZERO}
