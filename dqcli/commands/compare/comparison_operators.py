"""Whether a relation holds between two values, and how far off they are if not."""

import math
from datetime import date
from fractions import Fraction
from typing import Any

from msgspec.structs import replace

from dqcli.model.agreements import Agreement, Relation
from dqcli.model.compare_report import Comparison
from dqcli.model.results import Status
from dqcli.model.values import is_number, text_of, utc

_TOLERANCE = 1e-9
# A larger one might not fit in a float.
_MAX_DISCREPANCY = 10**300

# The signs of `after - before` that each relation allows.
_ALLOWED: dict[Relation, tuple[int, ...]] = {
    "equal": (0,),
    "nondecreasing": (0, 1),
    "nonincreasing": (-1, 0),
    "increasing": (1,),
    "decreasing": (-1,),
}


def holds(relation: Relation, before: Any, after: Any) -> bool:
    return _direction(before, after) in _ALLOWED[relation]


def discrepancy(before: Any, after: Any) -> Fraction | None:
    """The change in percent of `before`, or None where that has no meaning."""
    if not (is_number(before) and is_number(after)) or before == 0:
        return None
    return 100 * abs(_fraction(after) - _fraction(before)) / abs(_fraction(before))


def as_broken(found: Comparison, size: Fraction | None, agreement: Agreement) -> Comparison:
    """Give a comparison its discrepancy, and the gravest level whose threshold that exceeds."""
    status = Status.of(
        level
        for threshold, level in agreement.alerts
        if size is None or threshold == 0 or size > _fraction(threshold)
    )
    shown = None if size is None or size > _MAX_DISCREPANCY else float(size)
    return replace(found, status=status, discrepancy=shown)


def _fraction(number: Any) -> Fraction:
    """A float as it is written, so that 1.0 to 0.95 is 5% and not a hair more."""
    return Fraction(repr(number) if isinstance(number, float) else number)


def _direction(before: Any, after: Any) -> int | None:
    """The sign of the change, or None where the two differ and have no order."""
    if before is None or after is None:
        return 0 if before is after else None
    if isinstance(before, list) and isinstance(after, list):
        is_same = len(before) == len(after) and all(map(_same_entry, before, after))
        return 0 if is_same else None
    if isinstance(before, date) and isinstance(after, date):
        before, after = utc(before), utc(after)
    elif not (is_number(before) and is_number(after)):
        before, after = text_of(before), text_of(after)
    elif float in (type(before), type(after)) and math.isclose(before, after, rel_tol=_TOLERANCE):
        return 0
    return int(after > before) - int(after < before)


def _same_entry(before: list[Any], after: list[Any]) -> bool:
    return all(_direction(one, other) == 0 for one, other in zip(before, after, strict=True))
