"""Reads results back. Each query goes by an index, so none slows as the history grows."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import date, datetime, timedelta
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import msgspec
import sqlalchemy as sa
from msgspec.structs import replace

from dqcli.config.common_keys import DEFAULT_TASKS
from dqcli.masking.masks import DeclaredMasks, Mask
from dqcli.masking.policy import WITHHELD, MaskingPolicy
from dqcli.model.agreements import Declaration, Expansion
from dqcli.model.errors import SpecError, StoreError, suggestion
from dqcli.model.result_lineage import Origin
from dqcli.model.results import MASK, Result
from dqcli.model.values import instant_of, is_day, utc
from dqcli.store import tables
from dqcli.store.connection import Store
from dqcli.store.masks import RememberedMasks, masks_in_file
from dqcli.store.rows import Series, result_of, series_of, stored_time
from dqcli.store.tables import key_of

Moment = date | timedelta

_ROWS_A_FETCH = 100
_OUTCOME = tables.outcomes.c
_WITHOUT_STATES = [column for column in _OUTCOME if column is not _OUTCOME.states]
_NEWEST_FIRST = (_OUTCOME.measured_at.desc(), _OUTCOME.run_id.desc())


class Window(msgspec.Struct, frozen=True):
    """Which of a series' results are wanted. `since` is included, and `until` is not.

    With `within`, they must also lie in one of those spans.
    """

    since: datetime | None = None
    until: datetime | None = None
    batch: str | None = None
    last: int | None = None
    within: tuple[tuple[datetime, datetime], ...] = ()

    @classmethod
    def between(
        cls, first: Moment | None, final: Moment | None, now: datetime, **more: Any
    ) -> "Window":
        """The window from `first` to `final`, both included. A final date counts to its end."""
        until = None
        if final is not None:
            is_whole_day = isinstance(final, date) and is_day(final)
            step = timedelta(days=1) if is_whole_day else timedelta(microseconds=1)
            until = min(instant_of(final, now), utc(date.max) - step) + step
        return cls(None if first is None else instant_of(first, now), until, **more)


class StoreReader:
    """One consistent view of a store. Every result that it returns has passed the masks.

    The masks are those of `policy`, or else all that the store remembers and `extra_masks`.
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
        self._current_origins = cache(self._find_current_origins)
        # The series whose ids hold a hidden column name, by the ids that are shown instead.
        self._stored: dict[Series, Series] = {}

    def masks(self) -> RememberedMasks:
        def newest_results(suite: str) -> list[Result]:
            own = (series for series in self._stored_series() if series.suite == suite)
            return [result for series in own for result in self._newest_unmasked(series)]

        return RememberedMasks(self._connection, self.declarations(), newest_results)

    def declarations(self) -> list[Declaration]:
        stored = self._connection.scalars(sa.select(tables.suites.c.declared))
        found = [msgspec.json.decode(declared, type=Declaration) for declared in stored]
        return sorted(found, key=lambda declaration: declaration.suite)

    def expansions(self, suite: str) -> tuple[Expansion, ...]:
        own = (found.expansions for found in self.declarations() if found.suite == suite)

        def shown(found: Expansion) -> Expansion:
            tests = (Series(suite, test, found.tag) for test in found.tests)
            return replace(found, tests=tuple(self._shown.get(s, s).test_id for s in tests))

        return tuple(map(shown, next(own, ())))

    def series(self) -> list[Series]:
        """Return all series. A column pattern's test on a hidden name gets another id."""
        return sorted(self._shown.get(series, series) for series in self._stored_series())

    def _stored_series(self) -> list[Series]:
        columns = tables.series.c
        rows = self._connection.execute(sa.select(columns.suite, columns.test_id, columns.tag))
        return sorted(Series(*row) for row in rows)

    def as_stored(self, series: Series) -> Series:
        return self._stored.get(series, series)

    def is_masked(self, series: Series) -> bool:
        """Whether the series' newest run read a table that has a mask."""
        origins = (result.origin for result in self._newest_unmasked(self.as_stored(series)))
        return any(map(self._policy(series.suite).touches, filter(None, origins)))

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
        return self._results(_newest(of_batch=False), {"series": self.as_stored(series).key})

    def newest_of_batch(self, series: Series, batch: str | None) -> list[Result]:
        keys = {"series": self.as_stored(series).key, "batch": key_of(batch)}
        return self._results(_newest(of_batch=True), keys)

    def history(self, series: Series, window: Window, *, with_states: bool = False) -> list[Result]:
        """The series' results in the window, oldest first. `window.last` counts whole runs."""
        return self._results(self._query(series, window, with_states), {})

    @contextmanager
    def each(
        self, series: Series, window: Window, *, with_states: bool = False
    ) -> Iterator[Iterator[Result]]:
        """Stream the results that `history` would return."""
        query = self._query(series, window, with_states)
        query = query.order_by(_OUTCOME.measured_at, _OUTCOME.run_id)
        with self._connection.execute(query.execution_options(yield_per=_ROWS_A_FETCH)) as rows:
            yield map(self._masked, rows)

    def whole_run(self, result: Result) -> list[Result]:
        """All segments of the result's run, with their states."""
        query = sa.select(*_OUTCOME).where(
            _OUTCOME.series_key == self.as_stored(series_of(result)).key,
            _OUTCOME.measured_at == stored_time(result.measured_at),
            _OUTCOME.run_id == result.run_id,
        )
        return self._results(query, {})

    def _query(self, series: Series, window: Window, with_states: bool) -> sa.Select[Any]:
        wanted = [_OUTCOME.series_key == self.as_stored(series).key]
        if window.batch is not None:
            wanted.append(_OUTCOME.batch_key == key_of(window.batch))
        if window.since is not None:
            wanted.append(_OUTCOME.measured_at >= stored_time(window.since))
        if window.until is not None:
            wanted.append(_OUTCOME.measured_at < stored_time(window.until))
        if window.within:
            spans = [(stored_time(start), stored_time(end)) for start, end in window.within]
            wanted.append(sa.or_(*(_OUTCOME.measured_at.between(*span) for span in spans)))
        if window.last is not None:
            runs = sa.select(_OUTCOME.measured_at, _OUTCOME.run_id).where(*wanted).distinct()
            runs = runs.order_by(*_NEWEST_FIRST).offset(window.last).limit(1)
            for time, run_id in self._connection.execute(runs):
                is_later = (_OUTCOME.measured_at > time) | (_OUTCOME.run_id > run_id)
                wanted += [_OUTCOME.measured_at >= time, is_later]
        return sa.select(*_OUTCOME if with_states else _WITHOUT_STATES).where(*wanted)

    def _results(self, query: sa.Select[Any], parameters: dict[str, str]) -> list[Result]:
        rows = self._connection.execute(query, parameters)
        in_order = sorted(rows, key=lambda row: (row.measured_at, row.result_id))
        return [self._masked(row) for row in in_order]

    def _masked(self, row: sa.Row[Any]) -> Result:
        result = _decoded(row)
        if not (policy := self._policy(result.suite)):
            return result
        series, origin = series_of(result), result.origin
        if origin and origin.sql is None and result.method == "sql":
            # Format 1 did not keep what a query reads, but a later run of the same query did.
            result.origin = self._current_origins(series).get(result.definition.measure, origin)
        result = policy.redacted(result)
        # A masked test's past is hidden too, whichever table and column it read then.
        for newest in filter(None, self._current_origins(series).values()):
            if newest != result.origin and policy.touches(newest) and policy.reads_hidden(newest):
                hidden = policy.redacted(replace(result, origin=newest))
                result = replace(hidden, origin=result.origin)
        if shown := self._shown.get(series):
            result.id = shown.test_id
            result.error = result.redacted_error = result.error and WITHHELD
            result.subject = f"{result.method} of {MASK} in {result.subject.rpartition(' in ')[2]}"
        return result

    def _find_policy(self, suite: str) -> MaskingPolicy:
        if self._given_policy is not None:
            return self._given_policy
        masks = tuple(
            mask
            for file in self._files
            for mask in file.masks
            if not mask.is_on_frame or file.suite == suite
        )
        return self._policies.setdefault(masks, MaskingPolicy([*masks, *self._extra_masks]))

    @cached_property
    def _files(self) -> list[DeclaredMasks]:
        return self.masks().files()

    @cached_property
    def _shown(self) -> dict[Series, Series]:
        """Rename the tests of columns that a masked table does not have, as those may be values."""
        if self._given_policy is not None or not (
            self._extra_masks or any(f.masks for f in self._files)
        ):
            return {}
        typed = {(found.suite, test) for found in self.declarations() for test in found.tests}
        numbers: dict[tuple[str, str], int] = {}
        for series in self._stored_series():
            if "." not in series.test_id or series[:2] in typed:
                continue
            for origin in filter(None, (r.origin for r in self._newest_unmasked(series)[:1])):
                policy, name = self._policy(series.suite), "".join(origin.columns[:1])
                shown = (
                    policy.shown_names(origin.table, [name]) if policy.touches(origin) else [name]
                )
                if series.test_id.endswith(f".{name}") and shown != [name]:
                    number = numbers.setdefault(series[:2], len(numbers) + 1)
                    id = f"{series.test_id.removesuffix(name)}{MASK}({number})"
                    self._stored[series._replace(test_id=id)] = series
        return {stored: shown for shown, stored in self._stored.items()}

    def _find_current_origins(self, series: Series) -> dict[str, Origin | None]:
        return {found.definition.measure: found.origin for found in self._newest_unmasked(series)}

    def _newest_unmasked(self, series: Series) -> list[Result]:
        rows = self._connection.execute(_newest(of_batch=False), {"series": series.key})
        return list(map(_decoded, rows))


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


def _decoded(row: sa.Row[Any]) -> Result:
    try:
        return result_of(row)
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError):
        raise StoreError(
            f"The stored result '{row.result_id}' is damaged. Delete it from dq_outcomes."
        ) from None


@cache
def _newest(*, of_batch: bool) -> sa.Select[Any]:
    wanted = [_OUTCOME.series_key == sa.bindparam("series")]
    wanted += [_OUTCOME.batch_key == sa.bindparam("batch")] if of_batch else []
    in_newest_run = [
        column
        == sa.select(column)
        .where(*wanted)
        .order_by(*_NEWEST_FIRST)
        .limit(1)
        .correlate(None)
        .scalar_subquery()
        for column in (_OUTCOME.measured_at, _OUTCOME.run_id)
    ]
    return sa.select(*_WITHOUT_STATES).where(*wanted, *in_newest_run)
