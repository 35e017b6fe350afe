"""Comparisons and other verdicts as tables."""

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
    with_suite = len({found.suite for found in (*report.comparisons, *report.unagreed)}) > 1
    with_batch = len(batches := report.batches()) > 1
    if not with_batch and (batch := next(iter(batches), None)) is not None:
        title += f", batch {batch}"
    if judged := sorted(report.comparisons, key=lambda found: found.status.rank):
        rows = [_comparison(found, with_suite, with_batch) for found in judged]
        yield Grid(f"Agreements, {title}", (*header, "Agreed"), rows, numbers=(2, 3, 4))
    if rows := [_comparison(found, with_suite, with_batch) for found in report.unagreed]:
        title = f"Side by side, {title}"
        yield Grid(title, (*header, ""), rows, numbers=(2, 3, 4), is_open=not judged)


def dataset_grid(report: PrepareReport) -> Grid:
    ordered = sorted(report.datasets, key=lambda outcome: outcome.status.rank)
    rows = [Row((outcome.name, outcome_text(outcome)), outcome.status) for outcome in ordered]
    return Grid("Data sets", ("Data set", "Outcome"), rows)


def sizes(*values: Any) -> Sequence[int]:
    """Lengths for the bars of numbers that have one sign."""
    if not all(map(is_number, values)) or min(values) < 0 < max(values):
        return ()
    lengths = [abs(Decimal(value)) for value in values]
    return [round(100 * length / (max(lengths) or 1)) for length in lengths]


def _comparison(found: Comparison, with_suite: bool, with_batch: bool) -> Row:
    title = f"{Path(found.suite).name}: {found.title}" if with_suite else found.title
    title += found.batch_note if with_batch else ""
    said = "; ".join(filter(None, (found.expect, found.note, found.error)))
    cells = (title, found.metric, *sides_text(found), change_text(found), said)
    return Row(cells, found.status if found.expect else None, sizes(found.before, found.after))
