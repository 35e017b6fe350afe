import pytest

from dqcli.drift.prediction_band import Point, usual_band
from dqcli.model.drift import Usual
from tests.history.series import SHAPES, rates


@pytest.mark.parametrize("shape", SHAPES)
def test_false_alarms_are_rare_and_halved_volumes_caught(shape):
    false_alarms, caught = rates(shape, series=5)
    assert false_alarms <= 0.01
    assert caught >= 0.95


def test_a_constant_has_only_the_tolerance():
    band = usual_band([Point(day, 500.0) for day in range(20)], 20, Usual())
    assert (band.low, band.high) == (pytest.approx(495), pytest.approx(505))


def test_a_trend_may_cross_zero():
    points = [Point(day, 30.0 - 2 * day) for day in range(20)]
    assert usual_band(points, 25, Usual()).centre == pytest.approx(-20)


def test_a_trend_seen_for_a_minute_is_not_followed_for_a_day():
    points = [Point(second / 86_400, 100.0 + second % 3 + second / 20) for second in range(60)]
    assert 100 < usual_band(points, 1, Usual()).centre < 110


@pytest.mark.parametrize(
    "day, usual, unusual",
    [(20, [3000], [2900, 3100]), (19.01, [2900, 3000], [2800, 3100]), (22, [3000, 3200], [2900])],
)
def test_a_running_total_may_neither_stall_nor_leap(day, usual, unusual):
    band = usual_band([Point(at, 1000.0 + 100 * at) for at in range(20)], day, Usual())
    assert [value for value in usual + unusual if band.low <= value <= band.high] == usual
