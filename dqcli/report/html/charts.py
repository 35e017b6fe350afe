"""The SVG geometry of a metric's line chart, with the bounds that applied to each run."""

from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import groupby
from typing import NamedTuple

from msgspec import Struct

from dqcli.model.expectations import Bound
from dqcli.model.results import Status
from dqcli.model.values import Number, is_number
from dqcli.report.html.scales import Scale

_WIDTH, _HEIGHT, _MARGIN = 320, 104, 9
_SPARK_WIDTH, _SPARK_HEIGHT = 90, 22
_CHARACTER_WIDTH = 6
# A limit further off than this many times the values' extent would flatten their line.
_MAX_LIMIT_DISTANCE = 3

# For each kind of limit, the edge of the chart towards which values break it.
_EDGES = {"at_least": _HEIGHT, "above": _HEIGHT, "at_most": 0, "below": 0, "equals": None}

Value = Number | None
Position = tuple[int, int]


class ChartPoint(NamedTuple):
    """A metric in one run. `status` is that of its own findings."""

    value: Value
    bounds: Sequence[Bound] = ()
    status: Status = Status.PASS


class ChartLimit(NamedTuple):
    """A bound as a stepped line, and the area that violates it."""

    status: Status
    line: str
    area: str


class Dot(NamedTuple):
    x: int
    y: int
    status: Status


class Chart(Struct, frozen=True):
    """A line chart. Runs are evenly spaced from `left` to the right edge."""

    left: int
    line: str
    dots: list[Dot]
    limits: list[ChartLimit]
    ticks: list[tuple[int, str]]


def chart(points: Sequence[ChartPoint], *, of_seconds: bool = False) -> Chart:
    """Lay out a line chart. At least one of the points must have a value."""
    values = [point.value for point in points]
    y = Scale(_in_view(points), _HEIGHT - _MARGIN, _MARGIN)
    ticks = y.ticks(are_seconds=of_seconds)
    left = _MARGIN + _CHARACTER_WIDTH * max([3, *(len(label) for _, label in ticks)])
    step = (_WIDTH - left) / len(points)
    positions = _positions(values, y, left, step)
    dots = [
        Dot(*position, point.status)
        for at, (position, point) in enumerate(zip(positions, points, strict=True), 1)
        if position and (point.status.is_bad or at == len(points))
    ]
    return Chart(left, _line(positions), dots, list(_limits(points, y, left, step)), ticks)


def sparkline(values: Sequence[Value]) -> str:
    y = Scale((value for value in values if value is not None), _SPARK_HEIGHT - 3, 3)
    return _line(_positions(values, y, 0, _SPARK_WIDTH / len(values)))


def _in_view(points: Sequence[ChartPoint]) -> list[Number]:
    """Return what the y axis must cover: the values, and limits that are near or were broken."""
    values = [point.value for point in points if point.value is not None]
    own = Scale(values, 0, 1)
    reach = _MAX_LIMIT_DISTANCE * (own.extent or abs(own.low) or 1)
    low, high = own.low - reach, own.high + reach
    judged = {(bound, p.value) for p in points if p.status.is_bad for bound in p.bounds}
    broken = {bound for bound, value in judged if value is not None and not bound.holds(value)}
    return values + [
        limit
        for bound in {bound for point in points for bound in point.bounds}
        for limit in bound.limits().values()
        if is_number(limit) and (bound in broken or low <= Decimal(limit) <= high)
    ]


def _positions(values: Sequence[Value], y: Scale, left: int, step: float) -> list[Position | None]:
    return [
        None if value is None else (round(left + step * (at + 0.5)), round(y(value)))
        for at, value in enumerate(values)
    ]


def _line(positions: Sequence[Position | None]) -> str:
    """Return an SVG path with gaps for missing values. `h0` draws a lone value as a dot."""
    stretches = (
        [f"{position[0]} {position[1]}" for position in stretch if position]
        for _, stretch in groupby(positions, key=bool)
    )
    return "".join(f"M{' '.join(stretch)}h0" for stretch in stretches if stretch)


def _limits(points: Sequence[ChartPoint], y: Scale, left: int, step: float) -> Iterator[ChartLimit]:
    heights = {bounds: _heights(bounds, y) for bounds in {tuple(p.bounds) for p in points}}
    per_run = [heights[tuple(point.bounds)] for point in points]
    for kind in dict.fromkeys(kind for run in per_run for kind in run):
        _, test, status = kind
        line = area = ""
        for start, steps in _step_paths([run.get(kind) for run in per_run], left, step):
            line += f"M{start} {steps}"
            area += "" if _EDGES[test] is None else f"M{start} {steps}V{_EDGES[test]}H{start}z"
        yield ChartLimit(status, line, area)


def _heights(bounds: Sequence[Bound], y: Scale) -> dict[tuple[int, str, Status], int]:
    """Return the y position of each limit that is in view."""
    return {
        (number, test, Status.of([bound.alert])): height
        for number, bound in enumerate(bounds)
        for test, limit in bound.limits().items()
        if is_number(limit) and 0 <= (height := round(y(limit))) <= _HEIGHT
    }


def _step_paths(heights: Sequence[int | None], left: int, step: float) -> Iterator[tuple[int, str]]:
    """Yield the start and SVG path of each unbroken stretch of a stepped line."""
    runs, start, path = 0, left, ""
    for height, same in groupby([*heights, None]):
        runs += len(list(same))
        end = round(left + step * runs)
        if height is not None:
            path += f"{'V' if path else ''}{height}H{end}"
            continue
        if path:
            yield start, path
        start, path = end, ""
