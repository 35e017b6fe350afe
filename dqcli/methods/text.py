import re
import warnings
from typing import Annotated

from dqcli.aggregates.base import Aggregate
from dqcli.aggregates.statistics import Commonest, Distinct, Ends, Lengths
from dqcli.aggregates.tallies import Mismatches
from dqcli.methods.base import NONE, SOME_VALUES, OnColumn, Subject, rows_and_nulls
from dqcli.methods.metrics import DISTINCT, ROWS_AND_NULLS, TOP_TEN, Metric, highest, lowest, tally
from dqcli.model.expectations import Bound
from dqcli.model.keys import InvalidKey, doc
from dqcli.sql.columns import Reading


class Text(OnColumn, frozen=True):
    """Profiles a column of text, and checks it against a pattern."""

    pattern: Annotated[str | None, doc("A regular expression for the whole value.")] = None

    name = "text"
    metrics = {
        **ROWS_AND_NULLS,
        "distinct": DISTINCT,
        "min": lowest("ends", "the first value by code point", "text"),
        "max": highest("ends", "the last value by code point", "text"),
        "minlength": lowest("lengths", "the fewest characters", reveals=False),
        "maxlength": highest("lengths", "the most characters", reveals=False),
        "topten": TOP_TEN,
        "invalid": tally("invalid", "values that do not match `pattern`"),
    }

    def __post_init__(self) -> None:
        if self.pattern is not None:
            _check_pattern(self.pattern)

    def aggregates(self, subject: Subject) -> dict[str, Aggregate]:
        field = subject.shape.field(self.column, Reading.TEXT)
        return {
            **rows_and_nulls(field),
            "distinct": Distinct(field),
            "ends": Ends(field),
            "lengths": Lengths(field),
            "topten": Commonest(field, 10),
            "invalid": Mismatches((field,), self.pattern or ""),
        }

    def offered(self) -> dict[str, Metric]:
        return self.metrics_without("invalid") if self.pattern is None else self.metrics

    def implied(self) -> dict[str, Bound]:
        return {} if self.pattern is None else {"invalid": NONE, **SOME_VALUES}


def _check_pattern(pattern: str) -> None:
    if re.search(r"\[:[a-z]+:\]", pattern):
        message = "Engines disagree on classes such as [:alpha:]. Write [A-Za-z] or the like."
        raise InvalidKey("pattern", message)
    try:
        with warnings.catch_warnings(action="ignore", category=FutureWarning):
            re.compile(pattern, re.ASCII)
    except (re.error, ValueError, OverflowError, RecursionError) as error:
        raise InvalidKey("pattern", f"The pattern is no regular expression: {error}.") from None
