"""Detects outliers in a time series, and proposes the values that their neighbours predict."""

from collections.abc import Callable, Iterator, Sequence
from typing import Annotated, Literal, get_args

import numpy as np

from dqcli.commands.clean.array_ops import RADIX, Flags, Floats, Ints, concat
from dqcli.commands.clean.error_model.series_faults import likely_faults
from dqcli.commands.clean.grouping import factorize, group_sum, run_starts
from dqcli.commands.clean.operators.base import Operator, Proposals, RoundState
from dqcli.commands.clean.scoring import autoregression as ar
from dqcli.commands.clean.scoring.smooth_term import SmoothTerm
from dqcli.commands.clean.table import TextColumn
from dqcli.model.yaml_keys import doc

Detector = Literal["gaussian", "histogram", "pca"]

_COST = 7.0
_COST_IF_STUCK = 1.0
_BINS = 40
_EMBEDDING = 9
_COMPONENTS = 3


class ReplaceOutliers(Operator, frozen=True):
    """Replaces a spike or a stuck value in a `smooth` series."""

    detectors: Annotated[tuple[Detector, ...], doc("The detectors to run.")] = get_args(Detector)
    sigmas: Annotated[
        tuple[Annotated[float, doc("", gt=0)], ...],
        doc("How many typical errors out of line a point must be, round by round."),
    ] = (6.0, 3.5)
    window: Annotated[int, doc("The points in the Gaussian detector's window.", ge=3)] = 7

    name = "outliers"

    def sweep(self) -> Sequence[float]:
        return sorted(self.sigmas, reverse=True)

    def propose(self, state: RoundState, column: TextColumn, setting: float) -> Iterator[Proposals]:
        for term in state.quality.enforced:
            if isinstance(term, SmoothTerm) and term.column is column and len(term.rows) > 4:
                yield from self._repairs(term, setting)

    def _repairs(self, term: SmoothTerm, sigmas: float) -> Iterator[Proposals]:
        values, series = term.values, term.series
        is_stuck = ar.stuck_values(values) & ("histogram" in self.detectors)
        smoothed = ar.running_median(ar.interpolated(values, is_stuck), series, self.window | 1)
        scale = _scale(values - smoothed, values, series)
        may_be_wrong = likely_faults(term, smoothed, scale, is_stuck)
        may_be_wrong &= ~ar.steady_states(values)
        is_stuck &= may_be_wrong
        detect: dict[Detector, Callable[[], Flags]] = {
            "gaussian": lambda: np.abs(values - smoothed) > sigmas * scale,
            "histogram": lambda: _isolated(values, series) | is_stuck,
            "pca": lambda: _beyond(_pca_errors(values, smoothed, series), values, series, sigmas),
        }
        cost = np.where(is_stuck, _COST_IF_STUCK, _COST)
        proposed: list[Ints] = []
        for name in self.detectors if may_be_wrong.any() else ():
            flags = detect[name]() & may_be_wrong
            filled = term.model.fill(values, flags | is_stuck)
            # Skip runs already proposed: two nearly equal imputations would only tie.
            points = np.flatnonzero(flags)
            runs = _runs(points)
            is_new = ~np.isin(runs, concat(proposed))
            proposed.append(runs)
            points = points[is_new]
            reason = f"out of line by the {name} detector; the value that its neighbours predict"
            yield Proposals(
                term.rows[points],
                {term.column.name: term.column.write_numbers(filled[points])},
                reason,
                where=None,
                cost=cost[points].tolist(),
                together=factorize(runs[is_new])[1],
            )


def _runs(points: Ints) -> Ints:
    """Return an id for each point's run of consecutive points, from its start and length."""
    starts = run_starts(points - np.arange(len(points)))
    run = np.cumsum(starts) - 1
    return np.asarray((points[starts] * RADIX + np.bincount(run))[run])


def _beyond(errors: Floats, values: Floats, series: Ints, sigmas: float) -> Flags:
    return np.abs(errors) > sigmas * _scale(errors, values, series)


def _scale(errors: Floats, values: Floats, series: Ints) -> Floats:
    """Return the error scale, at least that of second differences: median residuals are often 0."""
    bends = np.diff(values, 2, prepend=values[:1], append=values[-1:]) / np.sqrt(6)
    return np.asarray(np.maximum(ar.robust_scale(errors, series), ar.robust_scale(bends, series)))


def _isolated(values: Floats, series: Ints) -> Flags:
    """Flag the values that a gap in the histogram separates from the bulk of their series."""
    low, high = (ar.quantiles(values, series, share)[series] for share in (0.05, 0.95))
    order = np.lexsort((values, series))
    ordered = values[order]
    is_gap = np.diff(ordered, prepend=0) * ~run_starts(series) > 4 * (high - low) / _BINS
    # A stretch between two gaps is isolated unless it overlaps the bulk.
    stretch = np.cumsum(is_gap | run_starts(series)) - 1
    flags = np.empty(len(values), dtype=bool)
    flags[order] = (group_sum(stretch, (low <= ordered) & (ordered <= high)) == 0)[stretch]
    return flags


def _pca_errors(values: Floats, smoothed: Floats, series: Ints) -> Floats:
    """Return each point's PCA reconstruction error, from the sliding window around it."""
    errors = []
    parts, trends = (ar.each_series(each, series) for each in (values, smoothed))
    for part, trend in zip(parts, trends, strict=True):
        shapes = ar.windows(trend - trend.mean(), _EMBEDDING)
        basis = np.linalg.eigh(shapes.T @ shapes)[1][:, -_COMPONENTS:]
        errors.append(part - trend.mean() - shapes @ basis @ basis[_EMBEDDING // 2])
    return np.concatenate(errors)
