"""The stacked bar chart of how many tests passed and failed on each day."""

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


class Block(NamedTuple):
    status: Outcome
    top: float
    height: float


class Day(NamedTuple):
    summary: str
    blocks: list[Block]


class Timeline(Struct, frozen=True):
    first: date
    last: date
    days: list[Day]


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
    """Stack a day's statuses, the most severe at the bottom, where heights compare best."""
    present, top, blocks = [status for status in OUTCOMES if counts[status]], float(_HEIGHT), []
    for status in present:
        height = min(top, max(_MIN_HEIGHT, _HEIGHT * counts[status] / most))
        top -= height
        blocks.append(Block(status, round(top, 1), round(height, 1)))
    summary = ", ".join(f"{counts[status]:,} {OUTCOMES[status]}" for status in present)
    return Day(f"{day}: {summary or 'no run'}", blocks)
