"""Faults come out of a series, and its own nature stays in."""

import numpy as np
import pytest

from dqcli.commands.clean.operators.outliers import ReplaceOutliers
from tests.clean.tables import SMOOTH, readings
from tests.clean.tasks import cleaned

DAY = np.timedelta64(1, "D")
DAYS = np.datetime64("2020-01-01") + np.arange(1500) * DAY
T = np.arange(len(DAYS))
RNG = np.random.default_rng(0)
NOISE = RNG.normal(0, 1, len(T))
NATURES = {
    "level shifts": 50 + 30 * (T > 500) - 60 * (T > 1000) + NOISE,
    "a pump": np.cumsum(RNG.random(len(T)) < 0.05) % 2 * (50 + NOISE),
    "an outage": (abs(T - 700) > 30) * (50 + NOISE),
    "closed on Sundays": (T % 7 != 4) * (50 + NOISE),
    "closed for a holiday": ~np.char.endswith(DAYS.astype(str), "12-25") * (50 + NOISE),
    "month ends": 50 + 40 * np.char.endswith((DAYS + DAY).astype(str), "-01") + NOISE,
    "rain": (RNG.random(len(T)) < 0.3) * RNG.lognormal(1, 1, len(T)),
}


def smoothed(values, days=DAYS):
    table = {"day": days.astype(str).tolist(), "v": [f"{value:.1f}" for value in values]}
    return np.array(
        cleaned(table, [{"method": "smooth", "column": "v", "order": "day"}])["v"], float
    )


@pytest.mark.parametrize("values", NATURES.values(), ids=NATURES)
def test_its_nature_stays_and_a_fault_goes(values):
    right = values.round(1)
    assert np.array_equal(smoothed(right), right)
    mended = smoothed(np.where(T == 303, 9999, right))
    assert mended[303] < 100
    assert np.flatnonzero(mended != right).tolist() in ([], [303])


def test_a_reading_between_long_gaps_stays():
    days = np.r_[0:300, 400, 500:800]
    right = (20 + 10 * np.cos(days / 64) + NOISE[days] / 5).round(1)
    assert np.array_equal(smoothed(right, DAYS[days]), right)


@pytest.mark.parametrize("spike", [500, -3.4e38, 1e308])
def test_a_spike_in_a_short_series_comes_back(spike):
    right = np.arange(10, 22)
    assert np.array_equal(smoothed(np.where(right == 15, spike, right), DAYS[:12]), right)


@pytest.mark.parametrize("detectors", [None, "gaussian", "histogram", "pca"])
def test_spikes_come_back_and_sound_values_stay(detectors):
    truth, dirty = readings(3000)
    operators = detectors and [ReplaceOutliers(detectors=(detectors,))]
    true, was, now = (
        np.array(table["level"], dtype=float)
        for table in (truth, dirty, cleaned(dirty, SMOOTH, operators=operators))
    )
    assert (abs(now - true) < 4)[was != true].mean() >= (0.5 if detectors else 0.95)
    assert (now != true)[was == true].mean() < 0.001
