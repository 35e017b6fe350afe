"""The prediction band for the next value of a time series.

A few simple forecasts are backtested on the series. The most accurate gives the band's centre, and
its errors give the width, so the band is wider for a series that is harder to predict.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import pairwise, product
from math import exp, hypot, log, sqrt
from statistics import fmean, median
from typing import NamedTuple

from dqcli.model.drift import Usual

_WEEK = 7
_WINDOW_WEEKS, _WINDOW_RUNS = 5, 9
_MIN_WEEKLY_ERRORS = 6
# The share of the largest errors that the width ignores, and the mean size of the rest if
# errors are standard normal.
_TRIMMED_SHARE, _TRIMMED_MEAN = 0.1, 0.657
# Each refinement of a forecast must cut its error to this share to be chosen.
_CLEARLY_BETTER = 0.8
_MAX_LOG = 700


class Point(NamedTuple):
    """One value of a series. `day` is the time in days since some midnight."""

    day: float
    value: float


class Band(NamedTuple):
    low: float
    centre: float
    high: float
    by_weekday: bool


class _ForecastModel(NamedTuple):
    by_weekday: bool
    # Whether trend, season and noise are multiplicative rather than additive.
    is_log: bool
    # Whether only the last value is used, which suits a random walk.
    is_naive: bool


class _Forecast:
    """Predicts the median of the last few values of the same season, adjusted for the trend."""

    def __init__(self, model: _ForecastModel, points: Sequence[Point]) -> None:
        self.model = model
        length = _WINDOW_WEEKS if model.by_weekday else _WINDOW_RUNS
        self._window = 1 if model.is_naive else length
        self._span = points[-1].day - points[0].day
        self._groups: dict[int, list[Point]] = defaultdict(list)
        indexes: dict[int, list[int]] = defaultdict(list)
        for index, (day, value) in enumerate(points):
            season = self._season(day)
            indexes[season].append(index)
            self._groups[season].append(Point(day, log(value) if model.is_log else value))
        self._slope = median([*self._slopes()] or [0.0])
        self.errors: dict[int, float] = {}
        noise: list[float] = []
        for season, group in self._groups.items():
            errors = self._errors_in(group)
            self.errors.update(zip(indexes[season][1:], errors, strict=True))
            # A weekday that is always 0 says nothing about the noise on the others.
            noise += errors if any(point.value for point in group) else []
        self._noise = sorted(noise) or [0.0]

    def can_predict(self, day: float) -> bool:
        is_tested = not self.model.by_weekday or len(self.errors) >= _MIN_WEEKLY_ERRORS
        return is_tested and self._season(day) in self._groups

    def band(self, day: float, deviations: float) -> Band:
        errors = self._noise
        error = fmean(errors[: len(errors) - int(_TRIMMED_SHARE * len(errors))]) / _TRIMMED_MEAN
        # As in Student's t: an error estimated from few errors may be too small.
        margin = error * deviations * (1 + deviations / len(errors))
        season_points = self._groups[self._season(day)]
        centre = self._predict(season_points, day)
        # A line fits any two weeks, so allow for no trend until there is a third.
        likely = [centre, *(point.value for point in season_points if len(season_points) < 3)]
        low, high = min(likely) - margin, max(likely) + margin
        if self.model.is_log:
            low, centre, high = (exp(min(end, _MAX_LOG)) for end in (low, centre, high))
        return Band(low, centre, high, self.model.by_weekday)

    def _season(self, day: float) -> int:
        return int(day) % _WEEK if self.model.by_weekday else 0

    def _slopes(self) -> Iterator[float]:
        """Yield the slopes between same-season values that lie half the history apart."""
        for group in self._groups.values():
            for early, late in zip(group, group[(len(group) + 1) // 2 :], strict=False):
                if late.day > early.day:
                    yield (late.value - early.value) / (late.day - early.day)

    def _errors_in(self, group: list[Point]) -> list[float]:
        start, window = group[0].day, self._window
        levels = [value - self._slope * (day - start) for day, value in group]
        return [abs(x - median(levels[max(0, i - window) : i])) for i, x in enumerate(levels) if i]

    def _predict(self, earlier: Sequence[Point], day: float) -> float:
        """Predict a day's value. The trend is extrapolated no further than it was observed."""
        return median(
            point.value + self._slope * min(day - point.day, self._span)
            for point in earlier[-self._window :]
        )


def usual_band(points: Sequence[Point], day: float, usual: Usual) -> Band:
    """Return the prediction band for a day, from at least three points, oldest first."""
    if _is_running_total(points):
        band = _band_of_total(points, day, usual.deviations)
    else:
        band = _best_forecast(points, day).band(day, usual.deviations)
    slack = float(usual.tolerance.of(Decimal(band.centre)))
    low, high = min(band.low, band.centre - slack), max(band.high, band.centre + slack)
    return band._replace(low=low, high=high)


def _is_running_total(points: Sequence[Point]) -> bool:
    falls = sum(later.value < earlier.value for earlier, later in pairwise(points))
    return falls <= _TRIMMED_SHARE * len(points) and points[0].value < points[-1].value


def _band_of_total(points: Sequence[Point], day: float, deviations: float) -> Band:
    """Predict a running total as its last value plus growth. Skipped runs may have added none."""
    pairs, last = list(pairwise(points)), points[-1]
    growth = _best_forecast([Point(b.day, b.value - a.value) for a, b in pairs], day)
    interval = median(b.day - a.day for a, b in pairs)
    runs = min(len(points), round((day - last.day) / interval)) if interval else 0
    days = (day - back * interval for back in range(max(1, runs)))
    steps = [growth.band(each, deviations) for each in days if growth.can_predict(each)]
    grown = sum(step.centre for step in steps)
    # The steps' noise averages out, but a bias in their forecast adds up.
    widening = sqrt(1 + (len(steps) - 1) / _WINDOW_WEEKS)
    low = min(steps[0].low, grown - widening * hypot(*(s.centre - s.low for s in steps)))
    high = grown + widening * hypot(*(s.high - s.centre for s in steps))
    ends = (low, grown, high) if runs else (min(0, low), 0, max(0, high))
    low, centre, high = (last.value + end for end in ends)
    return Band(low, centre, high, steps[0].by_weekday)


def _best_forecast(points: Sequence[Point], day: float) -> _Forecast:
    is_positive = all(point.value > 0 for point in points)
    has_weeks = points[-1].day - points[0].day > _WEEK
    models = [
        _ForecastModel(by_weekday, is_log, is_naive)
        for by_weekday, is_log, is_naive in product([True, False], [True, False], [False, True])
        if (has_weeks or not by_weekday) and (is_positive or not is_log)
    ]
    forecasts = [f for model in models if (f := _Forecast(model, points)).can_predict(day)]
    shared = set.intersection(*(set(forecast.errors) for forecast in forecasts))

    def cost(forecast: _Forecast) -> float:
        model = forecast.model
        total_error = sum(
            forecast.errors[at] * (points[at].value if model.is_log else 1) for at in shared
        )
        refinements = model.is_naive + (not model.is_log)
        return total_error / _CLEARLY_BETTER**refinements

    return min(forecasts, key=cost)
