"""A comparison as a table: the two sides next to each other, with what broke on top."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from dqcli.model.compare_report import CompareReport, Comparison
from dqcli.model.display import show, show_metric
from dqcli.model.results import Status
from dqcli.model.values import add, is_number
from dqcli.report.junit import Case
from dqcli.report.text import Line, aligned, badge, bold, coloured, dim, more_line, tally_line

_MOST_ROWS = 60
_NUMBERS = (3, 4, 5)


def compare_lines(report: CompareReport, *, verbose: bool, only_bad: bool) -> Iterator[Line]:
    judged = sorted(report.comparisons, key=lambda found: found.status.rank)
    judged = [found for found in judged if found.status.is_bad or not only_bad]
    unagreed = [] if only_bad else [row for row in report.unagreed if verbose or _is_telling(row)]
    suites = {found.suite for found in (*judged, *unagreed)}
    with_batch = len(report.batches()) > 1
    for heading, rows in (("agreed", judged), ("not agreed", unagreed)):
        if rows:
            shown = rows if verbose else rows[:_MOST_ROWS]
            header = [dim(word) for word in ("", "test", "metric", *report.tags, "change", heading)]
            lines = (_row(row, len(suites) > 1, with_batch) for row in shown)
            yield from aligned([header, *lines], _NUMBERS)
            yield from more_line(len(rows) - len(shown))
            yield from _errors(shown)
            yield []
    if report.comparisons:
        yield tally_line(report.statuses(), error="not comparable")


def compare_cases(report: CompareReport) -> Iterable[Case]:
    for found in report.comparisons:
        name = f"{found.title} {found.metric} {found.expect} [{' to '.join(report.tags)}]"
        yield Case(found.suite, name, found.status, [str(found)])
    if report.mistake:
        yield Case("dq", "dq compare", Status.ERROR, [report.mistake])


def _is_telling(row: Comparison) -> bool:
    return row.metric == "count" or (row.before != row.after and not isinstance(row.after, list))


def _row(found: Comparison, with_suite: bool, with_batch: bool) -> Line:
    title = f"{_short(found.suite)}: {found.title}" if with_suite else found.title
    title += found.batch_note if with_batch else ""
    change = change_text(found)
    return [
        badge(found.status) if found.expect else "",
        bold(title) if found.status.is_bad else title,
        found.metric,
        *sides_text(found),
        coloured(change, found.status) if found.status.is_bad else change,
        "; ".join(filter(None, (found.expect, found.note))),
    ]


def _short(suite: str) -> str:
    """A name as it is, and a path from the working directory, where it lies below that."""
    return suite.removeprefix(f"{Path.cwd()}{os.sep}")


def sides_text(found: Comparison) -> list[str]:
    sides = [_side(found, value, in_full=False) for value in (found.before, found.after)]
    if sides[0] == sides[1] and found.status.is_bad:
        return [_side(found, value, in_full=True) for value in (found.before, found.after)]
    return sides


def _side(found: Comparison, value: object, *, in_full: bool) -> str:
    return "-" if value is None else show_metric(found.metric, value, in_full=in_full)


def change_text(found: Comparison) -> str:
    before, after = found.before, found.after
    if found.distance is not None:
        return show(found.distance)
    if before == after or (found.expect == "equal" and found.discrepancy == 0):
        return ""
    if not (is_number(before) and is_number(after)):
        return "differs"
    step = add(after, before, -1)
    share = f" ({100 * abs(float(step) / float(before)):.3g}%)" if before else ""
    return f"{'+' if step > 0 else ''}{show(step)}{share}"


def _errors(rows: Sequence[Comparison]) -> Iterator[Line]:
    """Each reason once, with the tests that it holds for."""
    tests: dict[str, dict[str, None]] = {}
    for found in rows:
        if found.error:
            tests.setdefault(found.error, {})[found.title] = None
    if tests:
        yield []
    for error, titles in tests.items():
        yield [badge(Status.ERROR), "  ", bold(", ".join(titles)), f": {error}"]
