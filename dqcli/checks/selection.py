"""Which tests `--select`, or an agreement's `testId`, means."""

from collections.abc import Collection
from fnmatch import fnmatchcase

from msgspec import Struct

from dqcli.checks import Check


def picks(pattern: str, test_id: str, task_ids: Collection[str] = ()) -> bool:
    """Whether a pattern fits the id, or the task that an `ID.COLUMN` came from.

    With `task_ids`, a task named `1.10` is not taken for a column of the task `1`.
    """
    names = [test_id, *(test_id[:at] for at in reversed(range(len(test_id))) if test_id[at] == ".")]
    if task := next((name for name in names if name in task_ids), None):
        names = [test_id, task]
    return any(name == pattern or fnmatchcase(name, pattern) for name in names)


def may_pick(pattern: str, task_id: str) -> bool:
    """Whether it could fit one of a task's tests, whose columns are not yet known."""
    tasks = [pattern[:end] for end, mark in enumerate(pattern) if mark == "."]
    head, star, _ = pattern.partition("*")
    is_open = bool(star) and task_id.startswith(head)
    return is_open or any(picks(start, task_id) for start in (pattern, *tasks))


class Selection(Struct, frozen=True):
    patterns: tuple[str, ...] = ()
    task_ids: Collection[str] = ()

    def takes(self, check: Check) -> bool:
        return not self.patterns or any(
            picks(pattern, check.id, self.task_ids) for pattern in self.patterns
        )

    def may_take(self, task_id: str) -> bool:
        return not self.patterns or any(may_pick(pattern, task_id) for pattern in self.patterns)
