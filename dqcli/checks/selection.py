"""Which tests `--select`, or an agreement's `testId`, means."""

from fnmatch import fnmatchcase

from msgspec import Struct

from dqcli.checks import Check


def picks(pattern: str, test_id: str) -> bool:
    """Whether a pattern fits the id, or the task that an `ID.COLUMN` came from."""
    tasks = [test_id[:end] for end, mark in enumerate(test_id) if mark == "."]
    return any(name == pattern or fnmatchcase(name, pattern) for name in (test_id, *tasks))


def may_pick(pattern: str, task_id: str) -> bool:
    """Whether it could fit one of a task's tests, whose columns are not yet known."""
    tasks = [pattern[:end] for end, mark in enumerate(pattern) if mark == "."]
    head, star, _ = pattern.partition("*")
    is_open = bool(star) and task_id.startswith(head)
    return is_open or any(picks(start, task_id) for start in (pattern, *tasks))


class Selection(Struct, frozen=True):
    patterns: tuple[str, ...] = ()

    def takes(self, check: Check) -> bool:
        return not self.patterns or any(picks(pattern, check.id) for pattern in self.patterns)

    def may_take(self, task_id: str) -> bool:
        return not self.patterns or any(may_pick(pattern, task_id) for pattern in self.patterns)
