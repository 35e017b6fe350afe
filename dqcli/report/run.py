"""The report of `dq run` as text and JUnit cases: failures first, then passes, then totals."""

from collections.abc import Iterator
from typing import Any

from dqcli.model.display import plural, printable, show, show_metric, show_segment
from dqcli.model.results import Report, Result, Status
from dqcli.model.values import is_number, text_of
from dqcli.report.junit import JUnitCase
from dqcli.report.text import (
    INDENT,
    Line,
    aligned,
    badge,
    bold,
    dim,
    more_line,
    outcome_of,
    totals_line,
)

_MAX_BAD = 100
_MAX_GOOD = 40

# The metrics that best summarise a result that passed, in the order in which they are shown.
_SUMMARY_METRICS = (
    "value",
    "min",
    "max",
    "mean",
    "distinct",
    "frequencies",
    "newest",
    "age",
    "duplicates",
    "orphans",
    "conflicts",
    "violations",
    "extra",
)


def run_lines(report: Report, *, verbose: bool = False, only_bad: bool = False) -> Iterator[Line]:
    results = sorted(report.results, key=lambda result: result.status.rank)
    bad = [result for result in results if result.status.is_bad]
    good = [] if only_bad else results[len(bad) :]
    shown = bad if verbose else bad[:_MAX_BAD]
    for result in shown:
        yield from failure_lines(result)
        yield []
    yield from more_line(len(bad) - len(shown))
    if good:
        shown = good if verbose else good[:_MAX_GOOD]
        yield from aligned([_summary_row(result, verbose) for result in shown])
        yield from more_line(len(good) - len(shown))
        yield []
    for path in report.files:
        yield [dim(f"Offending rows: {path}")]
    if all(result.status is Status.SKIP for result in results):
        yield [bold("No data was checked: every test was skipped.")]
    yield [*totals_line(map(outcome_of, results)), dim(f" in {report.seconds:.2f}s")]


def dry_run_lines(report: Report) -> Iterator[Line]:
    """Show SQL that can be pasted into a client, with strategies and errors as comments."""
    for tests, strategy, note in report.scans:
        yield [printable(f"-- {', '.join(tests)}: {strategy}. {note or ''}".rstrip())]
    if report.scans:
        yield []
    for statement in report.statements:
        for line in f"{statement};".split("\n"):
            yield [dim(line) if line.startswith("--") else line]
        yield []
    for source, table, times, is_exact in report.reads:
        count = ("" if is_exact else "at least ") + plural(times, "time")
        yield [printable(f"-- {source}: {table} would be read {count}")]
    for result in report.results:
        if result.error:
            yield ["-- ", badge(result.status), " ", str(result)]


def run_cases(report: Report) -> Iterator[JUnitCase]:
    for result in report.results:
        messages = [*map(str, result.findings), *filter(None, (result.error, result.note))]
        messages += [f"{name}: such as {examples_text(e)}" for name, e in result.examples.items()]
        yield JUnitCase(result.suite, result.title, result.status, messages)


def failure_lines(result: Result) -> Iterator[Line]:
    rows = result.metrics.get("count")
    about = result.subject + ("" if rows is None else f", {plural(rows, 'row')}")
    position = dim(f"  {result.position or ''}")
    yield [badge(result.status), "  ", bold(result.title), "  ", about, position]
    if result.error:
        yield [INDENT, result.error]
    shown: set[str] = set()
    for finding in sorted(result.findings, key=lambda finding: finding.alert):
        is_milder = finding.alert == "warning" and result.status is Status.FAIL
        yield [INDENT, str(finding), dim(" (a warning)" if is_milder else "")]
        if finding.metric in result.examples and finding.metric not in shown:
            shown.add(finding.metric)
            yield [INDENT, dim("such as "), examples_text(result.examples[finding.metric])]
    if result.note:
        yield [INDENT, dim(result.note)]


def examples_text(examples: list[Any]) -> str:
    if isinstance(examples[0], dict):
        return ";".join(map(show_segment, examples[:3])).strip()
    return ", ".join(show(text_of(e) if is_number(e) else e) for e in examples)


def _summary_row(result: Result, verbose: bool) -> Line:
    summary = summary_text(result, verbose=verbose)
    return [badge(outcome_of(result)), result.title, dim(result.subject), summary]


def summary_text(result: Result, *, verbose: bool) -> str:
    metrics = result.metrics
    names = [name for name in _SUMMARY_METRICS if name in metrics][:3]
    if metrics.get("nulls") or not names:
        names.insert(0, "nulls")
    parts = [plural(metrics["count"], "row")] if "count" in metrics else []
    parts += [
        f"{name} {show_metric(name, metrics[name])}"
        for name in (metrics if verbose else names)
        if metrics.get(name) is not None and name != "count"
    ]
    parts += filter(None, [result.note, "nothing expected" * result.expects_nothing])
    return "; ".join(parts)
