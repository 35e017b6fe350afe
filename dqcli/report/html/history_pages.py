"""Builds pages from the results in a store, for `dq report`, `dq history` and `dq run`."""

from collections.abc import Iterable, Sequence
from datetime import datetime

from msgspec.structs import replace

from dqcli.checks.selection import task_of
from dqcli.commands.compare.command import CompareOptions, compare
from dqcli.commands.history.search import Search
from dqcli.methods.registry import METHODS
from dqcli.model.agreements import Declaration
from dqcli.model.compare_report import CompareReport
from dqcli.model.display import plural
from dqcli.model.errors import SpecError, StoreError
from dqcli.model.results import Result
from dqcli.model.values import current_time
from dqcli.report.html.entries import STRIP_RUNS, PageEntry, series_in
from dqcli.report.html.page import Page
from dqcli.report.html.status_bars import timeline
from dqcli.report.html.tables import comparison_tables
from dqcli.store.queries import Window
from dqcli.store.reader import read_store
from dqcli.store.rows import series_of


def results_page(title: str, results: Sequence[Result]) -> Page:
    """Build a page of results, which for each test come oldest first."""
    all_series = list(series_in(results))
    return Page(
        title=title,
        as_of=max((result.measured_at for result in results), default=current_time()),
        suites=sorted({result.suite for result in results}),
        entries=sorted(map(PageEntry, all_series), key=lambda entry: entry.status.rank),
        timeline=timeline(all_series),
    )


def with_earlier(
    results: Sequence[Result], stores: Iterable[str]
) -> tuple[list[Result], list[str]]:
    """Return a run's results preceded by their history, and a note for each unreadable store."""
    newest = {series_of(result): result for result in results}
    earlier, notes = [], []
    for location in stores:
        try:
            with read_store(location) as reader:
                for series in newest.keys() & reader.series():
                    window = Window(until=newest[series].measured_at, last=STRIP_RUNS - 1)
                    earlier += reader.history(series, window)
        except StoreError as error:
            notes.append(f"Earlier runs are not shown. {error}")
    order = {series: place for place, series in enumerate(newest)}
    return sorted([*earlier, *results], key=lambda result: order[series_of(result)]), notes


def report_page(results: Sequence[Result], search: Search, window: Window) -> Page:
    """Build the page of `dq report`: the tests still in task files, and their comparisons."""
    with read_store(search.location()) as reader:
        declared = {found.suite: found for found in reader.declarations()}
    # A cleaning may record under a task file's name, and is declared nowhere.
    tests = {(result.suite, result.id) for result in results if result.method in METHODS}
    listed = {(found.suite, test) for found in declared.values() for test in found.tests}
    retired = {
        (suite, test)
        for suite, test in tests - listed
        if not search.select and suite in declared and _is_retired(test, declared[suite])
    }
    page = results_page("Report", [r for r in results if (r.suite, r.id) not in retired])
    if retired:
        page.notes.append(
            f"Left out: {plural(len(retired), 'test')} that no task file has any longer. "
            "See them with --select or dq history."
        )
    # Comparisons use the newest results, which a page about an earlier time does not show.
    if window.until is None:
        _add_comparisons(page, declared.values(), search, window.batch)
    return page


def _is_retired(test: str, declared: Declaration) -> bool:
    is_open = task_of(test, declared.open_tests) is not None
    return bool(declared.tests or declared.open_tests) and not is_open


def _add_comparisons(
    page: Page, declarations: Iterable[Declaration], search: Search, batch: str | None
) -> None:
    """Add each comparison as of its later stage's last run, so that none looks stale."""
    last_runs: dict[tuple[str, str], datetime] = {}
    for result in sorted((entry.result for entry in page.entries), key=lambda r: r.measured_at):
        last_runs[result.suite, result.tag] = result.measured_at
    store = search.location()
    asked = CompareOptions(store=store, select=search.select, batch=batch, notifies=False)
    reports: dict[tuple[str, str], CompareReport] = {}
    for found in declarations:
        for tags in dict.fromkeys(agreement.tags for agreement in found.agreements):
            if now := last_runs.get((found.suite, tags[1])):
                report = reports.setdefault(tags, CompareReport(tags=tags))
                try:
                    own = compare(*tags, replace(asked, suite=found.suite, now=now))
                    report.comparisons += own.comparisons
                except SpecError as error:
                    page.problems.append(str(error))
    page.tables += [table for report in reports.values() for table in comparison_tables(report)]
