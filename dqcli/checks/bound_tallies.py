"""Finds the tallies whose rows are the ones that break a check's bounds."""

from dqcli.aggregates.base import Aggregate
from dqcli.aggregates.statistics import LengthRange, MinMax
from dqcli.aggregates.tallies import OutOfBounds, Tally
from dqcli.arrays.base import Comparison
from dqcli.checks.check import Check
from dqcli.model.expectations import Bound
from dqcli.sql.relation import Relation

_OUTSIDE: dict[str, Comparison] = {"at_least": "<", "above": "<=", "at_most": ">", "below": ">="}


def strict_tallies(check: Check, relation: Relation) -> list[Tally]:
    """Return the tallies in which any one row, taken by itself, fails the test."""
    aggregates = {} if check.parent else check.aggregates(relation)
    found: list[Tally] = []
    for name, bounds in check.expect.items():
        metric = check.metrics.get(name)
        aggregate = aggregates.get(metric.needs[0]) if metric else None
        for bound in (bound for bound in bounds if bound.alert == "error"):
            if not isinstance(aggregate, Tally):
                found += tallies_beyond(aggregate, name, bound)
            elif 0 in (bound.equals, bound.at_most) and not aggregate.needs_groups:
                found.append(aggregate)
    return found


def tallies_beyond(aggregate: Aggregate | None, metric: str, bound: Bound) -> list[Tally]:
    """Return the tallies of the values past a bound on an extreme; none for a mean or the like."""
    if not isinstance(aggregate, MinMax | LengthRange) or not metric.startswith(("min", "max")):
        return []
    side = "<" if metric.startswith("min") else ">"
    return [
        OutOfBounds((aggregate.field,), _OUTSIDE[test], limit, isinstance(aggregate, LengthRange))
        for test, limit in bound.limits().items()
        if _OUTSIDE.get(test, "").startswith(side)
    ]
