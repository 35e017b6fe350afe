"""Matches the patterns of `--select`, or of an agreement's `testId`, against tests' ids."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from fnmatch import fnmatchcase
from glob import has_magic

from msgspec import Struct

from dqcli.checks.check import Check
from dqcli.model.errors import SpecError, suggestion


def matches_test(pattern: str, test_id: str, task_ids: Collection[str] = ()) -> bool:
    """Whether a pattern fits the id, or the task that an `ID.COLUMN` came from."""
    return any(name == pattern or fnmatchcase(name, pattern) for name in _names(test_id, task_ids))


class IdIndex:
    """Test ids, indexed so that a pattern without wildcards is matched by one look-up."""

    def __init__(self, ids: Iterable[str], task_ids: Collection[str]) -> None:
        self._by_name: dict[str, set[str]] = defaultdict(set)
        self.places = {id: place for place, id in enumerate(ids)}
        for id in self.places:
            for name in _names(id, task_ids):
                self._by_name[name].add(id)

    def picked(self, pattern: str) -> set[str]:
        names = self._by_name if has_magic(pattern) else ()
        fitting = (pattern, *(name for name in names if fnmatchcase(name, pattern)))
        return {id for name in fitting for id in self._by_name.get(name, ())}

    def in_order(self, ids: Iterable[str]) -> list[str]:
        return sorted(ids, key=self.places.__getitem__)


def task_of(test_id: str, task_ids: Collection[str]) -> str | None:
    """Return the task that gave a test `ID` or `ID.COLUMN`. A task `1.10` is no column of `1`."""
    return next((name for name in (test_id, *_prefixes(test_id)) if name in task_ids), None)


def _names(test_id: str, task_ids: Collection[str]) -> list[str]:
    """Return the test's id and its task's."""
    task = task_of(test_id, task_ids)
    return [test_id, task] if task else [test_id, *_prefixes(test_id)]


def _prefixes(test_id: str) -> list[str]:
    """Return each part of an id that comes before a dot, the longest first."""
    return [test_id[:at] for at in reversed(range(len(test_id))) if test_id[at] == "."]


def check_patterns(patterns: Iterable[str], task_ids: Collection[str]) -> None:
    """Raise SpecError for a pattern that matches no task, even if others do."""
    for pattern in patterns:
        if not may_match_any_task(pattern, task_ids):
            raise SpecError(f"No test matches '{pattern}'.{suggestion(pattern, task_ids)}")


def may_match_any_task(pattern: str, task_ids: Collection[str]) -> bool:
    return pattern.partition(".")[0] in task_ids or any(
        may_match_task(pattern, id) for id in task_ids
    )


def may_match_task(pattern: str, task_id: str) -> bool:
    """Whether the pattern could match one of a task's tests, whose columns are not yet known."""
    tasks = [pattern[:end] for end, mark in enumerate(pattern) if mark == "."]
    head, star, _ = pattern.partition("*")
    is_open = bool(star) and task_id.startswith(head)
    return is_open or any(matches_test(start, task_id) for start in (pattern, *tasks))


class Selection(Struct, frozen=True):
    """The tests that a run is limited to. Without patterns, it has all."""

    patterns: tuple[str, ...] = ()
    task_ids: Collection[str] = ()

    def takes(self, check: Check) -> bool:
        return not self.patterns or any(
            matches_test(pattern, check.id, self.task_ids) for pattern in self.patterns
        )

    def may_take(self, task_id: str) -> bool:
        return not self.patterns or any(
            may_match_task(pattern, task_id) for pattern in self.patterns
        )
