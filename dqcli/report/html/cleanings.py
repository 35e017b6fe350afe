"""The page of a cleaning: what was repaired, and what that did for each term."""

from collections.abc import Iterator

from dqcli.model.clean_report import Cleaning, CleanReport
from dqcli.model.display import plural, show
from dqcli.report.html.grids import sizes
from dqcli.report.html.page import Grid, Page, Row


def cleaning_page(report: CleanReport) -> Page:
    quality = report.quality
    figures = {
        "Rows": show(report.rows),
        "Cells changed": show(report.changed),
        "Quarantined": show(report.quarantined),
        "Quality, lower is better": f"{show(float(quality.before))} → {show(float(quality.after))}",
    }
    inputs = sorted(report.cleanings, key=lambda cleaning: cleaning.status.rank)
    grids = [Grid("Inputs", ("Input", "Outcome"), list(map(_outcome, inputs)))]
    grids += [grid for cleaning in inputs for grid in _grids(cleaning, len(inputs) == 1)]
    undone = [f"{report.undone} is as it was before its last cleaning."] if report.undone else []
    suites = sorted({result.suite for result in report.results})
    return Page(title="Cleaning", suites=suites, figures=figures, grids=grids, notes=undone)


def _outcome(cleaning: Cleaning) -> Row:
    said = [f"{result}." for result in cleaning.results if result.status.is_bad]
    if cleaning.duplicates:
        said.append(f"{plural(cleaning.duplicates, 'duplicate')} dropped.")
    said.append(f"Wrote {', '.join(cleaning.written) or 'nothing'}.")
    return Row((cleaning.input, " ".join(said)), cleaning.status)


def _grids(cleaning: Cleaning, is_alone: bool) -> Iterator[Grid]:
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
