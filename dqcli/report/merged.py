"""Merged results: each test's metrics over a span, and what they lack."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from dqcli.model.display import plural, show_metric
from dqcli.model.results import MASK, Merged
from dqcli.report.text import Line, aligned, badge, bold, coloured, dim, outcome_of

_INDENT = " " * 5


def merged_lines(results: Sequence[Merged]) -> Iterator[Line]:
    if not results:
        yield ["No results were recorded in that time."]
    for suite, own in groupby(results, key=lambda result: result.suite):
        yield [dim(suite)]
        for result in own:
            yield from _lines(result)
    if any(result.approximate for result in results):
        yield [dim("~ is approximate")]


def _lines(result: Merged) -> Iterator[Line]:
    parts = [plural(sum(result.parts.values()), "result")]
    parts += [f"{count:,} {status}" for status, count in result.parts.items() if status.is_bad]
    span = f"{result.since:%Y-%m-%d} to {result.measured_at:%Y-%m-%d}"
    about = dim(f"  {', '.join(parts)}; {span}")
    yield [badge(outcome_of(result)), "  ", bold(result.title), f"  {result.subject}", about]
    yield from aligned([[_INDENT, name, _value(result, name)] for name in result.metrics])
    for said in filter(None, (result.note, result.error)):
        yield [_INDENT, "  ", coloured(said, result.status) if result.is_doubtful else dim(said)]
    yield []


def _value(result: Merged, metric: str) -> str:
    if (value := result.metrics[metric]) is None:
        return MASK if metric in result.masked else "-"
    return "~" * (metric in result.approximate) + show_metric(metric, value)
