"""The report of `dq compare` as text and JUnit cases: both sides in a table, failures first."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from dqcli.model.compare_report import CompareReport, Comparison
from dqcli.model.display import show, show_metric
from dqcli.model.results import Status
from dqcli.model.values import add, is_number
from dqcli.report.junit import JUnitCase
from dqcli.report.text import Line, aligned, badge, bold, coloured, header, more_line, totals_line

_MAX_ROWS = 60
_NUMBER_COLUMNS = (3, 4, 5)


def compare_lines(report: CompareReport, *, verbose: bool, only_bad: bool) -> Iterator[Line]:
    judged = sorted(report.comparisons, key=lambda row: row.status.rank)
    judged = [row for row in judged if row.status.is_bad or not only_bad]
    unagreed = [] if only_bad else [row for row in report.unagreed if verbose or _is_notable(row)]
    suites = {row.suite for row in (*judged, *unagreed)}
    with_batch = len(report.batches()) > 1
    for heading, rows in (("agreed", judged), ("not agreed", unagreed)):
        if rows:
            shown = rows if verbose else rows[:_MAX_ROWS]
            titles = header("", "test", "metric", *report.tags, "change", heading)
            lines = (_row(row, len(suites) > 1, with_batch) for row in shown)
            yield from aligned([titles, *lines], _NUMBER_COLUMNS)
            yield from more_line(len(rows) - len(shown))
            yield from _errors(shown)
            yield []
    if report.comparisons:
        yield totals_line(report.statuses(), error="not comparable")


def compare_cases(report: CompareReport) -> Iterable[JUnitCase]:
    for row in report.comparisons:
        name = f"{row.title} {row.metric} {row.expect} [{' to '.join(report.tags)}]"
        yield JUnitCase(row.suite, name, row.status, [str(row)])
    if report.mistake:
        yield JUnitCase("dq", "dq compare", Status.ERROR, [report.mistake])


def _is_notable(row: Comparison) -> bool:
    return row.metric == "count" or (row.before != row.after and not isinstance(row.after, list))


def _row(row: Comparison, with_suite: bool, with_batch: bool) -> Line:
    title = f"{_short(row.suite)}: {row.title}" if with_suite else row.title
    title += row.batch_note if with_batch else ""
    change = change_text(row)
    return [
        badge(row.status) if row.expect else "",
        bold(title) if row.status.is_bad else title,
        row.metric,
        *sides_text(row),
        coloured(change, row.status) if row.status.is_bad else change,
        "; ".join(filter(None, (row.expect, row.note))),
    ]


def _short(suite: str) -> str:
    """Shorten a suite's path to be relative to the working directory, if it is below it."""
    return suite.removeprefix(f"{Path.cwd()}{os.sep}")


def sides_text(row: Comparison) -> list[str]:
    """Show the values before and after, in full if rounding would hide why they disagree."""

    def texts(*, in_full: bool) -> list[str]:
        sides = (row.before, row.after)
        return ["-" if v is None else show_metric(row.metric, v, in_full=in_full) for v in sides]

    before, after = rounded = texts(in_full=False)
    return texts(in_full=True) if before == after and row.status.is_bad else rounded


def change_text(row: Comparison) -> str:
    before, after = row.before, row.after
    if row.distance is not None:
        return show(row.distance)
    if before == after or (row.expect == "equal" and row.discrepancy == 0):
        return ""
    if not (is_number(before) and is_number(after)):
        return "differs"
    step = add(after, before, -1)
    share = f" ({100 * abs(float(step) / float(before)):.3g}%)" if before else ""
    return f"{'+' if step > 0 else ''}{show(step)}{share}"


def _errors(rows: Sequence[Comparison]) -> Iterator[Line]:
    """List each error once, with the tests that have it."""
    tests: dict[str, dict[str, None]] = {}
    for row in rows:
        if row.error:
            tests.setdefault(row.error, {})[row.title] = None
    if tests:
        yield []
    for error, titles in tests.items():
        yield [badge(Status.ERROR), "  ", bold(", ".join(titles)), f": {error}"]
