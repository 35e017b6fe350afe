"""A robust autoregressive model of time series, and the statistics that it needs."""

import numpy as np
from msgspec import Struct
from numpy.lib.stride_tricks import sliding_window_view

from dqcli.commands.clean.array_ops import Flags, Floats, Ints, expand_ranges, ints
from dqcli.commands.clean.grouping import group_sum, run_starts

_RECENT = (1, 2, 3)
_LONGEST_PERIOD = 200
_FREEDOM = 6
_SPREAD_WINDOW = 49
_NEIGHBOURING_VALUES = 11
_SOLVER_STEPS = 40
_BATCH = 20_000
_ERRORS_OF_A_SPIKE = 4
_STATE_SHARE, _STATE_POINTS, _STATE_RUN = 0.12, 5, 12
_MAX_DEFAULTS = 5
_ON_A_SCALE = 0.9
_SIGMAS_PER_MAD = 1.4826


def t_loss(errors: Floats) -> Floats:
    """Return the Student's t loss in nats. Its heavy tails tolerate sudden level shifts."""
    return (_FREEDOM + 1) / 2 * np.log1p(errors**2 / _FREEDOM)


def windows(values: Floats, width: int) -> Floats:
    """Return the sliding window around each point, mirrored at the ends."""
    if not len(values):
        return np.zeros((0, width))
    return sliding_window_view(np.pad(values, width // 2, mode="reflect"), width)


def each_series(values: Floats, series: Ints) -> list[Floats]:
    return np.split(values, np.flatnonzero(run_starts(series))[1:]) if len(values) else []


def running_median(values: Floats, series: Ints, width: int) -> Floats:
    """Return each series' running median of an odd width, mirrored at its ends."""
    sizes, half = np.bincount(series), width // 2
    owner, offset = expand_ranges(np.full(len(sizes), -half), sizes + 2 * half)
    period = np.maximum(2 * sizes - 2, 1)[owner]
    offset = np.minimum(offset % period, -offset % period)
    padded = values[(np.cumsum(sizes) - sizes)[owner] + offset]
    starts = np.arange(len(values)) + 2 * half * series
    view = sliding_window_view(padded, width) if len(values) else padded
    parts = [
        np.partition(view[starts[at : at + _BATCH]], half)[:, half].copy()
        for at in range(0, len(values), _BATCH)
    ]
    return np.concatenate([values[:0], *parts])


def quantiles(values: Floats, series: Ints, share: Floats | float) -> Floats:
    """Return the given quantile of each series."""
    sizes, ordered = np.bincount(series), values[np.lexsort((values, series))]
    place = np.cumsum(sizes) - sizes + share * (sizes - 1)
    return np.interp(place, np.arange(len(values)), ordered) if len(values) else values


def interpolated(values: Floats, unknown: Flags) -> Floats:
    """Replace the unknown values by linear interpolation."""
    known = np.flatnonzero(~unknown)
    return np.interp(np.arange(len(values)), known, values[known]) if len(known) else values.copy()


def robust_scale(errors: Floats, series: Ints) -> Floats:
    """Return the typical error size at each point: the larger of its series' and the local one."""
    sizes = np.abs(errors)
    # A mostly constant series has a median error of 0, so a high quantile counts too.
    # A short series uses a lower quantile, to stay below the errors of a single spike.
    high = np.clip(1 - _ERRORS_OF_A_SPIKE / np.bincount(series), 0.5, 0.8)
    median = quantiles(sizes, series, 0.5)
    whole = np.maximum(median * _SIGMAS_PER_MAD, quantiles(sizes, series, high) / 1.6)
    nearby = running_median(sizes, series, _SPREAD_WINDOW) * _SIGMAS_PER_MAD
    return np.asarray(np.maximum(whole[series], nearby))


def stuck_values(values: Floats) -> Flags:
    """Flag a sensor's default values: unusually frequent, and mostly reached by a jump."""
    distinct, which, counts = np.unique(values, return_inverse=True, return_counts=True)
    usual = np.median(windows(counts.astype(float), _NEIGHBOURING_VALUES), axis=1)
    steps = np.abs(np.diff(values))
    jumps = steps > 3 * np.median(steps[steps > 0]) if steps.any() else steps > 0
    ends = np.concatenate([which[:-1], which[1:]])
    edges, jumped = (group_sum(ends, np.tile(f, 2), len(distinct)) for f in (steps > 0, jumps))
    is_default = (counts >= 4 + 3 * usual) & (2 * jumped > edges)
    is_default &= is_default.sum() <= _MAX_DEFAULTS  # More would indicate a discrete scale.
    return np.asarray(is_default[which] & ~steady_states(values))


def steady_states(values: Floats) -> Flags:
    """Flag values so frequent, or held so long, that they are a normal state of the series."""
    _, which, counts = np.unique(values, return_inverse=True, return_counts=True)
    run = np.cumsum(run_starts(which)) - 1
    is_common = counts > max(_STATE_SHARE * len(values), _STATE_POINTS)
    return np.asarray(is_common[which] | (np.bincount(run)[run] > _STATE_RUN))


class Autoregression(Struct, frozen=True):
    """A linear model in which a point's error is `weights @ values at lags / scale`.

    Lag 0 has weight 1. A series' first points are predicted from later ones, so they are checked
    too.
    """

    lags: Ints
    weights: Floats
    centre: Floats
    scale: Floats
    sources: Ints
    """For each lag and point, the position that is read."""

    @classmethod
    def fit(cls, values: Floats, series: Ints) -> "Autoregression":
        """Fit the model, after interpolating over obvious outliers."""
        smoothed = running_median(values, series, 5)
        centre = (group_sum(series, smoothed) / np.maximum(np.bincount(series), 1))[series]
        step = robust_scale(np.diff(values, prepend=values[:1]), series)
        is_outlier = (np.abs(values - smoothed) > 5 * step) | stuck_values(values)
        centred = interpolated(values, is_outlier) - centre
        lags = ints([0, *_RECENT, *_seasonal_lags(centred, series)])
        sources = _sources(series, lags)
        weights = _regress(centred[sources], is_outlier[sources].sum(axis=0) == 0)
        scale = np.maximum(robust_scale(weights @ centred[sources], series), resolution(values))
        return cls(lags, weights, centre, scale, sources)

    def errors(self, values: Floats) -> Floats:
        return self.weights @ (values - self.centre)[self.sources] / self.scale

    def influence(self, positions: Ints) -> tuple[Ints, Ints, Floats]:
        """Return the errors' sparse derivatives, as (index in `positions`, point, slope)."""
        offsets = np.concatenate([self.lags, -self.lags[1:]])
        lag = np.concatenate([np.arange(len(self.lags)), np.arange(1, len(self.lags))])
        point = positions[:, None] + offsets
        inside = (point >= 0) & (point < len(self.scale))
        reads = inside & (self.sources[lag, point * inside] == positions[:, None])
        owner, which = np.nonzero(reads)
        return owner, point[reads], self.weights[lag[which]] / self.scale[point[reads]]

    def fill(self, values: Floats, unknown: Flags) -> Floats:
        """Impute the unknown values by least squares, solved with conjugate gradients."""
        filled, positions = interpolated(values, unknown), np.flatnonzero(unknown)
        owner, point, slope = self.influence(positions)
        residual = -group_sum(owner, slope * self.errors(filled)[point], len(positions))
        direction, norm = residual, float(residual @ residual)
        for _ in range(_SOLVER_STEPS):
            shift = group_sum(point, slope * direction[owner], len(values))
            if not shift.any():
                break
            step = norm / float(shift @ shift)
            filled[positions] += step * direction
            residual = residual - step * group_sum(owner, slope * shift[point], len(positions))
            norm, before = float(residual @ residual), norm
            if norm < 1e-12:
                break
            direction = residual + norm / before * direction
        return filled


def _sources(series: Ints, lags: Ints) -> Ints:
    """Return the position that each lag reads for each point, mirrored at a series' start."""
    position = np.arange(len(series))
    start = np.searchsorted(series, series)
    end = np.searchsorted(series, series, side="right")
    back, ahead = position - lags[:, None], position + lags[:, None]
    return np.where(back >= start, back, np.where(ahead < end, ahead, start))


def _seasonal_lags(values: Floats, series: Ints) -> list[int]:
    """Return the period found by autocorrelation of the differences, and the next lag."""
    steps = np.diff(values)
    longest = min(_LONGEST_PERIOD, int(np.bincount(series).min(initial=len(values))) // 8)
    periods = range(max(_RECENT) + 2, longest)
    scores = [steps[lag:] @ steps[:-lag] / (steps @ steps + 1e-300) for lag in periods]
    if not scores or max(scores) < 0.15:
        return []
    period = next(p for p, like in zip(periods, scores, strict=True) if like > 0.9 * max(scores))
    return [period, period + 1]


def _regress(lagged: Floats, usable: Flags) -> Floats:
    """Fit by iteratively reweighted least squares. A short series is taken as a random walk."""
    if usable.sum() < 10 * len(lagged):
        return np.array([1.0, -1.0, *[0.0] * (len(lagged) - 2)])
    now, past = lagged[0, usable], lagged[1:, usable].T
    weight = np.ones(len(now))
    for _ in range(4):
        found = np.linalg.lstsq(past * weight[:, None], now * weight, rcond=None)[0]
        sizes = np.abs(now - past @ found)
        weight = 1 / np.hypot(1, sizes / max(3 * float(np.median(sizes)), 1e-12))
    return np.concatenate([[1.0], -found])


def resolution(values: Floats) -> float:
    """Return the typical gap between distinct values, below which an error means nothing."""
    distinct, counts = np.unique(values, return_counts=True)
    recurs = counts > 2
    # If nearly all readings lie on a grid, ignore the few that do not.
    is_scale = recurs.sum() > _MAX_DEFAULTS and counts[recurs].sum() > _ON_A_SCALE * len(values)
    gaps = np.diff(distinct[recurs] if is_scale else distinct)
    return float(np.median(gaps)) if len(gaps) else 1.0
