"""The report of `dq history` as text: sparklines of each test's metrics, or merged results."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import groupby
from typing import Any

from dqcli.model.display import plural, show_metric
from dqcli.model.results import MASK, Merged, Result, Status, segment_key
from dqcli.model.values import is_number
from dqcli.report.text import (
    Line,
    NoExpectation,
    Outcome,
    aligned,
    badge,
    bold,
    coloured,
    dim,
    header,
    outcome_of,
)

_BARS = "▁▂▃▄▅▆▇█"
_MARKS: dict[Outcome, str] = {
    NoExpectation.MEASURED: "-",
    Status.PASS: ".",
    Status.WARN: "w",
    Status.FAIL: "F",
    Status.ERROR: "E",
}
_WIDTH = 40
_MAX_DETAILED = 4
_INDENT = " " * 5
_NO_RESULTS = "No results were recorded in that time."


def history_lines(results: Sequence[Result], *, verbose: bool) -> Iterator[Line]:
    by_series: dict[tuple[str, ...], list[Result]] = defaultdict(list)
    for result in results:
        segment = segment_key(result.segment) or ""
        by_series[result.suite, result.id, result.tag, segment].append(result)
    if not results:
        yield [_NO_RESULTS]
    for suite, keys in groupby(sorted(by_series), key=lambda key: key[0]):
        own = [by_series[key] for key in keys]
        yield [dim(suite)]
        if verbose or len(by_series) <= _MAX_DETAILED:
            for series in own:
                yield from _detail(series)
        else:
            yield from _overview(own)


def sparkline(values: Sequence[Any]) -> str:
    """Draw values as bars scaled from the lowest to the highest, with gaps for non-numbers."""
    numbers = [Fraction(value) if is_number(value) else None for value in values[-_WIDTH:]]
    known = [number for number in numbers if number is not None]
    low = min(known, default=0)
    extent = max(known, default=0) - low
    return "".join(
        " " if number is None else _BARS[round((number - low) / extent * 7) if extent else 3]
        for number in numbers
    )


def _overview(all_series: list[list[Result]]) -> Iterator[Line]:
    rows = [header("", "test", "last run", "statuses", "metric", "now", "trend")]
    for series in all_series:
        last = series[-1]
        metric = _main_metric(series)
        values = [result.metrics.get(metric) for result in series]
        marks = "".join(_MARKS[outcome_of(result)] for result in series[-_WIDTH // 2 :])
        value = show_metric(metric, values[-1]) if values[-1] is not None else "-"
        status, trend = badge(outcome_of(last)), sparkline(values[-_WIDTH // 2 :])
        rows.append([status, last.title, _time(last), marks, metric, value, trend])
    yield from aligned(rows, right=[5])
    yield []


def _main_metric(series: list[Result]) -> str:
    """Return the metric that failed most recently, or else the first metric."""
    broken = (finding.metric for result in reversed(series) for finding in result.findings)
    measured = (metric for result in reversed(series) for metric in result.metrics)
    return next(broken, None) or next(measured, "")


def _detail(series: list[Result]) -> Iterator[Line]:
    last = series[-1]
    yield [bold(last.title), f"  {last.subject}", dim(f"  {plural(len(series), 'result')}")]
    rows = [header("", "metric", "trend", "lowest", "highest", "now")]
    for metric in dict.fromkeys(name for result in series for name in result.metrics):
        values: list[Any] = [result.metrics.get(metric) for result in series]
        if numbers := [value for value in values if is_number(value)]:
            ends = (min(numbers), max(numbers), values[-1])
            shown = ["-" if end is None else show_metric(metric, end) for end in ends]
            rows.append([" ", metric, sparkline(values), *shown])
    if len(rows) > 1:
        yield from aligned(rows, right=[3, 4, 5])
    yield []
    yield from aligned([_run_line(result) for result in series])
    yield []


def _run_line(result: Result) -> Line:
    count = result.metrics.get("count")
    rows = "" if count is None else plural(count, "row")
    text = result.error or "; ".join(map(str, result.findings))
    return [" ", _time(result), result.batch or "", badge(outcome_of(result)), rows, text]


def _time(result: Result) -> str:
    return f"{result.measured_at:%Y-%m-%d %H:%M}Z"


def merged_lines(results: Sequence[Merged]) -> Iterator[Line]:
    if not results:
        yield [_NO_RESULTS]
    for suite, own in groupby(results, key=lambda result: result.suite):
        yield [dim(suite)]
        for result in own:
            yield from _merged_result(result)
    if any(result.approximate for result in results):
        yield [dim("~ is approximate")]


def _merged_result(result: Merged) -> Iterator[Line]:
    parts = [plural(sum(result.parts.values()), "result")]
    parts += [f"{count:,} {status}" for status, count in result.parts.items() if status.is_bad]
    span = f"{result.since:%Y-%m-%d} to {result.measured_at:%Y-%m-%d}"
    about = dim(f"  {', '.join(parts)}; {span}")
    yield [badge(outcome_of(result)), "  ", bold(result.title), f"  {result.subject}", about]
    yield from aligned([[_INDENT, name, _merged_value(result, name)] for name in result.metrics])
    for text in filter(None, (result.note, result.error)):
        yield [_INDENT, "  ", coloured(text, result.status) if result.is_doubtful else dim(text)]
    yield []


def _merged_value(result: Merged, metric: str) -> str:
    if (value := result.metrics[metric]) is None:
        return MASK if metric in result.masked else "-"
    return "~" * (metric in result.approximate) + show_metric(metric, value)
