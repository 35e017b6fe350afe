"""Distinguishes faults in a time series from heavy tails, level shifts and seasonal events."""

import numpy as np

from dqcli.commands.clean.array_ops import Flags, Floats, Ints
from dqcli.commands.clean.grouping import factorize, group_sum, run_starts
from dqcli.commands.clean.scoring.autoregression import quantiles, resolution, running_median
from dqcli.commands.clean.scoring.smooth_term import SmoothTerm

_BAND = np.sqrt(2)
_EDGES = 2 * _BAND ** np.arange(80)
"""Bin edges for the size of a deviation, in units of the typical error."""
_NATURAL_SHARE = 0.1
_SLOWEST_DECAY = 0.8
_RARE_SHIFTS = 3
_BRIEF_SHIFTS = 0.3
"""The expected number of spike-like level shifts per lasting one, if shifts are common."""
_ENOUGH_DATES = 3
_NEARLY_EVERY = 0.75
_DAY = 86_400


def likely_faults(term: SmoothTerm, smoothed: Floats, scale: Floats, is_stuck: Flags) -> Flags:
    """Flag points further from the `smoothed` series than its natural variation explains."""
    grain = resolution(term.values)
    scale = np.maximum(scale, grain) * np.sqrt(_gaps(term))
    steps = np.diff(smoothed, prepend=smoothed[:1]) * ~run_starts(term.series)
    shifts = np.abs(steps - running_median(steps, term.series, 5)) / scale
    sizes = np.abs(term.values - smoothed) / scale
    # Dither rounded readings, which would otherwise fill some bins and skip others.
    rounding = np.random.default_rng(0).uniform(-0.5, 0.5, len(sizes)) * grain / scale
    is_far = sizes >= _fault_threshold(sizes + rounding, shifts)
    # A stuck value is a fault either everywhere or nowhere.
    _, value = np.unique(term.values, return_inverse=True)
    is_mostly_far = (2 * group_sum(value, is_far) > np.bincount(value))[value]
    is_far = np.where(is_stuck, is_mostly_far, is_far)
    return is_far & ~_are_seasonal(term, np.where(is_far, np.sign(term.values - smoothed), 0))


def _fault_threshold(sizes: Floats, shifts: Floats) -> float:
    """Return the deviation size above which points far outnumber the extrapolated tail.

    Natural extremes decay steadily from bin to bin, and faults do not.
    """
    beyond, shifted = (len(s) - np.searchsorted(np.sort(s), _EDGES) for s in (sizes, shifts))
    inner, outer = -np.diff(beyond)[:-1], -np.diff(beyond)[1:]
    decay = np.minimum(outer / np.maximum(inner, 1), _SLOWEST_DECAY)
    allowed = _NATURAL_SHARE * beyond[2:]
    is_surplus = np.logical_or.accumulate(outer * decay / (1 - decay) <= allowed)
    is_thinning = 2 * -np.diff(beyond, append=0)[2:] < outer
    is_like_a_shift = _BRIEF_SHIFTS * (shifted[2:] - _RARE_SHIFTS) > allowed
    return float(_EDGES[2:][is_surplus & ~is_thinning & ~is_like_a_shift].min(initial=np.inf))


def _gaps(term: SmoothTerm) -> Floats:
    """Return each point's longer gap to a neighbour, relative to its series' median gap."""
    waits = np.diff(term.moments, prepend=term.moments[0]) * ~run_starts(term.series)
    usual = quantiles(waits, term.series, 0.5)[term.series]
    waits = np.maximum(waits / np.where(usual > 0, usual, np.inf), 1)
    return np.asarray(np.maximum(waits, np.append(waits[1:], 1)))


def _are_seasonal(term: SmoothTerm, direction: Floats) -> Flags:
    """Flag points whose time of day, week, month or year nearly always deviates the same way."""
    is_regular = np.zeros(len(direction), dtype=bool)
    for when in _calendar(term.moments) if term.is_timed else ():
        slot = factorize(term.series * (when.max() + 1) + when)[1]
        net = group_sum(slot, direction)
        is_usual = np.abs(net) >= np.maximum(_NEARLY_EVERY * np.bincount(slot), _ENOUGH_DATES)
        is_regular |= is_usual[slot] & (net[slot] * direction > 0)
    return is_regular


def _calendar(seconds: Floats) -> list[Ints]:
    """Return the seconds into the day, week and month, to the month's end, and into the year."""
    whole = np.floor(seconds).astype(np.int64)
    month = whole.astype("datetime64[s]").astype("datetime64[M]")
    following = month + np.timedelta64(1, "M")
    start, end = (m.astype("datetime64[s]").astype(np.int64) for m in (month, following))
    of_year = month.astype(np.int64) % 12 * 31 * _DAY + whole - start
    return [whole % _DAY, whole % (7 * _DAY), whole - start, end - whole, of_year]
