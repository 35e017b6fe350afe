"""Adds the rows that a test's condition or query could not judge to its metric `invalid`."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from dqcli.checks.check import Check
from dqcli.execution.jobs import Job
from dqcli.execution.offending_rows import examples, offending_rows
from dqcli.methods.base import ZERO
from dqcli.model.errors import MeasureError

Key = tuple[Any, ...]


class UnjudgedCounts:
    """A job's unjudged rows. `counts` may have segments in which no row was measured."""

    def __init__(self, job: Job, masked: Collection[str]) -> None:
        self._job, self._masked, self._parts = job, masked, job.loaded.unjudged
        self.counts = sum((Counter(part.counts) for part in self._parts), Counter[Key]())
        self._examples: list[dict[Key, list[Any]]] | None = None
        self._offended: set[Key] = set()

    def add(self, key: Key, values: dict[str, Any]) -> Check:
        """Add a segment's count to its metrics, and give the check that then judges them."""
        check = self._job.check
        if self._parts or check.method.user_sql() or "invalid" in check.expect:
            values["invalid"] = values.get("invalid", 0) + self.counts[key]
        if not self.counts[key]:
            return check
        implied = (replace(ZERO, alert=check.alert, is_implied=True),)
        expect = {"invalid": implied, **check.expect}
        return replace(check, expect={name: expect[name] for name in expect if name in values})

    def offending_values(self, key: Key) -> list[Any]:
        """Return examples for a segment whose `invalid` failed, and mark it for `--failures`."""
        if not self.counts[key]:
            return []
        self._offended.add(key)
        if self._examples is None:
            self._examples = []
            # The verdict stands without them.
            with suppress(MeasureError):
                for rows, tally, _ in self._parts:
                    self._examples.append(examples(self._job.on(rows), tally, self._masked))
        return [example for found in self._examples for example in found.get(key, [])]

    def offending_rows(self) -> list[Iterator[Sequence[str | None]]]:
        return [
            offending_rows(self._job.on(rows), {tally: self._offended}, self._masked)
            for rows, tally, counts in self._parts
            if not self._offended.isdisjoint(counts)
        ]
