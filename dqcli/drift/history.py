"""Reads the earlier results that a test is judged against, at a cost independent of store size."""

import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from functools import lru_cache

from dqcli.model.drift import DISTANCES, Usual, Watch
from dqcli.model.results import Result, Status, segment_key
from dqcli.model.states import State
from dqcli.model.values import parse_instant
from dqcli.store.queries import Window
from dqcli.store.reader import StoreReader
from dqcli.store.rows import series_of

_FEW_RUNS = 2
_MANY_RUNS = 60
# Below every database's limit on the terms of a condition.
_MAX_DAYS = 200
_DAY = timedelta(days=1)
_INSTANT = timedelta(microseconds=1)
# Wide enough for a schedule that follows daylight saving time.
_SAME_TIME = timedelta(minutes=90)

BySegment = dict[str | None, list[Result]]


def time_of(result: Result) -> datetime:
    """Return the time of a result's data: its batch if that is a date, else when it was run."""
    return _batch_time(result.batch or "") or result.measured_at


@lru_cache(4096)
def _batch_time(batch: str) -> datetime | None:
    with suppress(ValueError):
        return parse_instant(batch) if re.match(r"\d{4}-", batch) else None
    return None


def has_failed(result: Result, *metrics: str) -> bool:
    return any(found.metric in metrics and found.alert == "error" for found in result.findings)


class History:
    """A test's results before the current run, by segment and oldest first.

    It leaves out errors, the run's own batch, and results of a different definition of the test.
    """

    def __init__(
        self, reader: StoreReader | None, results: Sequence[Result], watches: Sequence[Watch]
    ) -> None:
        self._reader = reader
        self._current = results[0]
        self._states: dict[str, dict[str | None, dict[str, State]]] = {}
        self._at_this_time: BySegment | None = None
        self._runs = max((w.rule.runs for w in watches if isinstance(w.rule, Usual)), default=0)
        self.recent = self._last(self._runs or _FEW_RUNS)
        if self._runs < _MANY_RUNS and self._needs_more(results, watches):
            self.recent = self._last(_MANY_RUNS)

    def of(self, result: Result) -> list[Result]:
        return self.recent.get(segment_key(result.segment), [])

    def at_this_time_of_day(self, result: Result) -> list[Result]:
        """For a test that runs many times a day, return each day's run nearest this time of day."""
        recent, now = self.of(result), time_of(result)
        if len({time_of(earlier).date() for earlier in recent}) * 2 > len(recent):
            return []
        if self._at_this_time is None:
            most = min(self._runs, _MAX_DAYS)
            days = [result.measured_at - back * _DAY for back in range(most, 0, -1)]
            around = tuple((day - _SAME_TIME, day + _SAME_TIME) for day in days)
            self._at_this_time = self._read(Window(around[0][0], around[-1][1], within=around))
        by_day = defaultdict(list)
        for earlier in self._at_this_time.get(segment_key(result.segment), []):
            by_day[round((now - time_of(earlier)) / _DAY)].append(earlier)
        return [
            min(reversed(runs), key=lambda run: abs(now - back * _DAY - time_of(run)))
            for back, runs in by_day.items()
        ]

    def states_of(self, earlier: Result) -> dict[str, State]:
        """Read an earlier result's states, which are large and so not read with the rest."""
        if self._reader and earlier.run_id not in self._states:
            run = self._reader.whole_run(earlier)
            self._states[earlier.run_id] = {segment_key(r.segment): r.states for r in run}
        return self._states[earlier.run_id][segment_key(earlier.segment)]

    def _needs_more(self, results: Sequence[Result], watches: Sequence[Watch]) -> bool:
        """Tell whether a segment's last good result may lie further back than was read."""
        newest = [earlier[-1] for earlier in self.recent.values()]
        watched = [*DISTANCES, *(watch.metric for watch in watches)]
        is_bad = any(has_failed(r, *watched) or r.metrics.get("count") == 0 for r in newest)
        return is_bad or not all(map(self.of, results))

    def _last(self, runs: int) -> BySegment:
        """Read the last runs, plus one in case the newest is the batch about to be replaced."""
        return self._read(Window(until=self._current.measured_at + _INSTANT, last=runs + 1))

    def _read(self, window: Window) -> BySegment:
        found: BySegment = defaultdict(list)
        results = self._reader.history(series_of(self._current), window) if self._reader else []
        for result in sorted(filter(self._precedes, results), key=time_of):
            found[segment_key(result.segment)].append(result)
        return found

    def _precedes(self, earlier: Result) -> bool:
        current = self._current
        return (
            earlier.status is not Status.ERROR
            and earlier.definition.measure == current.definition.measure
            and (current.batch is None or earlier.batch != current.batch)
            and time_of(earlier) <= time_of(current)
        )
