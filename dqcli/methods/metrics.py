"""The `Metric` class, and the metrics that several methods share."""

from collections.abc import Callable
from typing import Any, Literal

from msgspec import Struct

from dqcli.model.states import Count

Scale = Literal["number", "text", "time", "duration", "list"]


class NotMeasured(Exception):
    """Raised by a metric that has to be left out. The message says why."""


class Metric(Struct, frozen=True):
    """A measured figure. `finish` computes it from the states of the roles in `needs`.

    `reveals` is set if it may equal one of the column's values, so that a mask hides it.
    `derived_from` names the counts that a share is made from: a bound on the share replaces their
    default bounds, and its offending rows are theirs.
    """

    description: str
    needs: tuple[str, ...]
    finish: Callable[..., Any]
    scale: Scale = "number"
    reveals: bool = False
    derived_from: tuple[str, ...] = ()


def tally(role: str, description: str) -> Metric:
    """Make a metric that counts the rows of a tally."""
    return Metric(description, (role,), lambda count: count.rows)


def lowest(role: str, description: str, scale: Scale = "number", *, reveals: bool = True) -> Metric:
    return Metric(description, (role,), lambda extremes: extremes.low, scale, reveals)


def highest(
    role: str, description: str, scale: Scale = "number", *, reveals: bool = True
) -> Metric:
    return Metric(description, (role,), lambda extremes: extremes.high, scale, reveals)


def identity(state: Any) -> Any:
    """Return a state that is itself the metric's value."""
    return state


def share_without(description: str, *counts: str) -> Metric:
    """Make a metric for the share of rows that none of these disjoint tallies counts."""
    return Metric(description, ("rows", *counts), _rest, derived_from=counts)


def compliance(*counts: str) -> dict[str, Metric]:
    """Make the metric `compliance`: the share of non-NULL rows that no given tally counts."""

    def finish(rows: Count, nulls: Count, *parts: Count) -> float | None:
        return _rest(Count(rows.rows - nulls.rows), *parts)

    description = "the share of values that pass, from 0 to 1"
    return {
        "compliance": Metric(description, ("rows", "nulls", *counts), finish, derived_from=counts)
    }


def _rest(whole: Count, *parts: Count) -> float | None:
    return (whole.rows - sum(part.rows for part in parts)) / whole.rows if whole.rows else None


def percent(part: Count, whole: Count) -> float | None:
    return 100 * part.rows / whole.rows if whole.rows else None


ROWS = {"count": tally("rows", "the rows loaded")}
ROWS_AND_NULLS = {
    **ROWS,
    "nulls": tally("nulls", "the rows that are NULL"),
    "pctnull": Metric("their share, from 0 to 100", ("nulls", "rows"), percent),
}
COMPLETENESS = share_without("the share of rows that are not NULL, from 0 to 1", "nulls")
DISTINCT = Metric("the number of different values", ("distinct",), identity)
TOP_TEN = Metric(
    "the ten commonest values, with counts", ("topten",), identity, "list", reveals=True
)
