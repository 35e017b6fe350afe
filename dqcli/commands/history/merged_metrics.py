"""Merges the results of one test and segment into the metrics of all their rows."""

from collections import Counter, defaultdict
from datetime import datetime
from typing import Any, NamedTuple

from dqcli.aggregates.newest import CLOCK_SKEW
from dqcli.aggregates.sketches import WHOLE, even_ranks
from dqcli.aggregates.statistics import Distinct, Entropy, Quantile, TopK
from dqcli.arrays.value_counts import CountedArray
from dqcli.checks.judge import metric_values
from dqcli.commands.history.sketches import DistinctCount, Quantiles
from dqcli.methods.amount import parse_percentile
from dqcli.methods.registry import METHODS
from dqcli.model.errors import MeasureError
from dqcli.model.results import Result
from dqcli.model.states import Columns, Extremes, Frequencies, Hashes, Ranks, State, TopValues
from dqcli.model.values import utc
from dqcli.sql.columns import Field

_VALUES = Field("")
_FROM_A_TABLE = {
    "distinct": Distinct(_VALUES),
    "topten": TopK(_VALUES, 10),
    "entropy": Entropy(_VALUES),
}
_SHARES = ("completeness", "compliance")


class MergedValue(NamedTuple):
    """A merged metric. One that could not be merged has no value, and is not exact."""

    value: Any = None
    is_exact: bool = False


class MetricMerger:
    """Merges results one at a time, in memory that does not grow with their number."""

    def __init__(self) -> None:
        self.parts = 0
        self._first: dict[str, Any] = {}
        self._states: dict[str, State] = {}
        # How many parts had each role's state, and each metric.
        self._with_role = Counter[str]()
        self._with_metric = Counter[str]()
        self._distinct = DistinctCount()
        self._quantiles = Quantiles()
        self._bins: dict[str, int] = defaultdict(int)
        self._passing = Counter[str]()
        self._judged = Counter[str]()
        self._invalid = 0

    def add(self, part: Result) -> None:
        self.parts += 1
        self._first = self._first or part.metrics
        self._with_metric.update(part.metrics.keys())
        for role, state in _with_derived(part).items():
            self._with_role[role] += 1
            self._add_state(role, state)
        self._invalid += part.metrics.get("invalid") or 0
        for label, count in part.metrics.get("histogram") or ():
            self._bins[label] += count
        for name in _SHARES:
            if part.metrics.get(name) is not None:
                rows = _rows_judged(name, part.states)
                self._passing[name] += round(part.metrics[name] * rows)
                self._judged[name] += rows

    def metric(self, name: str, method: str, now: datetime) -> MergedValue:
        if self.parts == 1:
            return MergedValue(self._first.get(name), name in self._first)
        if share := parse_percentile(name):
            return self._percentile(share)
        if name in _FROM_A_TABLE or name == "frequencies":
            return self._from_frequencies(name)
        if name == "invalid":
            # It includes rows that SQL could not judge, which have no state.
            return MergedValue(self._invalid, True) if self._adds_invalid(method) else MergedValue()
        if name in (*_SHARES, "histogram"):
            return self._added_up(name)
        return self._from_states(name, method, now)

    def _add_state(self, role: str, state: State) -> None:
        match state:
            case Hashes():
                self._distinct.add(state)
            case Ranks():
                self._quantiles.add(state)
            case Columns():
                pass
            case _:
                known = self._states.get(role)
                self._states[role] = state if known is None else known.merge(state)

    def _has(self, role: str) -> bool:
        return self._with_role[role] == self.parts

    def _adds_invalid(self, method: str) -> bool:
        """A method that has no `invalid` of its own reports it only where there may be some."""
        has_own = method in METHODS and "invalid" in METHODS[method].metrics
        return not has_own or self._with_metric["invalid"] == self.parts

    def _top_values(self) -> TopValues | None:
        leaders = self._states.get("leaders")
        return leaders if isinstance(leaders, TopValues) and self._has("leaders") else None

    def _from_frequencies(self, name: str) -> MergedValue:
        leaders = self._top_values()
        if leaders and name == "frequencies":
            return MergedValue(leaders.pairs, True) if leaders.is_whole else MergedValue()
        if leaders and (leaders.is_whole or name == "topten"):
            value = _FROM_A_TABLE[name].array_state(CountedArray(leaders.pairs))
            return MergedValue(value, leaders.is_whole)
        return MergedValue(
            self._distinct.estimate() if name == "distinct" and self._has("hashes") else None
        )

    def _percentile(self, share: tuple[int, int]) -> MergedValue:
        if (leaders := self._top_values()) and leaders.is_whole:
            found = Quantile(_VALUES, (share,)).array_state(CountedArray(leaders.pairs))
            return MergedValue(found[share], True)
        return MergedValue(self._quantiles.at(share[0] / share[1]) if self._has("ranks") else None)

    def _added_up(self, name: str) -> MergedValue:
        """Merge a metric from the parts' values, since its states need the method's keys."""
        if self._with_metric[name] < self.parts:
            return MergedValue()
        if name == "histogram":
            return MergedValue([list(pair) for pair in self._bins.items()], True)
        return MergedValue(
            self._passing[name] / self._judged[name] if self._judged[name] else None, True
        )

    def _from_states(self, name: str, method: str, now: datetime) -> MergedValue:
        metric = METHODS[method].metrics.get(name) if method in METHODS else None
        states = {role: state for role, state in self._states.items() if self._has(role)}
        given = {**states, "now": now}
        if metric is None or not given.keys() >= set(metric.needs):
            return MergedValue()
        try:
            return MergedValue(metric_values({name: metric}, given)[0].get(name), True)
        except MeasureError:
            return MergedValue()


def _with_derived(part: Result) -> dict[str, State]:
    """The result's states, with those that can be derived from a complete frequency table."""
    states = dict(part.states)
    if isinstance(table := states.get("frequencies"), Frequencies):
        del states["frequencies"]
        states["leaders"] = TopValues(table.pairs, True)
    leaders = states.get("leaders")
    wants_ranks = leaders is not None and any(map(parse_percentile, part.metrics))
    if wants_ranks and isinstance(leaders, TopValues) and leaders.is_whole:
        states["ranks"] = even_ranks(CountedArray(leaders.pairs), WHOLE.ranks)
    # Freshness used to store only its extremes, which serve unless one was in the future.
    if part.method == "freshness" and isinstance(ends := states.get("ends"), Extremes):
        is_past = ends.high is None or utc(ends.high) <= part.measured_at + CLOCK_SKEW
        states = {"newest": ends, **states} if is_past else states
    return states


def _rows_judged(share: str, states: dict[str, Any]) -> int:
    unjudged = states["nulls"].rows if share == "compliance" and "nulls" in states else 0
    return int(states["rows"].rows - unjudged)
