"""The method `text`: a profile of a text column, with checks of its pattern and length."""

from typing import Annotated

from dqcli.aggregates.base import Aggregate
from dqcli.aggregates.statistics import Distinct, LengthRange, MinMax, TopK
from dqcli.aggregates.tallies import Mismatches, OutOfBounds
from dqcli.methods.base import NOT_ALL_NULL, ZERO, OnColumn, Subject, rows_and_nulls
from dqcli.methods.metrics import (
    DISTINCT,
    ROWS_AND_NULLS,
    TOP_TEN,
    Metric,
    compliance,
    highest,
    lowest,
    tally,
)
from dqcli.model.expectations import Bound
from dqcli.model.yaml_keys import InvalidKey, doc
from dqcli.sql.columns import ReadAs
from dqcli.sql.regex.matching import check_pattern


class Text(OnColumn, frozen=True):
    """Profiles a column of text, and checks it against a pattern."""

    pattern: Annotated[str | None, doc("A regular expression for the whole value.")] = None
    length: Annotated[
        tuple[int | None, ...], doc("[fewest, most] characters; null leaves an end open.")
    ] = ()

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
        "tooshort": tally("tooshort", "values shorter than `length` allows"),
        "toolong": tally("toolong", "values longer than `length` allows"),
    }

    def __post_init__(self) -> None:
        if self.pattern is not None:
            _check_pattern(self.pattern)
        if self.length:
            _check_length(self.length)

    def aggregates(self, subject: Subject) -> dict[str, Aggregate]:
        field = subject.shape.field(self.column, ReadAs.TEXT)
        fewest, most = self.length or (None, None)
        return {
            **rows_and_nulls(field),
            "distinct": Distinct(field),
            "ends": MinMax(field),
            "lengths": LengthRange(field),
            "topten": TopK(field, 10),
            "invalid": Mismatches((field,), self.pattern or ""),
            "tooshort": OutOfBounds((field,), "<", fewest, of_length=True),
            "toolong": OutOfBounds((field,), ">", most, of_length=True),
        }

    def default_metrics(self) -> dict[str, Metric]:
        return self.metrics_without(*{"invalid", "tooshort", "toolong"}.difference(self._tallies))

    def optional_metrics(self) -> dict[str, Metric]:
        """Offer `compliance`. With a pattern it ignores the length, as a value can break both."""
        if self.pattern is not None:
            return compliance("invalid")
        return compliance(*self._tallies) if self.length else {}

    def implied(self) -> dict[str, Bound]:
        return dict.fromkeys(self._tallies, ZERO) | NOT_ALL_NULL if self._tallies else {}

    @property
    def _tallies(self) -> list[str]:
        """The metrics that count offending values, given these keys."""
        of_pattern = [] if self.pattern is None else ["invalid"]
        return [*of_pattern, "tooshort", "toolong"] if self.length else of_pattern


def _check_length(length: tuple[int | None, ...]) -> None:
    ends = [end for end in length if end is not None]
    if len(length) != 2 or not ends or not 0 <= ends[0] <= ends[-1] < 2**31:
        raise InvalidKey(
            "length", "Write the length as [fewest, most], with null for one open end."
        )


def _check_pattern(pattern: str) -> None:
    try:
        check_pattern(pattern)
    except ValueError as error:
        raise InvalidKey("pattern", str(error)) from None
