"""Bounds on a metric, and whether a value keeps them."""

import math
import operator
from datetime import date
from typing import Any

from msgspec import Struct

from dqcli.model.display import show_metric
from dqcli.model.results import Level
from dqcli.model.values import is_day, utc

# Wide enough for the rounding of a float sum, and for no real difference.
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
    """Limits that were worked out from earlier results say how in `basis`."""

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
        for test, is_kept in _TESTS.items():
            if (limit := getattr(self, test)) is not None and not is_kept(*_alike(value, limit)):
                return False
        return True

    def wording(self, metric: str) -> str:
        def phrase(test: str, limit: Any) -> str:
            shown = show_metric("age" if metric == "age" else "", limit, in_full=True)
            return shown if test == "equals" else f"{test.replace('_', ' ')} {shown}"

        limits = " and ".join(phrase(*pair) for pair in self.limits().items())
        return f"{limits} ({self.basis})" if self.basis else limits


def _alike(value: Any, limit: Any) -> tuple[Any, Any]:
    """Both in one type. A limit that is a date stands for that whole day."""
    if isinstance(value, float):
        return value, float(str(limit))
    if isinstance(value, date):
        return (utc(value).date(), limit) if is_day(limit) else (utc(value), limit)
    return value, limit
