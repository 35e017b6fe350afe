"""Builds the page that `--html` writes for `dq run`, `compare`, `clean` and `prepare`."""

from collections.abc import Iterable

from dqcli.model.clean_report import CleanReport
from dqcli.model.compare_report import CompareReport
from dqcli.model.display import show
from dqcli.model.prepare_report import PrepareReport
from dqcli.model.results import CommandReport, Report
from dqcli.report.clean import undone_text
from dqcli.report.html.history_pages import results_page, with_earlier
from dqcli.report.html.page import Page
from dqcli.report.html.tables import cleaning_tables, comparison_tables, dataset_table


def command_page(report: CommandReport, stores: Iterable[str]) -> Page:
    """Build a command's page. `stores` hold the earlier results that a run's charts show."""
    match report:
        case PrepareReport():
            page = results_page("Preparation", report.results)
            page.suites, page.tables = [report.suite], [dataset_table(report)]
        case Report():
            results, notes = with_earlier(report.results, stores)
            page = results_page("Run", results)
            page.notes += notes
        case CompareReport():
            page = Page(title="Comparison", tables=list(comparison_tables(report)))
            page.suites = sorted({found.suite for found in report.comparisons})
        case CleanReport():
            page = _cleaning_page(report)
        case _:
            raise TypeError(type(report))
    page.problems += filter(None, [*report.problems, report.mistake])
    page.notes += report.notes
    return page


def _cleaning_page(report: CleanReport) -> Page:
    quality = report.quality
    totals = {
        "Rows": show(report.rows),
        "Cells changed": show(report.changed),
        "Quarantined": show(report.quarantined),
        "Quality, lower is better": f"{show(float(quality.before))} → {show(float(quality.after))}",
    }
    tables = list(cleaning_tables(report))
    undone = [undone_text(report.undone)] if report.undone else []
    suites = sorted({result.suite for result in report.results})
    return Page(title="Cleaning", suites=suites, totals=totals, tables=tables, notes=undone)
