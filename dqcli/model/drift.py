"""Expectations whose limits come from a test's own earlier results."""

from decimal import Decimal
from typing import Annotated, Literal, Self

from msgspec import Struct

from dqcli.model.expectations import Bound, Level
from dqcli.model.values import EXACT, parse_number, text_of
from dqcli.model.yaml_keys import InvalidKey, doc

DISTANCES = {
    "drift": "the share of values that would have to move, from 0 to 1",
    "psi": "the population stability index",
    "changed": "columns that were added, dropped or given another type",
}
"""Metrics of two results: a run and the one before it, or the two sides of a comparison."""


class Margin(Struct, frozen=True):
    """A size of change: an absolute amount, or a percentage."""

    size: int | Decimal
    is_percentage: bool = False

    @classmethod
    def parse(cls, text: str) -> Self:
        digits = text.strip().removesuffix("%")
        try:
            if (size := parse_number(digits)) >= 0:
                return cls(size, digits != text.strip())
        except ValueError:
            pass
        raise ValueError(f"'{text}' is no size of a change. Write it like 20% or 500, unsigned.")

    def of(self, value: Decimal) -> Decimal:
        """Return the margin as an amount, for this base value."""
        if not self.is_percentage:
            return Decimal(self.size)
        return EXACT.multiply(value.copy_abs(), self.size).scaleb(-2, EXACT)

    def __str__(self) -> str:
        return text_of(self.size) + "%" * self.is_percentage


class Change(Struct, frozen=True):
    """How far a metric may rise and fall from the last run."""

    up: Margin | None
    down: Margin | None


class Usual(Struct, frozen=True):
    """A band around what the trend and the weekday lead one to expect."""

    deviations: Annotated[
        float, doc("The band's half-width, in standard errors of the forecast.", gt=0, le=100)
    ] = 3.0
    tolerance: Annotated[Margin, doc("A difference that is never unusual, like 1% or 5.")] = Margin(
        1, True
    )
    side: Annotated[Literal["both", "low", "high"], doc("Which values can be unusual.")] = "both"
    runs: Annotated[int, doc("How many earlier runs are read.", ge=5, le=1000)] = 56
    min_runs: Annotated[int, doc("How many are needed.", ge=5)] = 14

    def __post_init__(self) -> None:
        if self.min_runs > self.runs:
            message = f"'min_runs' is {self.min_runs}, but only {self.runs} 'runs' are read."
            raise InvalidKey("runs", f"{message} Raise 'runs', or lower 'min_runs'.")


Warmup = Literal["warning", "note"]


class Watch(Struct, frozen=True):
    """An expectation that is judged against history. `rule` is a `Bound` only for a distance."""

    metric: str
    rule: Change | Usual | Bound
    alert: Level
    warmup: Warmup = "warning"
