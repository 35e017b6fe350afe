"""The page of what a command concluded."""

from collections.abc import Iterable

from dqcli.model.clean_report import CleanReport
from dqcli.model.compare_report import CompareReport
from dqcli.model.prepare_report import PrepareReport
from dqcli.model.results import CommandReport, Report
from dqcli.report.html.cleanings import cleaning_page
from dqcli.report.html.grids import comparison_grids, dataset_grid
from dqcli.report.html.page import Page
from dqcli.report.html.recorded import results_page, with_earlier


def verdict_page(verdict: CommandReport, stores: Iterable[str]) -> Page:
    """`stores` hold the earlier results that a run's charts show."""
    match verdict:
        case PrepareReport():
            page = results_page("Preparation", verdict.results)
            page.suites, page.grids = [verdict.suite], [dataset_grid(verdict)]
        case Report():
            results, notes = with_earlier(verdict.results, stores)
            page = results_page("Run", results)
            page.notes += notes
        case CompareReport():
            page = Page(title="Comparison", grids=list(comparison_grids(verdict)))
            page.suites = sorted({found.suite for found in verdict.comparisons})
        case CleanReport():
            page = cleaning_page(verdict)
        case _:
            raise TypeError(type(verdict))
    page.problems += filter(None, [*verdict.problems, verdict.mistake])
    page.notes += verdict.notes
    return page
