"""The page's entry for one test, tag and segment: its newest result and its history."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from functools import cached_property
from itertools import groupby
from typing import Any, NamedTuple

from msgspec.structs import replace

from dqcli.methods.registry import METHODS
from dqcli.model.display import show, show_metric, show_segment
from dqcli.model.expectations import Bound
from dqcli.model.json_codec import plain_json
from dqcli.model.results import MASK, Finding, Result, Status, segment_key
from dqcli.model.values import is_number
from dqcli.report.html import charts, distributions
from dqcli.report.run import examples_text, summary_text
from dqcli.report.text import Outcome, outcome_of
from dqcli.store.rows import Series, series_of

STRIP_RUNS = 30
_MAX_FAILURES = 5


class MetricFigure(NamedTuple):
    """A metric's newest value, with a chart if it has changed or has broken a bound."""

    metric: str
    value: str
    expected: str
    status: Status
    chart: charts.Chart | None = None
    # The value in each run, as JSON.
    readings: str = ""


class PageEntry:
    """One series of results, oldest first. Charts are built lazily, as the page is written."""

    def __init__(self, series: Sequence[Result]) -> None:
        self.result = newest = series[-1]
        self.series = series
        self.status = outcome_of(newest)
        self.segment = show_segment(newest.segment).strip()

    @property
    def summary(self) -> str:
        result = self.result
        if result.status.is_bad:
            return _failure_text(result)
        return summary_text(result, verbose=result.method not in METHODS)

    @property
    def examples(self) -> dict[str, str]:
        return {metric: examples_text(found) for metric, found in self.result.examples.items()}

    @property
    def last_run(self) -> str:
        return _run_label(self.result)

    @property
    def runs(self) -> str:
        """The label of each run, as JSON."""
        return plain_json([_run_label(result) for result in self.series])

    @property
    def status_strip(self) -> list[tuple[Outcome, int, int]]:
        """The last runs' statuses, run-length encoded as status, start and length."""
        statuses = [outcome_of(result) for result in self.series[-STRIP_RUNS:]]
        start, stretches = STRIP_RUNS - len(statuses), []
        for status, same in groupby(statuses):
            stretches.append((status, start, length := len(list(same))))
            start += length
        return stretches

    @property
    def sparkline(self) -> tuple[str, str] | None:
        """The most informative metric that has changed, and its SVG path."""
        broken = [f.metric for result in reversed(self.series) for f in result.findings]
        for metric in (*broken, "value", "mean", *self._metrics):
            values = [_number(result, metric) for result in self.series]
            if len(set(values) - {None}) > 1:
                return metric, charts.sparkline(values)
        return None

    @property
    def earlier_failures(self) -> list[tuple[Status, str, str]]:
        bad = [result for result in reversed(self.series[:-1]) if result.status.is_bad]
        return [(r.status, _run_label(r), _failure_text(r)) for r in bad[:_MAX_FAILURES]]

    def figures(self) -> list[MetricFigure]:
        """Return the metrics: first those that broke a bound, then those that have one."""
        found = map(self._figure, self._metrics)
        return sorted(found, key=lambda figure: (figure.status.rank, not figure.expected))

    def bars(self) -> list[distributions.Bars]:
        return list(distributions.all_bars(self.result.metrics, self._earlier_metrics))

    def boxes(self) -> distributions.Boxes | None:
        return distributions.boxes(self.result.metrics, self._earlier_metrics)

    @cached_property
    def _metrics(self) -> list[str]:
        """The scalar metrics of the newest result that has any, since an error has none."""
        metrics = next((r.metrics for r in reversed(self.series) if r.metrics), {})
        return [name for name, value in metrics.items() if not isinstance(value, list)]

    @property
    def _earlier_metrics(self) -> distributions.Metrics:
        return next((r.metrics for r in reversed(self.series[:-1]) if r.metrics), {})

    def _figure(self, metric: str) -> MetricFigure:
        points = [_point(result, metric) for result in self.series]
        newest = points[-1]
        expected = "; ".join(_bound_text(bound, metric) for bound in newest.bounds)
        figure = MetricFigure(metric, _value_text(self.result, metric), expected, newest.status)
        values = {point.value for point in points}
        is_notable = len(values) > 1 or any(point.status.is_bad for point in points)
        if len(points) == 1 or values == {None} or not is_notable:
            return figure
        return figure._replace(
            chart=charts.chart(points, of_seconds=metric == "age"),
            readings=plain_json([_value_text(result, metric) for result in self.series]),
        )


def series_in(results: Iterable[Result]) -> Iterator[list[Result]]:
    """Split results, oldest first, into a series for each segment of a test's newest run."""
    by_test: dict[Series, list[Result]] = defaultdict(list)
    for result in results:
        by_test[series_of(result)].append(result)
    for own in by_test.values():
        by_segment = defaultdict(list)
        for result in own:
            by_segment[segment_key(result.segment)].append(result)
        yield from (s for s in by_segment.values() if s[-1].run_id == own[-1].run_id)


def _point(result: Result, metric: str) -> charts.ChartPoint:
    alerts = [finding.alert for finding in result.findings if finding.metric == metric]
    status = Status.of(alerts) if alerts else Status.PASS
    return charts.ChartPoint(_number(result, metric), result.bounds.get(metric, ()), status)


def _number(result: Result, metric: str) -> charts.Value:
    return value if is_number(value := result.metrics.get(metric)) else None


def _value_text(result: Result, metric: str) -> str:
    if (value := result.metrics.get(metric)) is None:
        return MASK if metric in result.masked else "no value"
    return ("≈ " if metric in result.approximate else "") + show_metric(metric, value)


def _failure_text(result: Result) -> str:
    """Describe a result's error, or each metric's most severe findings."""
    failed = {finding.metric for finding in result.findings if finding.alert == "error"}
    kept = [f for f in result.findings if f.alert == "error" or f.metric not in failed]
    return result.error or "; ".join(str(_rounded(finding, result)) for finding in kept)


def _rounded(finding: Finding, result: Result) -> Finding:
    """Round a finding's value for display, unless its last digits decide a bound."""
    value, bounds = finding.value, result.bounds.get(finding.metric)
    if not isinstance(value, float) or not bounds:
        return finding
    short = _round(value)
    is_same = all(bound.holds(short) == bound.holds(value) for bound in bounds)
    return replace(finding, value=short) if is_same else finding


def _bound_text(bound: Bound, metric: str) -> str:
    """Describe a bound. Limits computed from history are rounded for display."""
    if bound.basis:
        limits = bound.limits().items()
        short: dict[str, Any] = {
            t: _round(float(v)) for t, v in limits if is_number(v) and v != int(v)
        }
        bound = replace(bound, **short)
    return bound.wording(metric) + (" (warning)" if bound.alert == "warning" else "")


def _round(value: float) -> float:
    return float(show(value).replace(",", ""))


def time_text(time: datetime) -> str:
    return f"{time:%Y-%m-%d %H:%M} UTC"


def _run_label(result: Result) -> str:
    return time_text(result.measured_at) + (f", batch {result.batch}" if result.batch else "")
