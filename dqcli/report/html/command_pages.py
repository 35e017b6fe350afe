"""Builds the page that `--html` writes for `dq run`, `compare`, `clean` and `prepare`."""

from collections.abc import Iterable, Iterator

from dqcli.model.clean_report import Cleaning, CleanReport
from dqcli.model.compare_report import CompareReport
from dqcli.model.display import plural, show
from dqcli.model.prepare_report import PrepareReport
from dqcli.model.results import CommandReport, Report
from dqcli.report.html.grids import comparison_grids, dataset_grid, sizes
from dqcli.report.html.history_pages import results_page, with_earlier
from dqcli.report.html.page import Grid, Page, Row


def command_page(report: CommandReport, stores: Iterable[str]) -> Page:
    """Build a command's page. `stores` hold the earlier results that a run's charts show."""
    match report:
        case PrepareReport():
            page = results_page("Preparation", report.results)
            page.suites, page.grids = [report.suite], [dataset_grid(report)]
        case Report():
            results, notes = with_earlier(report.results, stores)
            page = results_page("Run", results)
            page.notes += notes
        case CompareReport():
            page = Page(title="Comparison", grids=list(comparison_grids(report)))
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
    inputs = sorted(report.cleanings, key=lambda cleaning: cleaning.status.rank)
    grids = [Grid("Inputs", ("Input", "Outcome"), list(map(_outcome_row, inputs)))]
    grids += [grid for cleaning in inputs for grid in _cleaning_grids(cleaning, len(inputs) == 1)]
    undone = [f"{report.undone} is as it was before its last cleaning."] if report.undone else []
    suites = sorted({result.suite for result in report.results})
    return Page(title="Cleaning", suites=suites, totals=totals, grids=grids, notes=undone)


def _outcome_row(cleaning: Cleaning) -> Row:
    remarks = [f"{result}." for result in cleaning.results if result.status.is_bad]
    if cleaning.duplicates:
        remarks.append(f"{plural(cleaning.duplicates, 'duplicate')} dropped.")
    remarks.append(f"Wrote {', '.join(cleaning.written) or 'nothing'}.")
    return Row((cleaning.input, " ".join(remarks)), cleaning.status)


def _cleaning_grids(cleaning: Cleaning, is_alone: bool) -> Iterator[Grid]:
    def grid(title: str, header: str, rows: list[Row], *numbers: int) -> Grid:
        title = title if is_alone else f"{title}, {cleaning.input}"
        return Grid(title, header.split(), rows, numbers, is_open=is_alone)

    worst = max((term.before for term in cleaning.terms), default=0)
    terms = [
        Row(
            (term.id, show(float(term.before)), show(float(term.after)), show(term.quarantined)),
            sizes=sizes(term.before, term.after, worst)[:2],
        )
        for term in sorted(cleaning.terms, key=lambda term: -term.before)
    ]
    yield grid("Quality terms", "Term Before After Quarantined", terms, 1, 2, 3)
    columns = [
        Row((column, show(cells), f"{cells / cleaning.rows:.1%}"))
        for column, cells in cleaning.columns.items()
    ]
    yield grid("Changed columns", "Column Cells Share", columns, 1, 2)
    repairs = [
        Row((repair.column, show(repair.old), show(repair.new), show(repair.cells), repair.reason))
        for repair in cleaning.repairs
    ]
    yield grid("Commonest repairs", "Column Old New Cells Reason", repairs, 3)
