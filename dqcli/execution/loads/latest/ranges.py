"""Arithmetic on the ranges of a mark: where to cut them, when to join them, what is new in one."""

from collections.abc import Sequence
from datetime import date, datetime, timedelta
from typing import Any

from dqcli.model.loads import Span, WatermarkRange
from dqcli.model.values import is_number

# Ranges are merged up to this fraction of the table.
_PARTS = 32
# Cuts between two watermarks, as shares of the way: even ones, and ever finer ones near the top.
_CUTS = [n / _PARTS for n in range(1, _PARTS)] + [1 - 1 / _PARTS / 2**n for n in range(1, 13)]


def rows_in(ranges: Sequence[WatermarkRange]) -> int:
    return sum(each.rows for each in ranges)


def joined(ranges: Sequence[WatermarkRange]) -> WatermarkRange:
    checksum, age = sum(each.checksum for each in ranges), max(each.age for each in ranges)
    return WatermarkRange(ranges[0].low, ranges[-1].high, rows_in(ranges), checksum, age)


def compacted(ranges: Sequence[WatermarkRange]) -> tuple[WatermarkRange, ...]:
    """Merge ranges into a few dozen, each at most half the size of all those above it."""
    largest, above = rows_in(ranges) // _PARTS, 0
    kept: list[WatermarkRange] = []
    for lower in reversed(ranges):
        if kept and lower.rows + kept[-1].rows <= min(largest, above // 2):
            kept[-1] = joined([lower, kept[-1]])
        else:
            above += kept[-1].rows if kept else 0
            kept.append(lower)
    return tuple(reversed(kept))


def cuts_between(low: Any, high: Any) -> tuple[Any, ...]:
    """Return rising values from `low` to below `high`, at which to split. Text has none."""
    cuts: set[Any]
    if isinstance(low, date):
        step = timedelta(seconds=1) if isinstance(low, datetime) else timedelta(days=1)
        cuts = {low + int((high - low) / step * share) * step for share in _CUTS}
    elif isinstance(low, float) and isinstance(high, float):
        cuts = {low * (1 - share) + high * share for share in _CUTS}
    elif is_number(low):
        cuts = {int(low) + int((int(high) - int(low)) * share) for share in _CUTS}
    else:
        return ()
    return tuple(sorted(cut for cut in cuts if low <= cut < high))


def added_span(before: WatermarkRange, parts: Sequence[WatermarkRange]) -> Span | None:
    """Find the adjacent parts whose count and checksum are exactly what the range has gained."""
    now = joined(parts)
    rows, checksum = now.rows - before.rows, now.checksum - before.checksum
    first = 0
    for last in parts if rows > 0 else ():
        rows, checksum = rows - last.rows, checksum - last.checksum
        while rows < 0:
            rows, checksum = rows + parts[first].rows, checksum + parts[first].checksum
            first += 1
        if rows == checksum == 0:
            return parts[first].low, last.high
    return None
