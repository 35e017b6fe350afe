"""The report of `dq clean` as text and JUnit cases: quality before and after, repairs, outcome."""

from collections.abc import Iterable, Iterator

from dqcli.model.clean_report import Cleaning, CleanReport
from dqcli.model.display import plural, show
from dqcli.model.results import Report, Status
from dqcli.report.junit import JUnitCase
from dqcli.report.run import failure_lines, run_cases
from dqcli.report.text import INDENT, Line, aligned, badge, bold, dim, header, totals_line

_FEW_REPAIRS = 8


def clean_lines(report: CleanReport, *, verbose: bool, only_bad: bool) -> Iterator[Line]:
    if report.undone:
        yield [undone_text(report.undone)]
        return
    in_full = verbose or report.is_dry_run
    for cleaning in report.cleanings:
        if cleaning.status.is_bad or not only_bad:
            if cleaning.rows and (in_full or not report.is_drop_folder or cleaning.status.is_bad):
                yield from _term_lines(cleaning, in_full)
                yield from _repair_lines(cleaning, in_full)
            yield from _outcome_lines(cleaning, report.is_dry_run)
    if report.is_drop_folder:
        yield totals_line(report.statuses(), error="not cleaned") or ["No new files."]


def clean_cases(report: CleanReport) -> Iterable[JUnitCase]:
    for cleaning in report.cleanings:
        for case in run_cases(Report(run_id=report.run_id, results=cleaning.results)):
            yield case._replace(name=f"{cleaning.input}: {case.name}")


def undone_text(input: str) -> str:
    return f"{input} is as it was before its last cleaning."


def _term_lines(cleaning: Cleaning, in_full: bool) -> Iterator[Line]:
    """Tabulate the quality terms. Those that held from the start are only counted."""
    shown = [t for t in cleaning.terms if in_full or t.before or t.after or t.changed]
    quarantined = "quarantined" if cleaning.quarantined else ""
    rows = [header("Term", "before", "after", "changed", quarantined)]
    for term in shown:
        counts = (f"{count:,}" if count else "" for count in (term.changed, term.quarantined))
        rows.append([term.id, show(float(term.before)), show(float(term.after)), *counts])
    totals = (bold(show(float(q))) for q in (cleaning.quality.before, cleaning.quality.after))
    rows.append([bold("Quality"), *totals, "", ""])
    yield from aligned(rows, right=(1, 2, 3, 4))
    if held := len(cleaning.terms) - len(shown):
        yield [dim(f"{plural(held, 'term')} held from the start.")]
    yield []


def _repair_lines(cleaning: Cleaning, in_full: bool) -> Iterator[Line]:
    shown = cleaning.repairs if in_full else cleaning.repairs[:_FEW_REPAIRS]
    if not shown:
        return
    rows = [header("Column", "old", "new", "cells", "reason")]
    rows += [[r.column, show(r.old), show(r.new), f"{r.cells:,}", dim(r.reason)] for r in shown]
    yield from aligned(rows, right=(3,))
    if rest := cleaning.changed - sum(repair.cells for repair in shown):
        yield [dim(f"... and {plural(rest, 'more cell')}.")]
    yield []


def _outcome_lines(cleaning: Cleaning, is_dry_run: bool) -> Iterator[Line]:
    for result in cleaning.results:
        if result.status.is_bad:
            yield from failure_lines(result)
    counts = [plural(cleaning.rows, "row"), f"{plural(cleaning.changed, 'cell')} changed"]
    if cleaning.duplicates:
        counts.append(f"{plural(cleaning.duplicates, 'duplicate')} dropped")
    if cleaning.quarantined:
        counts.append(f"{cleaning.quarantined:,} quarantined")
    if cleaning.written:
        outcome = f"Wrote {', '.join(cleaning.written)}."
    else:
        outcome = "A dry run writes nothing." if is_dry_run else "Nothing was written."
    if cleaning.rows or cleaning.status is not Status.ERROR:
        yield [badge(cleaning.status), "  ", bold(cleaning.input), f"  {', '.join(counts)}"]
    yield [INDENT, outcome]
