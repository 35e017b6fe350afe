"""The page's tables of comparisons and of prepared data sets."""

from collections.abc import Iterator, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any

from dqcli.model.compare_report import CompareReport, Comparison
from dqcli.model.prepare_report import PrepareReport
from dqcli.model.values import is_number
from dqcli.report.compare import change_text, sides_text
from dqcli.report.html.page import Grid, Row
from dqcli.report.prepare import outcome_text


def comparison_grids(report: CompareReport) -> Iterator[Grid]:
    title, header = " → ".join(report.tags), ("Test", "Metric", *report.tags, "Change")
    with_suite = len({row.suite for row in (*report.comparisons, *report.unagreed)}) > 1
    with_batch = len(batches := report.batches()) > 1
    if not with_batch and (batch := next(iter(batches), None)) is not None:
        title += f", batch {batch}"
    if judged := sorted(report.comparisons, key=lambda comparison: comparison.status.rank):
        rows = [_comparison_row(comparison, with_suite, with_batch) for comparison in judged]
        yield Grid(f"Agreements, {title}", (*header, "Agreed"), rows, numbers=(2, 3, 4))
    if rows := [
        _comparison_row(comparison, with_suite, with_batch) for comparison in report.unagreed
    ]:
        title = f"Side by side, {title}"
        yield Grid(title, (*header, ""), rows, numbers=(2, 3, 4), is_open=not judged)


def dataset_grid(report: PrepareReport) -> Grid:
    ordered = sorted(report.datasets, key=lambda outcome: outcome.status.rank)
    rows = [Row((outcome.name, outcome_text(outcome)), outcome.status) for outcome in ordered]
    return Grid("Data sets", ("Data set", "Outcome"), rows)


def sizes(*values: Any) -> Sequence[int]:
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
    return Row(
        cells,
        comparison.status if comparison.expect else None,
        sizes(comparison.before, comparison.after),
    )
