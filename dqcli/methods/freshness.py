from datetime import datetime
from typing import Annotated

from dqcli.aggregates.base import Aggregate
from dqcli.aggregates.statistics import Ends
from dqcli.methods.base import OnColumn, Subject, rows_and_nulls
from dqcli.methods.metrics import ROWS_AND_NULLS, Metric, highest, lowest
from dqcli.model.expectations import Bound
from dqcli.model.keys import doc
from dqcli.model.states import Extremes
from dqcli.model.values import Duration, end_of, is_day
from dqcli.sql.columns import Reading


def _age(ends: Extremes, now: datetime) -> float | None:
    if ends.high is None:
        return None
    seconds = (now - end_of(ends.high)).total_seconds()
    return max(0.0, seconds) if is_day(ends.high) else seconds


class Freshness(OnColumn, frozen=True):
    """Checks how old the newest row is."""

    max_age: Annotated[Duration | None, doc("The greatest age allowed, such as 36h.")] = None

    name = "freshness"
    is_incremental = False
    metrics = {
        **ROWS_AND_NULLS,
        "newest": highest("ends", "the latest date or time", "time"),
        "age": Metric("seconds since then", ("ends", "now"), _age, "duration", reveals=True),
    }

    def aggregates(self, subject: Subject) -> dict[str, Aggregate]:
        field = subject.shape.field(self.column, Reading.TIME)
        return {**rows_and_nulls(field), "ends": Ends(field)}

    def optional(self) -> dict[str, Metric]:
        return {"oldest": lowest("ends", "the earliest date or time", "time")}

    def implied(self) -> dict[str, Bound]:
        return {} if self.max_age is None else {"age": Bound(at_most=self.max_age.total_seconds())}
