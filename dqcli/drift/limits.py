"""Turns a `change` or `usual` expectation into a fixed bound, using earlier results."""

from collections.abc import Sequence
from decimal import Decimal
from math import ceil, floor, isfinite, log10
from typing import Any, NamedTuple

from dqcli.drift.history import History, has_failed, time_of
from dqcli.drift.prediction_band import Point, usual_band
from dqcli.model.display import show
from dqcli.model.drift import Change, Usual, Watch
from dqcli.model.expectations import Bound
from dqcli.model.results import Result
from dqcli.model.values import Number, add, is_number

_USUAL = "usual"
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_SECONDS_A_DAY = 86_400
# Beyond this, sums and differences of a few values would overflow a float.
_MAX_VALUE = 1e300


class TooLittleHistory(Exception):
    def __init__(self, has: int = 0, needs: int = 1) -> None:
        super().__init__(f"too little history: {has} of {needs}")


class Limit(NamedTuple):
    """A bound and, if it is a prediction band, the value that was predicted."""

    bound: Bound
    centre: float | None = None


def still_broken(watch: Watch, last: Result) -> Bound | None:
    """Return the bound by which this watch failed the last result, if it did."""
    if not has_failed(last, watch.metric):
        return None
    value = last.metrics.get(watch.metric)
    for bound in last.bounds.get(watch.metric, ()):
        rule_type = Usual if _is_band(bound) else Change if bound.basis else Bound
        if isinstance(watch.rule, rule_type) and (value is None or not bound.holds(value)):
            return bound
    return None


def from_last_run(watch: Watch, change: Change, earlier: Sequence[Result]) -> Limit:
    """Bound the change from the last good value. With a failed baseline, a retry would pass."""
    values = [r.metrics.get(watch.metric) for r in earlier if not has_failed(r, watch.metric)]
    if not (numbers := list(filter(is_number, values))):
        raise TooLittleHistory
    last = Decimal(str(numbers[-1]))
    sizes = [f"{sign}{size}" for sign, size in (("-", change.down), ("+", change.up)) if size]
    return Limit(
        Bound(
            at_least=change.down and add(last, change.down.of(last), -1),
            at_most=change.up and add(last, change.up.of(last)),
            alert=watch.alert,
            basis=f"{' to '.join(sizes)} from {show(numbers[-1])}, its last good value",
        )
    )


def from_band(watch: Watch, usual: Usual, result: Result, history: History) -> Limit:
    """Bound by the prediction band, from the same time on earlier days where there are enough."""
    points = _points(watch.metric, history.at_this_time_of_day(result))
    if len(points) < usual.min_runs:
        points = _points(watch.metric, history.of(result))[-usual.runs :]
    if len(points) < usual.min_runs:
        raise TooLittleHistory(len(points), usual.min_runs)
    band = usual_band(points, _day_of(result), usual)
    is_whole = all(point.value.is_integer() for point in points)
    low, high = _rounded(band.low, band.high, is_whole)
    when = f" for a {_WEEKDAYS[time_of(result).weekday()]}" if band.by_weekday else ""
    bound = Bound(
        at_least=None if usual.side == "high" else low,
        at_most=None if usual.side == "low" else high,
        alert=watch.alert,
        basis=f"{_USUAL}{when}, by {len(points)} earlier runs",
    )
    return Limit(bound, band.centre)


def _points(metric: str, earlier: Sequence[Result]) -> list[Point]:
    """Return a metric's series without anomalies, rescaled to the level last accepted."""
    points: list[Point] = []
    for result in earlier:
        value: Any = result.metrics.get(metric)
        if not is_number(value) or abs(value) > _MAX_VALUE or has_failed(result, metric):
            continue
        if metric in result.accepted:
            points = _rescaled(points, result.accepted[metric], float(value))
        elif not all(b.holds(value) for b in result.bounds.get(metric, ()) if _is_band(b)):
            continue
        points.append(Point(_day_of(result), float(value)))
    return points


def _is_band(bound: Bound) -> bool:
    return bound.basis.startswith(_USUAL)


def _rescaled(points: list[Point], old: float | None, new: float) -> list[Point]:
    if old is None:
        return []
    if old > 0 and new > 0 and isfinite(new / old):
        return [Point(day, value * (new / old)) for day, value in points]
    return [Point(day, value - old + new) for day, value in points]


def _day_of(result: Result) -> float:
    return time_of(result).timestamp() / _SECONDS_A_DAY


def _rounded(low: float, high: float, is_whole: bool) -> tuple[Number, Number]:
    """Round a band outward, to about three significant digits of its width."""
    if low == high:
        return low, high
    digits = min(0 if is_whole else 300, 2 - floor(log10(high - low)))
    unit = Decimal(1).scaleb(-max(0, digits))
    return add(floor(Decimal(low) / unit) * unit, 0), add(ceil(Decimal(high) / unit) * unit, 0)
