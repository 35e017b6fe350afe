"""Computes a test's metrics from its states, and judges them against its bounds."""

from collections.abc import Iterable, Iterator, Mapping
from math import isfinite
from typing import Any

from dqcli.checks.check import Check
from dqcli.methods.metrics import Metric, NotMeasured
from dqcli.model.errors import MeasureError
from dqcli.model.expectations import Bound
from dqcli.model.results import Finding


def metric_values(
    metrics: Mapping[str, Metric], states: Mapping[str, Any]
) -> tuple[dict[str, Any], str | None]:
    """Return the metrics' values, and a note on any that had to be left out."""
    values, note = {}, None
    for name, metric in metrics.items():
        try:
            values[name] = value = metric.finish(*map(states.__getitem__, metric.needs))
        except NotMeasured as reason:
            note = str(reason)
            continue
        if isinstance(value, float) and not isfinite(value):
            raise MeasureError(
                f"The {name} is too large or too small to work out in floats. Leave it out with "
                "'metrics', or the extreme values with a 'condition'."
            )
    return values, note


def broken_bounds(check: Check, values: Mapping[str, Any]) -> Iterator[tuple[str, Bound]]:
    is_empty = values.get("count") == 0
    for metric, bounds in check.expect.items():
        for bound in bounds:
            if values.get(metric) is not None:
                is_broken = not bound.holds(values[metric])
            else:
                # With no rows, an implied bound would only repeat the finding on `count`.
                is_broken = not (is_empty and (check.allows_no_rows or bound.is_implied))
            if is_broken:
                yield metric, bound


def findings(
    check: Check,
    values: Mapping[str, Any],
    states: dict[str, Any],
    broken: Iterable[tuple[str, Bound]],
) -> list[Finding]:
    """Return a finding for each broken bound."""
    return [
        Finding(
            metric,
            values.get(metric),
            bound.wording(metric),
            bound.alert,
            check.method.finding_columns(metric, states),
        )
        for metric, bound in broken
    ]
