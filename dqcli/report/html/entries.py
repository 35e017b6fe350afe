"""One test, under one tag and for one segment, as a page shows it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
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
from dqcli.report.html.page import moment
from dqcli.report.run import examples_text, summary_text
from dqcli.report.text import Outcome, outcome_of
from dqcli.store.rows import Series, series_of

STRIP_RUNS = 30
_MOST_TROUBLES = 5


class Figure(NamedTuple):
    """A metric as it is now. One that has moved, or has broken a bound, has a chart."""

    metric: str
    value: str
    expected: str
    status: Status
    chart: charts.Chart | None = None
    # For each run, as JSON.
    readings: str = ""


class PageEntry:
    """`series` is oldest first. Its drawings are made as the page is written, one at a time."""

    def __init__(self, series: Sequence[Result]) -> None:
        self.result = newest = series[-1]
        self.series = series
        self.status = outcome_of(newest)
        self.segment = show_segment(newest.segment).strip()

    @property
    def said(self) -> str:
        result = self.result
        if result.status.is_bad:
            return _trouble(result)
        return summary_text(result, verbose=result.method not in METHODS)

    @property
    def examples(self) -> dict[str, str]:
        return {metric: examples_text(found) for metric, found in self.result.examples.items()}

    @property
    def last_run(self) -> str:
        return _named(self.result)

    @property
    def runs(self) -> str:
        """What names each run, as JSON."""
        return plain_json([_named(result) for result in self.series])

    @property
    def strip(self) -> list[tuple[Outcome, int, int]]:
        """The last runs' statuses, as stretches with their starts and lengths."""
        statuses = [outcome_of(result) for result in self.series[-STRIP_RUNS:]]
        start, stretches = STRIP_RUNS - len(statuses), []
        for status, same in groupby(statuses):
            stretches.append((status, start, length := len(list(same))))
            start += length
        return stretches

    @property
    def sparkline(self) -> tuple[str, str] | None:
        """The metric that says most, and its line."""
        broken = [f.metric for result in reversed(self.series) for f in result.findings]
        for metric in (*broken, "value", "mean", *self._metrics):
            values = [_number(result, metric) for result in self.series]
            if len(set(values) - {None}) > 1:
                return metric, charts.sparkline(values)
        return None

    @property
    def earlier_troubles(self) -> list[tuple[Status, str, str]]:
        bad = [result for result in reversed(self.series[:-1]) if result.status.is_bad]
        return [(r.status, _named(r), _trouble(r)) for r in bad[:_MOST_TROUBLES]]

    def figures(self) -> list[Figure]:
        """Those that broke a bound first, then those that have one."""
        found = map(self._figure, self._metrics)
        return sorted(found, key=lambda figure: (figure.status.rank, not figure.expected))

    def bars(self) -> list[distributions.Bars]:
        return list(distributions.all_bars(self.result.metrics, self._earlier_metrics))

    def boxes(self) -> distributions.Boxes | None:
        return distributions.boxes(self.result.metrics, self._earlier_metrics)

    @cached_property
    def _metrics(self) -> list[str]:
        """Of the newest result that has any, since one that ended in error has none."""
        metrics = next((r.metrics for r in reversed(self.series) if r.metrics), {})
        return [name for name, value in metrics.items() if not isinstance(value, list)]

    @property
    def _earlier_metrics(self) -> distributions.Metrics:
        return next((r.metrics for r in reversed(self.series[:-1]) if r.metrics), {})

    def _figure(self, metric: str) -> Figure:
        points = [_point(result, metric) for result in self.series]
        newest = points[-1]
        expected = "; ".join(_expected(bound, metric) for bound in newest.bounds)
        figure = Figure(metric, _shown(self.result, metric), expected, newest.status)
        values = {point.value for point in points}
        has_news = len(values) > 1 or any(point.status.is_bad for point in points)
        if len(points) == 1 or values == {None} or not has_news:
            return figure
        return figure._replace(
            chart=charts.chart(points, of_seconds=metric == "age"),
            readings=plain_json([_shown(result, metric) for result in self.series]),
        )


def series_in(results: Iterable[Result]) -> Iterator[list[Result]]:
    """From results in the order of time, those of each segment in a test's newest run."""
    by_test: dict[Series, list[Result]] = defaultdict(list)
    for result in results:
        by_test[series_of(result)].append(result)
    for own in by_test.values():
        by_segment = defaultdict(list)
        for result in own:
            by_segment[segment_key(result.segment)].append(result)
        yield from (s for s in by_segment.values() if s[-1].run_id == own[-1].run_id)


def _point(result: Result, metric: str) -> charts.ChartPoint:
    value, bounds = _number(result, metric), result.bounds.get(metric, ())
    if not result.findings:
        return charts.ChartPoint(value, bounds)
    alerts = [finding.alert for finding in result.findings if finding.metric == metric]
    return charts.ChartPoint(value, bounds, Status.of(alerts))


def _number(result: Result, metric: str) -> charts.Value:
    return value if is_number(value := result.metrics.get(metric)) else None


def _shown(result: Result, metric: str) -> str:
    if (value := result.metrics.get(metric)) is None:
        return MASK if metric in result.masked else "no value"
    return ("≈ " if metric in result.approximate else "") + show_metric(metric, value)


def _trouble(result: Result) -> str:
    """Each metric's gravest findings."""
    grave = {finding.metric for finding in result.findings if finding.alert == "error"}
    kept = [f for f in result.findings if f.alert == "error" or f.metric not in grave]
    return result.error or "; ".join(str(_rounded(finding, result)) for finding in kept)


def _rounded(finding: Finding, result: Result) -> Finding:
    """Unless it is the last digits that break a bound."""
    value, bounds = finding.value, result.bounds.get(finding.metric)
    if not isinstance(value, float) or not bounds:
        return finding
    short = _short(value)
    is_same = all(bound.holds(short) == bound.holds(value) for bound in bounds)
    return replace(finding, value=short) if is_same else finding


def _expected(bound: Bound, metric: str) -> str:
    """A limit that nobody typed has more digits than are worth reading."""
    if bound.basis:
        limits = bound.limits().items()
        short: dict[str, Any] = {
            t: _short(float(v)) for t, v in limits if is_number(v) and v != int(v)
        }
        bound = replace(bound, **short)
    return bound.wording(metric) + (" (warning)" if bound.alert == "warning" else "")


def _short(value: float) -> float:
    return float(show(value).replace(",", ""))


def _named(result: Result) -> str:
    return moment(result.measured_at) + (f", batch {result.batch}" if result.batch else "")
