"""Seeded daily series, and how often the band is wrong on them."""

from itertools import accumulate
from math import exp
from random import Random

from dqcli.drift.prediction_band import Point, usual_band
from dqcli.model.drift import Usual

WEEK = (1.1, 1.0, 1.0, 1.05, 0.95, 0.45, 0.3)
DAYS = 120


def weekly(noise, growth=0.0, level=10_000, week=WEEK):
    def draw(random):
        days = range(DAYS)
        return [level * week[d % 7] * exp(growth * d + random.gauss(0, noise)) for d in days]

    return draw


def running_total(start, daily):
    return lambda random: list(accumulate(daily(random), initial=start))[1:]


SHAPES = {
    "weekly, 2% noise": weekly(0.02),
    "weekly, 5% noise": weekly(0.05),
    "weekly, 10% noise": weekly(0.1),
    "weekly, 5% noise, growing 1% a day": weekly(0.05, growth=0.01),
    "weekly, 5% noise, nothing at weekends": weekly(0.05, week=(1, 1, 1, 1, 1, 0, 0)),
    "flat, 5% noise": weekly(0.05, week=[1] * 7),
    "a table that keeps growing": running_total(100_000, weekly(0.1, level=1000)),
    "a young table, whose growth has 30% noise": running_total(5000, weekly(0.3, level=1000)),
    "a table that grows ever faster": running_total(50_000, weekly(0.1, 0.015, level=1000)),
}


def rates(shape, series):
    """The shares of false alarms and of halved values caught, on every day that can be judged.

    As in a run, a value outside the band does not join the history.
    """
    usual, alarms, caught = Usual(), [], []
    for seed in range(series):
        kept = []
        for day, value in enumerate(map(round, SHAPES[shape](Random(seed)))):
            recent = [point for point in kept if point.day >= day - usual.runs]
            if day >= usual.min_runs:
                band = usual_band(recent, day, usual) if len(recent) >= usual.min_runs else None
                alarms.append(band is None or not band.low <= value <= band.high)
                caught += [band is None or value / 2 < band.low] if value else []
            if day < usual.min_runs or not alarms[-1]:
                kept.append(Point(day, value))
    return sum(alarms) / len(alarms), sum(caught) / len(caught)


if __name__ == "__main__":
    print("| series | false alarms | halved volumes caught |\n| --- | ---: | ---: |")
    for shape in SHAPES:
        print("| {} | {:.2%} | {:.1%} |".format(shape, *rates(shape, series=100)))
