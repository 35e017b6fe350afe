"""History as sparklines: a line for each test, or for each metric of a few tests."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import groupby
from typing import Any

from dqcli.model.display import plural, show_metric
from dqcli.model.results import Result, Status, segment_key
from dqcli.model.values import is_number
from dqcli.report.text import Line, Outcome, Unjudged, aligned, badge, bold, dim, outcome_of

_BARS = "▁▂▃▄▅▆▇█"
_MARKS: dict[Outcome, str] = {
    Unjudged.MEASURED: "-",
    Status.PASS: ".",
    Status.WARN: "w",
    Status.FAIL: "F",
    Status.ERROR: "E",
}
_WIDTH = 40
_MOST_DETAILED = 4


def history_lines(results: Sequence[Result], *, verbose: bool) -> Iterator[Line]:
    by_series: dict[tuple[str, ...], list[Result]] = defaultdict(list)
    for result in results:
        by_series[result.suite, result.id, result.tag, segment_key(result.segment) or ""].append(
            result
        )
    if not results:
        yield ["No results were recorded in that time."]
    for suite, keys in groupby(sorted(by_series), key=lambda key: key[0]):
        own = [by_series[key] for key in keys]
        yield [dim(suite)]
        if verbose or len(by_series) <= _MOST_DETAILED:
            for series in own:
                yield from _detail(series)
        else:
            yield from _overview(own)


def sparkline(values: Sequence[Any]) -> str:
    """From the lowest to the highest, with a gap where there is no number."""
    numbers = [Fraction(value) if is_number(value) else None for value in values[-_WIDTH:]]
    known = [number for number in numbers if number is not None]
    low, extent = min(known, default=0), max(known, default=0) - min(known, default=0)
    return "".join(
        " " if number is None else _BARS[round((number - low) / extent * 7) if extent else 3]
        for number in numbers
    )


def _overview(all_series: list[list[Result]]) -> Iterator[Line]:
    rows: list[Line] = [
        [dim(word) for word in ("", "test", "last run", "statuses", "metric", "now", "trend")]
    ]
    for series in all_series:
        last = series[-1]
        metric = _headline(series)
        values = [result.metrics.get(metric) for result in series]
        marks = "".join(_MARKS[outcome_of(result)] for result in series[-_WIDTH // 2 :])
        value = show_metric(metric, values[-1]) if values[-1] is not None else "-"
        rows.append(
            [
                badge(outcome_of(last)),
                last.title,
                _time(last),
                marks,
                metric,
                value,
                sparkline(values[-_WIDTH // 2 :]),
            ]
        )
    yield from aligned(rows, right=[5])
    yield []


def _headline(series: list[Result]) -> str:
    """The metric that last broke, or else the first."""
    broken = (finding.metric for result in reversed(series) for finding in result.findings)
    measured = (metric for result in reversed(series) for metric in result.metrics)
    return next(broken, None) or next(measured, "")


def _detail(series: list[Result]) -> Iterator[Line]:
    last = series[-1]
    yield [bold(last.title), f"  {last.subject}", dim(f"  {plural(len(series), 'result')}")]
    rows: list[Line] = [[dim(word) for word in ("", "metric", "trend", "lowest", "highest", "now")]]
    for metric in dict.fromkeys(name for result in series for name in result.metrics):
        values: list[Any] = [result.metrics.get(metric) for result in series]
        if numbers := [value for value in values if is_number(value)]:
            ends = (min(numbers), max(numbers), values[-1])
            shown = ["-" if end is None else show_metric(metric, end) for end in ends]
            rows.append([" ", metric, sparkline(values), *shown])
    yield from aligned(rows, right=[3, 4, 5]) if len(rows) > 1 else ()
    yield []
    yield from aligned([_event(result) for result in series])
    yield []


def _event(result: Result) -> Line:
    count = result.metrics.get("count")
    rows = "" if count is None else plural(count, "row")
    said = result.error or "; ".join(map(str, result.findings))
    return [" ", _time(result), result.batch or "", badge(outcome_of(result)), rows, said]


def _time(result: Result) -> str:
    return f"{result.measured_at:%Y-%m-%d %H:%M}Z"
