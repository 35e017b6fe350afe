"""Bounds on a metric, and the test of a value against them."""

import math
import operator
from datetime import date
from typing import Any, Literal

from msgspec import Struct

from dqcli.model.display import show_metric
from dqcli.model.values import is_day, utc

Level = Literal["warning", "error"]

# Just enough for the rounding error of a float sum.
_FLOAT_TOLERANCE = 1e-12


def _equal(value: Any, limit: Any) -> bool:
    if isinstance(value, float):
        return math.isclose(value, limit, rel_tol=_FLOAT_TOLERANCE)
    return bool(value == limit)


_TESTS = {
    "equals": _equal,
    "at_least": operator.ge,
    "above": operator.gt,
    "at_most": operator.le,
    "below": operator.lt,
}


class Bound(Struct, frozen=True, kw_only=True):
    """Limits on a metric's value. If they were derived from history, `basis` says how."""

    equals: Any = None
    at_least: Any = None
    above: Any = None
    at_most: Any = None
    below: Any = None
    alert: Level = "error"
    is_implied: bool = False
    basis: str = ""

    def limits(self) -> dict[str, Any]:
        return {test: limit for test in _TESTS if (limit := getattr(self, test)) is not None}

    def holds(self, value: Any) -> bool:
        for test, compare in _TESTS.items():
            limit = getattr(self, test)
            if limit is not None and not compare(*_comparable(value, limit)):
                return False
        return True

    def wording(self, metric: str) -> str:
        """Describe the limits, as in `at least 1 and below 5`."""

        def phrase(test: str, limit: Any) -> str:
            shown = show_metric("age" if metric == "age" else "", limit, in_full=True)
            return shown if test == "equals" else f"{test.replace('_', ' ')} {shown}"

        limits = " and ".join(phrase(*pair) for pair in self.limits().items())
        return f"{limits} ({self.basis})" if self.basis else limits


def _comparable(value: Any, limit: Any) -> tuple[Any, Any]:
    """Convert a value and a limit to one type. A date as a limit stands for its whole day."""
    if isinstance(value, float):
        return value, float(str(limit))
    if isinstance(value, date):
        return (utc(value).date(), limit) if is_day(limit) else (utc(value), limit)
    return value, limit
