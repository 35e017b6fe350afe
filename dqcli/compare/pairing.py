"""Finds the two results that an agreement is about, or says why there are none to trust."""

from collections.abc import Sequence
from datetime import datetime

from msgspec import Struct

from dqcli.model.agreements import Declaration
from dqcli.model.results import Result, segment_key
from dqcli.model.values import span
from dqcli.store.queries import Archive
from dqcli.store.rows import Series


class Pair(Struct, frozen=True):
    """A test's segments on each side."""

    before: list[Result]
    after: list[Result]
    fault: str | None = None

    def segments(self) -> list[tuple[Result | None, Result | None]]:
        before, after = (
            {segment_key(r.segment): r for r in side} for side in (self.before, self.after)
        )
        keys = list(before | after)
        # A segmented test of an empty table has one result, with no segment.
        return [(before.get(key), after.get(key)) for key in keys if key or len(keys) == 1]


class Pairing:
    """One suite's results under two tags."""

    def __init__(
        self,
        archive: Archive,
        declaration: Declaration,
        tags: tuple[str, str],
        batch: str | None,
        now: datetime,
    ) -> None:
        self.declaration = declaration
        self.tags = tags
        self._archive = archive
        self._batch = batch
        self._now = now
        # Columns that a pattern matched once under a tag, but not when it last ran.
        self._dropped: set[tuple[str, str]] = set()
        self._pairs: dict[tuple[str, float | None], Pair] = {}

    def tests(self, recorded: Sequence[Series]) -> list[str]:
        """The declared tests, and those that column patterns gave when they last ran."""
        declared = self.declaration
        ids = [s.test_id for s in recorded if s.suite == declared.suite and s.tag in self.tags]
        tests = list(declared.tests)
        for task in declared.open_tests:
            own = [id for id in dict.fromkeys(ids) if id == task or id.startswith(f"{task}.")]
            tests += self._current([id for id in own if id not in declared.tests]) or [task]
        return list(dict.fromkeys(tests))

    def pair(self, test: str, within: float | None) -> Pair:
        """`within` is in seconds; without it, batches and ages do not matter."""
        if (test, within) not in self._pairs:
            after = self._newest(test, self.tags[1])
            series = Series(self.declaration.suite, test, self.tags[0])
            if within is None or not (after or self._batch):
                before = self._archive.newest(series)
            else:
                before = self._archive.newest_of_batch(
                    series, after[0].batch if after else self._batch
                )
            self._pairs[test, within] = Pair(before, after, self._fault(before, after, within))
        return self._pairs[test, within]

    def with_states(self, pair: Pair) -> Pair:
        sides = (side and self._archive.whole_run(side[0]) for side in (pair.before, pair.after))
        return Pair(next(sides), next(sides), pair.fault)

    def _newest(self, test: str, tag: str) -> list[Result]:
        series = Series(self.declaration.suite, test, tag)
        if self._batch is None:
            return self._archive.newest(series)
        return self._archive.newest_of_batch(series, self._batch)

    def _current(self, tests: list[str]) -> list[str]:
        """Those in either tag's newest run. A column that both sides have dropped is forgotten."""
        current = set()
        for tag in self.tags:
            newest = {test: self._newest(test, tag) for test in tests}
            runs = {test: (r[0].measured_at, r[0].run_id) for test, r in newest.items() if r}
            last = max(runs.values(), default=None)
            current |= {test for test, run in runs.items() if run == last}
            self._dropped |= {(test, tag) for test, run in runs.items() if run != last}
        return [test for test in tests if test in current]

    def _fault(self, before: list[Result], after: list[Result], within: float | None) -> str | None:
        batch = after[0].batch if after and within is not None else self._batch
        for tag, side in ((self.tags[1], after), (self.tags[0], before)):
            if not side:
                return _absence(tag, batch, needs_no_batch=bool(after) and within is not None)
            is_paired_by_batch = side is before and within is not None and batch is not None
            if (side[0].id, tag) in self._dropped and not is_paired_by_batch:
                return f"The newest run of '{tag}' did not find this column, or its table."
            if errors := [result.error for result in side if result.error]:
                return f"'{tag}' could not be measured: {errors[0]}"
        return None if within is None else self._staleness(before[0], after[0], within)

    def _staleness(self, before: Result, after: Result, within: float) -> str | None:
        age = (self._now - after.measured_at).total_seconds()
        if self._batch is None and age > within:
            return (
                f"'{after.tag}' is stale: it last ran {span(age)} ago, and 'within' is "
                f"{span(within)}. Run it again, or raise 'within'."
            )
        gap = abs((after.measured_at - before.measured_at).total_seconds())
        if after.batch is None and gap > within:
            older = min(before, after, key=lambda result: result.measured_at)
            return (
                f"'{older.tag}' is stale: the two sides ran {span(gap)} apart, and 'within' is "
                f"{span(within)}. Run both with one --batch, or raise 'within'."
            )
        return None


def _absence(tag: str, batch: str | None, *, needs_no_batch: bool) -> str:
    if batch is not None:
        return f"'{tag}' has no result for batch '{batch}'. Record one with dq run --batch."
    which = " without a batch" if needs_no_batch else ""
    return f"'{tag}' has no result{which}. Record one with dq run --tag."
