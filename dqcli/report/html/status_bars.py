"""Stacked bars of how many tests passed and failed: in all, and on each day."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from datetime import date, timedelta
from typing import NamedTuple

from msgspec import Struct

from dqcli.model.results import Result
from dqcli.report.text import OUTCOMES, Outcome, outcome_of

_MAX_DAYS = 90
_HEIGHT = 60
_MIN_HEIGHT = 2


class Block(Struct, frozen=True):
    """One status's part of a stacked bar."""

    status: Outcome
    count: int
    start: float
    size: float

    @property
    def word(self) -> str:
        return OUTCOMES[self.status]


class Day(NamedTuple):
    summary: str
    blocks: list[Block]


class Timeline(Struct, frozen=True):
    first: date
    last: date
    days: list[Day]


def stacked(counts: Counter[Outcome], full: int, *, length: int, min_size: float) -> list[Block]:
    """Stack statuses, the most severe first, in a bar that a count of `full` would fill."""
    blocks, start = [], 0.0
    for status in OUTCOMES:
        if counts[status]:
            # One failure among thousands must still be seen.
            size = min(length - start, max(min_size, length * counts[status] / full))
            blocks.append(Block(status, counts[status], start, size))
            start += size
    return blocks


def timeline(all_series: Iterable[Sequence[Result]]) -> Timeline | None:
    """Count each test once a day, by its last result. Return None for fewer than two days."""
    counts: dict[date, Counter[Outcome]] = defaultdict(Counter)
    for series in all_series:
        for day, status in {r.measured_at.date(): outcome_of(r) for r in series}.items():
            counts[day][status] += 1
    if len(counts) < 2:
        return None
    last, most = max(counts), max(count.total() for count in counts.values())
    length = min(_MAX_DAYS, (last - min(counts)).days + 1)
    days = [last - timedelta(days=ago) for ago in reversed(range(length))]
    return Timeline(days[0], last, [_day(day, counts[day], most) for day in days])


def _day(day: date, counts: Counter[Outcome], most: int) -> Day:
    blocks = stacked(counts, most, length=_HEIGHT, min_size=_MIN_HEIGHT)
    summary = ", ".join(f"{block.count:,} {block.word}" for block in blocks)
    return Day(f"{day}: {summary or 'no run'}", blocks)
