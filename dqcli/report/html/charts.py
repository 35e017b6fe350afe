"""One metric over its runs, with the bounds that each run was held to."""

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
_FURTHEST_LIMIT = 3

_EDGES = {"at_least": _HEIGHT, "above": _HEIGHT, "at_most": 0, "below": 0, "equals": None}


Value = Number | None


class ChartPoint(NamedTuple):
    """A metric in one run. `status` is that of its own findings."""

    value: Value
    bounds: Sequence[Bound] = ()
    status: Status = Status.PASS


class ChartLimit(NamedTuple):
    """A bound as a line of steps, and the area that breaks it."""

    status: Status
    line: str
    area: str


class Dot(NamedTuple):
    x: int
    y: int
    status: Status


class Chart(Struct, frozen=True):
    """The runs share the width from `left` on in equal parts."""

    left: int
    line: str
    dots: list[Dot]
    limits: list[ChartLimit]
    ticks: list[tuple[int, str]]


def chart(points: Sequence[ChartPoint], *, of_seconds: bool = False) -> Chart:
    """At least one of the points has a value."""
    values = [point.value for point in points]
    y = Scale(_in_view(points), _HEIGHT - _MARGIN, _MARGIN)
    ticks = y.ticks(are_seconds=of_seconds)
    left = _MARGIN + _CHARACTER_WIDTH * max([3, *(len(label) for _, label in ticks)])
    step = (_WIDTH - left) / len(points)
    places = _places(values, y, left, step)
    dots = [
        Dot(*place, point.status)
        for at, (place, point) in enumerate(zip(places, points, strict=True), 1)
        if place and (point.status.is_bad or at == len(points))
    ]
    return Chart(left, _line(places), dots, list(_limits(points, y, left, step)), ticks)


def sparkline(values: Sequence[Value]) -> str:
    y = Scale((value for value in values if value is not None), _SPARK_HEIGHT - 3, 3)
    return _line(_places(values, y, 0, _SPARK_WIDTH / len(values)))


def _in_view(points: Sequence[ChartPoint]) -> list[Number]:
    """The values, and the limits that are near them or were broken."""
    values = [point.value for point in points if point.value is not None]
    own = Scale(values, 0, 1)
    reach = _FURTHEST_LIMIT * (own.extent or abs(own.low) or 1)
    low, high = own.low - reach, own.high + reach
    judged = {
        (bound, point.value) for point in points if point.status.is_bad for bound in point.bounds
    }
    broken = {bound for bound, value in judged if value is not None and not bound.holds(value)}
    return values + [
        limit
        for bound in {bound for point in points for bound in point.bounds}
        for limit in bound.limits().values()
        if is_number(limit) and (bound in broken or low <= Decimal(limit) <= high)
    ]


def _places(
    values: Sequence[Value], y: Scale, left: int, step: float
) -> list[tuple[int, int] | None]:
    return [
        None if value is None else (round(left + step * (at + 0.5)), round(y(value)))
        for at, value in enumerate(values)
    ]


def _line(places: Sequence[tuple[int, int] | None]) -> str:
    """With a gap where there is no value. `h0` makes a dot of a value that stands alone."""
    stretches = (
        [f"{place[0]} {place[1]}" for place in stretch if place]
        for _, stretch in groupby(places, key=bool)
    )
    return "".join(f"M{' '.join(stretch)}h0" for stretch in stretches if stretch)


def _limits(points: Sequence[ChartPoint], y: Scale, left: int, step: float) -> Iterator[ChartLimit]:
    heights = {bounds: _heights(bounds, y) for bounds in {tuple(p.bounds) for p in points}}
    per_run = [heights[tuple(point.bounds)] for point in points]
    for kind in dict.fromkeys(kind for run in per_run for kind in run):
        _, test, status = kind
        line = area = ""
        for start, steps in _stairs([run.get(kind) for run in per_run], left, step):
            line += f"M{start} {steps}"
            area += "" if _EDGES[test] is None else f"M{start} {steps}V{_EDGES[test]}H{start}z"
        yield ChartLimit(status, line, area)


def _heights(bounds: Sequence[Bound], y: Scale) -> dict[tuple[int, str, Status], int]:
    """Of the limits that are in view."""
    return {
        (number, test, Status.of([bound.alert])): height
        for number, bound in enumerate(bounds)
        for test, limit in bound.limits().items()
        if is_number(limit) and 0 <= (height := round(y(limit))) <= _HEIGHT
    }


def _stairs(heights: Sequence[int | None], left: int, step: float) -> Iterator[tuple[int, str]]:
    """Each unbroken flight of steps: where it starts, and its path from there."""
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
