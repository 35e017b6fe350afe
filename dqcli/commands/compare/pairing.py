"""Finds the two results that an agreement is about, or says why there are none to trust."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime

from msgspec import Struct
from msgspec.structs import replace

from dqcli.checks.selection import task_of
from dqcli.commands.compare.segments import SegmentPair, match_segments
from dqcli.model.agreements import Declaration
from dqcli.model.results import Result
from dqcli.model.tables import fold_name
from dqcli.model.values import current_time, duration_text
from dqcli.store.reader import StoreReader
from dqcli.store.rows import Series


class Pair(Struct, frozen=True):
    """A test's results on each side, one for each segment.

    `error` says why they cannot be compared, and `redacted_error` says so without any data where
    that differs. The pair `is_stale` if AFTER has not run lately, in any batch.
    """

    before: list[Result]
    after: list[Result]
    batch: str | None
    error: str | None = None
    redacted_error: str | None = None
    is_stale: bool = False

    def segments(self) -> list[SegmentPair]:
        return match_segments(self.before, self.after)


class Pairing:
    """Looks up one suite's results under two tags, and pairs them by batch."""

    def __init__(
        self,
        reader: StoreReader,
        declaration: Declaration,
        tags: tuple[str, str],
        batch: str | None,
        now: datetime,
    ) -> None:
        self.declaration = declaration
        self.tags = tags
        self._reader = reader
        self._batch = batch
        self._now = now
        self._expansions = reader.expansions(declaration.suite) if declaration.open_tests else []
        # Columns that a pattern matched once under a tag, but not when it last ran.
        self._dropped: set[tuple[str, str]] = set()
        # BEFORE's id for a column that the two sides spell differently, by AFTER's.
        self._spellings: dict[str, str] = {}
        self._results: dict[Series, list[Result]] = {}
        self._pairs: dict[tuple[str, float | None], Pair] = {}

    def tests(self, recorded: Sequence[Series]) -> list[str]:
        """The declared tests, and those that column patterns gave when they last ran."""
        declared = self.declaration
        listed, patterns = set(declared.tests), set(declared.open_tests)
        tasks = patterns.union(declared.tasks)
        ids_by_task_and_tag = defaultdict(list)
        for suite, test, tag in recorded:
            if suite == declared.suite and test not in listed:
                ids_by_task_and_tag[task_of(test, patterns), tag].append(test)
        with_listed_columns = {task_of(test, tasks) for test in listed}
        tests = list(declared.tests)
        for task in declared.open_tests:
            ids = self._union(*(ids_by_task_and_tag[task, tag] for tag in self.tags))
            if current := self._current(ids):
                tests += current
            elif task not in with_listed_columns:
                tests.append(task)  # It stands for its columns, and has no result.
        return list(dict.fromkeys(tests))

    def pair(self, test: str, within: float | None) -> Pair:
        """The results that an agreement judges. `within` is in seconds.

        Without it BEFORE is a fixed baseline, whose newest result serves where the batch has none.
        """
        if (test, within) not in self._pairs:
            after, series = self._newest(test, self.tags[1]), self._series(test, self.tags[0])
            batch = after[0].batch if after else self._batch
            is_by_batch = batch is not None or (bool(after) and within is not None)
            before = self._reader.newest_of_batch(series, batch) if is_by_batch else []
            if not before and (within is None or not is_by_batch):
                before = self._reader.newest(series)
            self._pairs[test, within] = self._checked(test, Pair(before, after, batch), within)
        return self._pairs[test, within]

    def side_by_side(self, test: str, tests: Sequence[str]) -> Pair:
        """The results of a test that has no agreement, both from one batch.

        Where AFTER has none, the batch is that of its newest result among all the `tests`.
        """
        after, series = self._newest(test, self.tags[1]), self._series(test, self.tags[0])
        if self._batch is not None:
            return Pair(self._reader.newest_of_batch(series, self._batch), after, self._batch)
        known = after or [r for other in tests for r in self._newest(other, self.tags[1])[:1]]
        if not known:
            before = self._reader.newest(series)
            return Pair(before, after, before[0].batch if before else None)
        batch = max(known, key=lambda result: result.measured_at).batch
        return Pair(self._reader.newest_of_batch(series, batch), after, batch)

    def with_states(self, pair: Pair) -> Pair:
        """The pair with the stored states that distances are computed from."""
        before = pair.before and self._reader.whole_run(pair.before[0])
        after = pair.after and self._reader.whole_run(pair.after[0])
        return replace(pair, before=before, after=after)

    def _union(self, before: list[str], after: list[str]) -> list[str]:
        """The test ids of both sides. Two that differ only in case are taken for one."""
        alike = defaultdict(list)
        for id in set(before) ^ set(after):
            alike[fold_name(id)].append(id)
        for ids in alike.values():
            old, new = [id for id in ids if id in before], [id for id in ids if id in after]
            if len(old) == len(new) == 1:
                self._spellings[new[0]] = old[0]
        return sorted({*before, *after} - set(self._spellings.values()))

    def _series(self, test: str, tag: str) -> Series:
        id = self._spellings.get(test, test) if tag == self.tags[0] else test
        return Series(self.declaration.suite, id, tag)

    def _newest(self, test: str, tag: str) -> list[Result]:
        """The test's newest results under a tag, within the batch if one was asked for."""
        series = self._series(test, tag)
        if series not in self._results:
            self._results[series] = (
                self._reader.newest(series)
                if self._batch is None
                else self._reader.newest_of_batch(series, self._batch)
            )
        return self._results[series]

    def _current(self, tests: list[str]) -> list[str]:
        """The tests whose columns the newest run of either tag still found."""
        current = set()
        for tag in self.tags:
            newest = {test: self._newest(test, tag) for test in tests}
            runs = {test: (r[0].measured_at, r[0].run_id) for test, r in newest.items() if r}
            last = max(runs.values(), default=None)
            # `--due` and `--select` leave out columns that are still there.
            found = {id for each in self._expansions if each.tag == tag for id in each.tests}
            kept = {t for t, run in runs.items() if run == last or newest[t][0].id in found}
            current |= kept
            self._dropped |= {(test, tag) for test in runs.keys() - kept}
        return [test for test in tests if test in current]

    def _checked(self, test: str, pair: Pair, within: float | None) -> Pair:
        """The pair, with the reason if it cannot be trusted."""
        before, after = pair.before, pair.after
        batch = after[0].batch if after and within is not None else self._batch
        for tag, side in ((self.tags[1], after), (self.tags[0], before)):
            if not side:
                error = _missing_result(tag, batch, has_others=bool(self._newest(test, tag)))
                return replace(pair, error=error, is_stale=not after and batch is None)
            is_paired_by_batch = side is before and within is not None and batch is not None
            if (test, tag) in self._dropped and not is_paired_by_batch:
                error = f"The newest run of '{tag}' did not find this column, or its table."
                return replace(pair, error=error)
            if failed := next((result for result in side if result.error), None):
                cause = f"'{tag}' could not be measured"
                redacted = f"{cause}: {failed.redacted_error or 'see dq history.'}"
                return replace(pair, error=f"{cause}: {failed.error}", redacted_error=redacted)
        if within is None:
            return pair
        age = (self._now - after[0].measured_at).total_seconds()
        if self._batch is None and age > within:
            error = (
                f"'{after[0].tag}' is stale: it last ran {duration_text(age)} ago, and 'within' is "
                f"{duration_text(within)}. Run it again, or raise 'within'."
            )
            return replace(pair, error=error, is_stale=True)
        return replace(pair, error=self._time_error(before[0], after[0], within))

    def _time_error(self, before: Result, after: Result, within: float) -> str | None:
        # It would stay the newest result, whatever later runs find.
        if (after.measured_at - max(self._now, current_time())).total_seconds() > within:
            return (
                f"'{after.tag}' has a result from the future, {after.measured_at:%Y-%m-%d}. "
                "Check the clock and the --now of its run."
            )
        gap = abs((after.measured_at - before.measured_at).total_seconds())
        if after.batch is None and gap > within:
            older = min(before, after, key=lambda result: result.measured_at)
            return (
                f"'{older.tag}' is stale: the two sides ran {duration_text(gap)} apart, "
                f"and 'within' is {duration_text(within)}. "
                "Run both with one --batch, or raise 'within'."
            )
        return None


def _missing_result(tag: str, batch: str | None, *, has_others: bool) -> str:
    if batch is not None:
        return f"'{tag}' has no result for batch '{batch}'. Record one with dq run --batch."
    if has_others:
        return f"'{tag}' has no result without a batch. Run both sides with one --batch."
    return f"'{tag}' has no result. Record one with dq run --tag."
