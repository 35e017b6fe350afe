"""The page's tables of comparisons, cleanings and prepared data sets."""

from collections.abc import Iterator, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any

from dqcli.model.clean_report import Cleaning, CleanReport
from dqcli.model.compare_report import CompareReport, Comparison
from dqcli.model.display import plural, show
from dqcli.model.prepare_report import PrepareReport
from dqcli.model.values import is_number
from dqcli.report.compare import change_text, sides_text
from dqcli.report.html.page import PageTable, Row
from dqcli.report.prepare import outcome_text


def comparison_tables(report: CompareReport) -> Iterator[PageTable]:
    title, header = " → ".join(report.tags), ("Test", "Metric", *report.tags, "Change")
    with_suite = len({row.suite for row in (*report.comparisons, *report.unagreed)}) > 1
    with_batch = len(batches := report.batches()) > 1
    if not with_batch and (batch := next(iter(batches), None)) is not None:
        title += f", batch {batch}"
    if judged := sorted(report.comparisons, key=lambda comparison: comparison.status.rank):
        rows = [_comparison_row(comparison, with_suite, with_batch) for comparison in judged]
        yield PageTable(f"Agreements, {title}", (*header, "Agreed"), rows, numbers=(2, 3, 4))
    if report.unagreed:
        rows = [_comparison_row(each, with_suite, with_batch) for each in report.unagreed]
        title = f"Side by side, {title}"
        yield PageTable(title, (*header, ""), rows, numbers=(2, 3, 4), is_open=not judged)


def dataset_table(report: PrepareReport) -> PageTable:
    ordered = sorted(report.datasets, key=lambda outcome: outcome.status.rank)
    rows = [Row((outcome.name, outcome_text(outcome)), outcome.status) for outcome in ordered]
    return PageTable("Data sets", ("Data set", "Outcome"), rows)


def cleaning_tables(report: CleanReport) -> Iterator[PageTable]:
    inputs = sorted(report.cleanings, key=lambda cleaning: cleaning.status.rank)
    yield PageTable("Inputs", ("Input", "Outcome"), list(map(_outcome_row, inputs)))
    for cleaning in inputs:
        yield from _detail_tables(cleaning, is_alone=len(inputs) == 1)


def _bar_lengths(*values: Any) -> Sequence[int]:
    """Return bar lengths from 0 to 100, or none unless all values are numbers of one sign."""
    if not all(map(is_number, values)) or min(values) < 0 < max(values):
        return ()
    lengths = [abs(Decimal(value)) for value in values]
    return [round(100 * length / (max(lengths) or 1)) for length in lengths]


def _comparison_row(comparison: Comparison, with_suite: bool, with_batch: bool) -> Row:
    title = f"{Path(comparison.suite).name}: {comparison.title}" if with_suite else comparison.title
    title += comparison.batch_note if with_batch else ""
    remarks = "; ".join(filter(None, (comparison.expect, comparison.note, comparison.error)))
    cells = (title, comparison.metric, *sides_text(comparison), change_text(comparison), remarks)
    status = comparison.status if comparison.expect else None
    return Row(cells, status, _bar_lengths(comparison.before, comparison.after))


def _outcome_row(cleaning: Cleaning) -> Row:
    remarks = [f"{result}." for result in cleaning.results if result.status.is_bad]
    if cleaning.duplicates:
        remarks.append(f"{plural(cleaning.duplicates, 'duplicate')} dropped.")
    remarks.append(f"Wrote {', '.join(cleaning.written) or 'nothing'}.")
    return Row((cleaning.input, " ".join(remarks)), cleaning.status)


def _detail_tables(cleaning: Cleaning, *, is_alone: bool) -> Iterator[PageTable]:
    def table(title: str, header: str, rows: list[Row], *numbers: int) -> PageTable:
        title = title if is_alone else f"{title}, {cleaning.input}"
        return PageTable(title, header.split(), rows, numbers, is_open=is_alone)

    worst = max((term.before for term in cleaning.terms), default=0)
    terms = [
        Row(
            (term.id, show(float(term.before)), show(float(term.after)), show(term.quarantined)),
            sizes=_bar_lengths(term.before, term.after, worst)[:2],
        )
        for term in sorted(cleaning.terms, key=lambda term: -term.before)
    ]
    yield table("Quality terms", "Term Before After Quarantined", terms, 1, 2, 3)
    columns = [
        Row((column, show(cells), f"{cells / cleaning.rows:.1%}"))
        for column, cells in cleaning.columns.items()
    ]
    yield table("Changed columns", "Column Cells Share", columns, 1, 2)
    repairs = [
        Row((repair.column, show(repair.old), show(repair.new), show(repair.cells), repair.reason))
        for repair in cleaning.repairs
    ]
    yield table("Commonest repairs", "Column Old New Cells Reason", repairs, 3)
