"""Reads results back, and hides in them what today's masks hide."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache, cached_property
from pathlib import Path

import sqlalchemy as sa
from msgspec.structs import replace

from dqcli.config.project import DEFAULT_TASKS
from dqcli.masking.masks import DeclaredMasks, Mask
from dqcli.masking.policy import WITHHELD, MaskingPolicy
from dqcli.model.agreements import Declaration, Expansion
from dqcli.model.errors import SpecError, StoreError, suggestion
from dqcli.model.result_lineage import Origin
from dqcli.model.results import MASK, Result
from dqcli.store import queries
from dqcli.store.connection import Store
from dqcli.store.masks import RememberedMasks, masks_in_file
from dqcli.store.queries import Window
from dqcli.store.rows import Series, result_of, series_of

_ROWS_A_FETCH = 100


class StoreReader:
    """One consistent view of a store. Every result that it returns has passed the masks.

    The masks are those of `policy`, or else all that the store remembers and `extra_masks`. A
    series whose id holds a hidden column name is shown, and asked for, by an alias.
    """

    def __init__(
        self,
        connection: sa.Connection,
        policy: MaskingPolicy | None = None,
        extra_masks: Iterable[Mask] = (),
    ) -> None:
        self._connection = connection
        self._given_policy = policy
        self._extra_masks = list(extra_masks)
        self._policies: dict[tuple[Mask, ...], MaskingPolicy] = {}
        self._policy = cache(self._find_policy)
        self._newest_origins = cache(self._find_newest_origins)

    def declarations(self) -> list[Declaration]:
        return queries.declarations(self._connection)

    def expansions(self, suite: str) -> list[Expansion]:
        def shown(found: Expansion) -> Expansion:
            tests = (Series(suite, test, found.tag) for test in found.tests)
            return replace(found, tests=tuple(self._aliases.get(s, s).test_id for s in tests))

        return list(map(shown, queries.expansions(self._connection, suite)))

    def series(self) -> list[Series]:
        return sorted(self._aliases.get(s, s) for s in queries.all_series(self._connection))

    def as_stored(self, series: Series) -> Series:
        """Return the series that an alias stands for, or else the series itself."""
        return self._by_alias.get(series, series)

    def is_masked(self, series: Series) -> bool:
        """Whether the series' newest run read a table that has a mask."""
        origins = self._newest_origins(self.as_stored(series)).values()
        return any(map(self._policy(series.suite).touches, origins))

    def suite_named(self, wanted: str) -> str:
        """The suite of that name, or of the task file at that path."""
        declarations, place = self.declarations(), Path(wanted).resolve()
        known = [declaration.suite for declaration in declarations]
        at_path = [found.suite for found in declarations if found.path.resolve() == place]
        if wanted not in known and not at_path:
            raise SpecError(f"The store has no suite '{wanted}'.{suggestion(wanted, known)}")
        return wanted if wanted in known else at_path[0]

    def newest(self, series: Series) -> list[Result]:
        """The segments of the series' newest run; none if it has no results."""
        return list(map(self._masked, queries.newest(self._connection, self.as_stored(series))))

    def newest_of_batch(self, series: Series, batch: str | None) -> list[Result]:
        found = queries.newest_of_batch(self._connection, self.as_stored(series), batch)
        return list(map(self._masked, found))

    def whole_run(self, result: Result) -> list[Result]:
        """All segments of the result's run, with their states."""
        series = self.as_stored(series_of(result))
        query = queries.select_run(series, result.measured_at, result.run_id)
        return list(map(self._masked, queries.fetch(self._connection, query)))

    def history(self, series: Series, window: Window, *, with_states: bool = False) -> list[Result]:
        """The series' results in the window, oldest first. `window.last` counts whole runs."""
        query = queries.select_window(self._connection, self.as_stored(series), window, with_states)
        return list(map(self._masked, queries.fetch(self._connection, query)))

    @contextmanager
    def stream(
        self, series: Series, window: Window, *, with_states: bool = False
    ) -> Iterator[Iterator[Result]]:
        """Like `history`, but with only a few results in memory at a time."""
        query = queries.select_window(self._connection, self.as_stored(series), window, with_states)
        query = query.order_by(query.selected_columns.measured_at, query.selected_columns.run_id)
        with self._connection.execute(query.execution_options(yield_per=_ROWS_A_FETCH)) as rows:
            yield (self._masked(result_of(row)) for row in rows)

    def _masked(self, result: Result) -> Result:
        if not (policy := self._policy(result.suite)):
            return result
        series, origin = series_of(result), result.origin
        if origin and origin.sql is None and result.method == "sql":
            # Format 1 did not keep what a query reads, but a later run of the same query did.
            result.origin = self._newest_origins(series).get(result.definition.measure, origin)
        result = policy.redacted(result)
        # A masked test's past is hidden too, whichever table and column it read then.
        for newest in self._newest_origins(series).values():
            if newest != result.origin and policy.touches(newest) and policy.reads_hidden(newest):
                hidden = policy.redacted(replace(result, origin=newest))
                result = replace(hidden, origin=result.origin)
        if alias := self._aliases.get(series):
            result.id = alias.test_id
            result.error = result.redacted_error = result.error and WITHHELD
            result.subject = f"{result.method} of {MASK} in {result.subject.rpartition(' in ')[2]}"
        return result

    def _find_policy(self, suite: str) -> MaskingPolicy:
        """Suites with the same masks share a policy, and so number hidden names alike."""
        if self._given_policy is not None:
            return self._given_policy
        masks = tuple(
            mask
            for file in self._files
            for mask in file.masks
            if not mask.is_on_frame or file.suite == suite
        )
        return self._policies.setdefault(masks, MaskingPolicy([*masks, *self._extra_masks]))

    def _find_newest_origins(self, series: Series) -> dict[str, Origin]:
        """Return what the series' newest run read, by the digest of what it measured."""
        newest = queries.newest(self._connection, series)
        return {result.definition.measure: result.origin for result in newest if result.origin}

    @cached_property
    def _files(self) -> list[DeclaredMasks]:
        return RememberedMasks(self._connection).files()

    @cached_property
    def _aliases(self) -> dict[Series, Series]:
        """Rename the tests of columns that a masked table does not have, as those may be values."""
        if self._given_policy is not None:
            return {}
        if not self._extra_masks and not any(file.masks for file in self._files):
            return {}
        declared = {(found.suite, test) for found in self.declarations() for test in found.tests}
        aliases: dict[Series, Series] = {}
        numbers: dict[tuple[str, str], int] = {}
        for series in queries.all_series(self._connection):
            test = series.suite, series.test_id
            if "." not in series.test_id or test in declared:
                continue
            if (column := self._hidden_column_in_id(series)) is not None:
                number = numbers.setdefault(test, len(numbers) + 1)
                alias = f"{series.test_id.removesuffix(column)}{MASK}({number})"
                aliases[series] = series._replace(test_id=alias)
        return aliases

    @cached_property
    def _by_alias(self) -> dict[Series, Series]:
        return {alias: series for series, alias in self._aliases.items()}

    def _hidden_column_in_id(self, series: Series) -> str | None:
        """Return the column that the test's id ends with, if its name must not be shown."""
        policy = self._policy(series.suite)
        for origin in self._newest_origins(series).values():
            column = origin.columns[0] if origin.columns else ""
            is_hidden = policy.touches(origin) and policy.shown_names(origin.table, [column]) != [
                column
            ]
            if is_hidden and series.test_id.endswith(f".{column}"):
                return column
        return None


@contextmanager
def read_store(location: str, task_files: Iterable[Path] = ()) -> Iterator[StoreReader]:
    """Open a store to read. The masks of these files hold too, and those of `./tasks.yaml`."""
    extra_masks = [
        mask for path in (*task_files, DEFAULT_TASKS) for mask in masks_in_file(path) or ()
    ]
    store = Store(location)
    with store.reading() as connection:
        if connection is None:
            raise StoreError(
                f"There is no store at {store}. Record results with 'dq run', "
                "or name their store with --store."
            )
        yield StoreReader(connection, extra_masks=extra_masks)
