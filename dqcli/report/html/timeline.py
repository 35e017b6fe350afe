"""How many tests passed and failed, day by day."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from datetime import date, timedelta
from typing import NamedTuple

from msgspec import Struct

from dqcli.model.results import Result
from dqcli.report.text import OUTCOMES, Outcome, outcome_of

_MOST_DAYS = 90
_HEIGHT = 60
_LEAST_HEIGHT = 2


class Block(NamedTuple):
    status: Outcome
    top: float
    height: float


class Day(NamedTuple):
    said: str
    blocks: list[Block]


class Timeline(Struct, frozen=True):
    first: date
    last: date
    days: list[Day]


def timeline(all_series: Iterable[Sequence[Result]]) -> Timeline | None:
    """Each test counts once a day, by its last result. A day with no run stays empty."""
    counts: dict[date, Counter[Outcome]] = defaultdict(Counter)
    for series in all_series:
        for day, status in {r.measured_at.date(): outcome_of(r) for r in series}.items():
            counts[day][status] += 1
    if len(counts) < 2:
        return None
    last, most = max(counts), max(count.total() for count in counts.values())
    length = min(_MOST_DAYS, (last - min(counts)).days + 1)
    days = [last - timedelta(days=ago) for ago in reversed(range(length))]
    return Timeline(days[0], last, [_day(day, counts[day], most) for day in days])


def _day(day: date, counts: Counter[Outcome], most: int) -> Day:
    """The gravest stand at the foot, where their heights are easiest to compare."""
    present, top, blocks = [status for status in OUTCOMES if counts[status]], float(_HEIGHT), []
    for status in present:
        height = min(top, max(_LEAST_HEIGHT, _HEIGHT * counts[status] / most))
        top -= height
        blocks.append(Block(status, round(top, 1), round(height, 1)))
    said = ", ".join(f"{counts[status]:,} {OUTCOMES[status]}" for status in present)
    return Day(f"{day}: {said or 'no run'}", blocks)
