"""Widens the ranges and shares seen in one batch into bounds that a normal next batch passes."""

from collections.abc import Mapping
from datetime import MAXYEAR, MINYEAR, date
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from math import sqrt
from typing import Any

from dqcli.model.values import EXACT, exact

End = int | Decimal | None

# With many columns, each must raise a false alarm very seldom.
_STANDARD_ERRORS = 4
_SMALL_BATCH = 300
# Real shares vary by more than sampling error, however many rows there are.
_DRIFT_FACTOR = 1.2
_MAX_STRETCH = 7
_YEARS_AHEAD = 25
_TWO_DIGITS_UP = Context(2, ROUND_CEILING)


def number_range(metrics: Mapping[str, Any]) -> tuple[End, End]:
    """Widen the range, further on a longer tail. It never crosses 0 if no value did."""
    low, p25, median, p75, high = (Decimal(metrics[m]) for m in ("min", "p25", "p50", "p75", "max"))
    values = metrics["count"] - metrics["nulls"]
    least = (high - low) / 2 or abs(high) or Decimal(1)
    below = _margin(median - low, median - p25, least, values)
    above = _margin(high - median, p75 - median, least, values)
    ends = (_rounded(low, -below), _rounded(high, above))
    return (max(0, ends[0]) if low >= 0 else ends[0], min(0, ends[1]) if high < 0 else ends[1])


def magnitudes(metrics: Mapping[str, Any]) -> tuple[End, End]:
    """Return a range in powers of ten, which reveals no value of a masked column."""
    largest = max(abs(Decimal(end or 0)) for end in number_range(metrics))
    power = 10 ** max(1, largest.adjusted() + 1)
    return (0 if metrics["min"] >= 0 else -power), power


def date_range(oldest: date, newest: date, *, is_masked: bool) -> tuple[date, date]:
    """Return a range in whole years, or centuries if masked, with room for later dates."""
    first = oldest.year - max(1, newest.year - oldest.year)
    last = newest.year + _YEARS_AHEAD
    if is_masked:
        first, last = (oldest.year - 10) // 100 * 100, last // 100 * 100 + 99
    return date(max(MINYEAR, first), 1, 1), date(min(MAXYEAR, last), 12, 31)


def percent_allowed(part: int, whole: int) -> Decimal:
    """Return a percentage that this share will stay below, even in a smaller batch."""
    size = max(min(whole, _SMALL_BATCH), whole // 10)
    share = (part + 1) / (whole + 2)
    noise = _STANDARD_ERRORS * sqrt(share * (1 - share) * (1 / whole + 1 / size))
    percent = 100 * (_DRIFT_FACTOR * share + noise + 1 / size)
    return _TWO_DIGITS_UP.create_decimal(min(100, percent))


def _margin(tail: Decimal, body: Decimal, least: Decimal, values: int) -> Decimal:
    """Return the margin past an extreme, from the median's distances to it and to the quartile.

    A bell curve's `tail` is about five times its `body`, and the next batch's extreme is close by.
    A skewed column's is many times longer, and its next extreme may be several times further.
    """
    length = min(float(tail / body), 100) if body > 0 else 100 * bool(tail)
    uncertainty = 1 + 15 / sqrt(values)
    stretch = min(_MAX_STRETCH, uncertainty * max(0.5, (length / 4) ** 1.5))
    return max(tail, least / 2) * Decimal(stretch)


def _rounded(extreme: Decimal, margin: Decimal) -> int | Decimal:
    """Add the margin and round outward, to a number that a person might have chosen."""
    rounding = ROUND_CEILING if margin > 0 else ROUND_FLOOR
    step = Decimal(1).scaleb(margin.adjusted())
    return exact(EXACT.add(extreme, margin).quantize(step, rounding, EXACT))
