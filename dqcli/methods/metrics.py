"""What a metric is, and those that several methods share."""

from collections.abc import Callable
from typing import Any, Literal

from msgspec import Struct

from dqcli.model.states import Count

Scale = Literal["number", "text", "time", "duration", "list"]


class NotMeasured(Exception):
    """Raised with the reason by a metric that has to be left out."""


class Metric(Struct, frozen=True):
    """`finish` makes the value from the states of the roles in `needs`.

    `reveals` says that the value may give away one of the column's own.
    """

    description: str
    needs: tuple[str, ...]
    finish: Callable[..., Any]
    scale: Scale = "number"
    reveals: bool = False


def tally(role: str, description: str) -> Metric:
    return Metric(description, (role,), lambda count: count.rows)


def lowest(role: str, description: str, scale: Scale = "number", *, reveals: bool = True) -> Metric:
    return Metric(description, (role,), lambda extremes: extremes.low, scale, reveals)


def highest(
    role: str, description: str, scale: Scale = "number", *, reveals: bool = True
) -> Metric:
    return Metric(description, (role,), lambda extremes: extremes.high, scale, reveals)


def same(state: Any) -> Any:
    return state


def _percent(part: Count, whole: Count) -> float | None:
    return 100 * part.rows / whole.rows if whole.rows else None


ROWS = {"count": tally("rows", "the rows loaded")}
ROWS_AND_NULLS = {
    **ROWS,
    "nulls": tally("nulls", "the rows that are NULL"),
    "pctnull": Metric("their share, from 0 to 100", ("nulls", "rows"), _percent),
}
DISTINCT = Metric("the number of different values", ("distinct",), same)
TOP_TEN = Metric("the ten commonest values, with counts", ("topten",), same, "list", reveals=True)
