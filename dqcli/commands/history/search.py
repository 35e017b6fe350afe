"""Selects tests in a store, and reads or prunes their results."""

from collections.abc import Mapping
from datetime import datetime

from msgspec import Struct

from dqcli.checks.selection import IdIndex
from dqcli.config.store_location import find_store
from dqcli.config.variables import Variables
from dqcli.io.sources.input_files import access_of_databases
from dqcli.model.errors import SpecError, suggestion
from dqcli.model.file_access import Access
from dqcli.model.results import Result
from dqcli.store import pruning
from dqcli.store.connection import Store
from dqcli.store.queries import Window
from dqcli.store.reader import StoreReader, read_store
from dqcli.store.rows import Series


class Search(Struct, frozen=True, kw_only=True):
    """Which store, and which tests in it."""

    store: str | None = None
    suite: str | None = None
    select: tuple[str, ...] = ()
    tag: str | None = None
    variables: Mapping[str, str] = {}

    def location(self) -> str:
        return find_store(self.store, None, Variables(self.variables))

    def access(self) -> Access:
        """Who may read the store, and so a page of its results."""
        return access_of_databases([self.location()])

    def series_in(self, reader: StoreReader) -> list[Series]:
        """The series that match. A name that matches nothing is taken for a mistake."""
        found = reader.series()
        if self.suite is not None:
            suite = reader.suite_named(self.suite)
            found = [series for series in found if series.suite == suite]
        tests = dict.fromkeys(series.test_id for series in found)
        tags = dict.fromkeys(series.tag for series in found)
        tasks = {task for suite in reader.declarations() for task in suite.tasks}
        known, picked = IdIndex(tests, tasks), set() if self.select else set(tests)
        for pattern in self.select:
            if not (matched := known.picked(pattern)):
                raise SpecError(
                    f"No recorded test matches '{pattern}'.{suggestion(pattern, tests)}"
                )
            picked |= matched
        if self.tag is not None and self.tag not in tags:
            raise SpecError(f"No result has the tag '{self.tag}'.{suggestion(self.tag, tags)}")
        return [s for s in found if s.test_id in picked and self.tag in (None, s.tag)]


def history(search: Search, window: Window, *, with_states: bool = False) -> list[Result]:
    """The recorded results that match, oldest first."""
    with read_store(search.location()) as reader:
        results = [
            result
            for series in search.series_in(reader)
            for result in reader.history(series, window, with_states=with_states)
        ]
    return sorted(results, key=lambda result: (result.measured_at, result.run_id))


def prune(search: Search, before: datetime, *, dry_run: bool) -> int:
    """Delete the matching results from before that time, and return their number."""
    with read_store(search.location()) as reader:
        chosen = list(map(reader.as_stored, search.series_in(reader)))
    return pruning.prune(Store(search.location()), chosen, before, dry_run=dry_run)
