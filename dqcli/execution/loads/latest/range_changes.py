"""Recounts some of a mark's ranges, and tells how they have changed."""

from collections.abc import Iterable, Sequence
from enum import Enum, auto
from itertools import groupby
from typing import Any, NamedTuple

from dqcli.execution.loads.latest.range_checksums import UNREADABLE, ChecksumColumns, RangeCounter
from dqcli.execution.loads.latest.ranges import cuts_between, rows_in
from dqcli.model.loads import Span, WatermarkRange, mark_order

# A table below this size is recounted whole in every run.
SMALL_TABLE = 100_000
# Every run recounts at least so many rows below the mark, where late commits land.
RECENT_ROWS = 3_000
# A range is due for a recount after so many runs, or sooner if it is small beside the new rows.
_OLDEST_AGE = 100
_LEAST_NEW_ROWS = 1_000
_MOST_FETCHED = 200_000
_MOST_SPLITS = 3


class RangeChange(Enum):
    NONE = auto()
    GROWN = auto()
    REWRITTEN = auto()
    SHRUNK = auto()
    GONE = auto()


class PastMark(NamedTuple):
    """The rows that are in none of a mark's ranges. Each is None if there are no such rows."""

    new: WatermarkRange | None
    # Those dated after the run.
    ahead: WatermarkRange | None
    unreadable: WatermarkRange | None

    @property
    def rows(self) -> int:
        return rows_in([each for each in (self.new, self.ahead) if each])


def is_always_whole(counter: RangeCounter, ranges: Sequence[WatermarkRange]) -> bool:
    """Tell whether the table is small, or the engine must read all of it in any case."""
    return rows_in(ranges) < SMALL_TABLE or not counter.can_seek(ranges[-1].high)


class Recount:
    """A mark's ranges, and in `found` those recounted so far, by position: None if now empty."""

    def __init__(
        self, counter: RangeCounter, ranges: Sequence[WatermarkRange], columns: ChecksumColumns
    ) -> None:
        self.ranges = ranges
        self.found: dict[int, WatermarkRange | None] = {}
        self._counter, self._columns = counter, columns

    def first_pass(self, present: Any) -> PastMark:
        """Count the recent ranges together with all that is past them, and return the latter."""
        ranges, counter = self.ranges, self._counter
        is_whole = is_always_whole(counter, ranges)
        recent = range(len(ranges)) if is_whole else self._top(RECENT_ROWS)
        cuts = [ranges[at].high for at in recent]
        if present is not None:
            cuts.append(max(present, self.top, key=mark_order))
        columns = self._columns if ranges else None
        counts = counter.counts(self.below(recent.start), tuple(cuts), None, columns)
        self.found = {at: counts.get(n) for n, at in enumerate(recent)}
        new, ahead = counts.get(len(recent)), counts.get(len(recent) + 1)
        return PastMark(new, ahead, counts.get(UNREADABLE))

    def count_routinely(self, new_rows: int) -> None:
        """Recount as many rows as are new, the range longest due, and the lowest if changed."""
        ranges, allowance = self.ranges, max(new_rows, _LEAST_NEW_ROWS)
        self.count(self._top(new_rows))
        due = [
            at
            for at, each in enumerate(ranges)
            if at not in self.found and each.age >= min(_OLDEST_AGE, each.rows / allowance)
        ]
        self.count(sorted(due, key=lambda at: ranges[at].age)[-1:])
        if self.is_whole:
            return
        if mark_order(self._counter.lowest(ranges[0].low)) != mark_order(ranges[0].low):
            for at in range(len(ranges)):
                self.count([at])
                if self.found[at]:
                    break

    def count(self, positions: Iterable[int]) -> None:
        """Recount these ranges, with one query for each run of adjacent ones not counted yet."""
        for run in _adjacent(set(positions) - self.found.keys()):
            ranges = [self.ranges[at] for at in run]
            counts = self._counter.recount(self.below(run[0]), ranges, self._columns)
            self.found |= {at: counts.get(n) for n, at in enumerate(run)}

    @property
    def top(self) -> Any:
        return self.ranges[-1].high if self.ranges else None

    @property
    def is_whole(self) -> bool:
        return len(self.found) == len(self.ranges)

    def below(self, at: int) -> Any:
        """Return the highest watermark below this range."""
        return self.ranges[at - 1].high if at else None

    def spans(self, positions: Iterable[int]) -> list[Span]:
        """Return the watermarks that these recounted ranges now hold."""
        runs = ([r for at in run if (r := self.found[at])] for run in _adjacent(positions))
        return [(run[0].low, run[-1].high) for run in runs if run]

    def growth(self) -> dict[int, int]:
        """Return how many rows each recounted range has gained."""
        return {
            at: (now.rows if now else 0) - self.ranges[at].rows for at, now in self.found.items()
        }

    def change(self, at: int) -> RangeChange:
        before = self.ranges[at]
        if (now := self.found.get(at, before)) is None:
            return RangeChange.GONE
        if now.rows > before.rows:
            return RangeChange.GROWN
        if now.rows == before.rows:
            return RangeChange.NONE if now.checksum == before.checksum else RangeChange.REWRITTEN
        has_new_value = mark_order(now.low) < mark_order(before.low)
        return RangeChange.REWRITTEN if has_new_value else RangeChange.SHRUNK

    def having(self, change: RangeChange) -> list[int]:
        return [at for at in range(len(self.ranges)) if self.change(at) is change]

    def by_value(self, after: Any, whole: WatermarkRange) -> list[WatermarkRange]:
        """Return a range for each watermark, unless they could be too many to fetch."""
        if whole.rows > _MOST_FETCHED:
            return self.split(after, whole)
        return self._counter.by_value(after, whole.high, self._columns)

    def split(self, after: Any, whole: WatermarkRange, depth: int = 1) -> list[WatermarkRange]:
        """Count the rows in finer ranges, finest at the top. It cuts by value, so needs no sort."""
        cuts = cuts_between(whole.low, whole.high)
        if whole.rows <= (RECENT_ROWS if cuts else _MOST_FETCHED):
            return self._counter.by_value(after, whole.high, self._columns)
        counts = self._counter.counts(after, cuts, whole.high, self._columns)
        coarse = [counts[key] for key in sorted(counts)]
        parts: list[WatermarkRange] = []
        for at, part in enumerate(coarse):
            limit = max(RECENT_ROWS, min(whole.rows // 8, 4 * rows_in(coarse[at + 1 :])))
            is_coarse = (
                cuts and depth < _MOST_SPLITS and part.rows > limit and part.low != part.high
            )
            parts += self.split(after, part, depth + 1) if is_coarse else [part]
            after = part.high
        return parts

    def _top(self, rows: int) -> range:
        """Return the fewest ranges at the top that hold so many rows."""
        at = len(self.ranges)
        while at and rows > 0:
            at -= 1
            rows -= self.ranges[at].rows
        return range(at, len(self.ranges))


def _adjacent(positions: Iterable[int]) -> list[list[int]]:
    """Group numbers into runs of consecutive ones."""
    runs = groupby(enumerate(sorted(positions)), lambda pair: pair[1] - pair[0])
    return [[at for _, at in pairs] for _, pairs in runs]
