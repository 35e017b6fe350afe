"""Finds the suites to compare, and the agreements that hold for each."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from dqcli.checks.selection import may_match_any_task
from dqcli.model.agreements import Declaration


class ComparedSuite(NamedTuple):
    """A suite's tests and agreements, its store, and the task files that name its recipients."""

    declaration: Declaration
    store: str
    files: tuple[Path, ...]


def suites_of(
    store: str,
    recorded: Sequence[Declaration],
    given: Sequence[Declaration],
    only: str | None,
    *,
    is_one_file: bool,
) -> list[ComparedSuite]:
    """The store's suites as they were `recorded`, or as the `given` task files declare them."""
    chosen = [found for found in recorded if only in (None, found.suite)]
    if given and not is_one_file:
        # Of several files, `only` picks the one whose suite it is.
        left_out = {found.suite for found in recorded} - {found.suite for found in chosen}
        given = [file for file in given if file.suite not in left_out]
        if not given:
            return []
    suites: dict[str, ComparedSuite] = {}
    for file in given:
        # No file with tests of its own speaks for the suite of another.
        others = {other.suite for other in given} - {file.suite} if _has_tests(file) else set()
        for found in _applied(file, [each for each in chosen if each.suite not in others]):
            suites[found.suite] = _joined(suites.get(found.suite), found, store)
    return list(suites.values()) if given else [_joined(None, found, store) for found in chosen]


def _has_tests(declaration: Declaration) -> bool:
    return bool(declaration.tests or declaration.open_tests)


def _applied(file: Declaration, recorded: Sequence[Declaration]) -> list[Declaration]:
    """The suites that a file's agreements apply to, each with those agreements."""
    same = [found for found in recorded if found.suite == file.suite]
    if (same or not recorded) and _has_tests(file):
        return [file]
    # A file that has recorded nothing itself speaks for the suites that have the tests it names.
    patterns = [pattern for agreement in file.agreements for pattern in agreement.tests]
    named = [found for found in recorded if _may_match(patterns, found)]
    return [
        replace(
            found, agreements=file.agreements, quoted_path=file.quoted_path, notifies=file.notifies
        )
        for found in same or named
    ] or [file]


def _may_match(patterns: Sequence[str], declaration: Declaration) -> bool:
    tests = {*declaration.tests, *declaration.open_tests}
    return any(may_match_any_task(pattern, tests) for pattern in patterns)


def _joined(suite: ComparedSuite | None, declaration: Declaration, store: str) -> ComparedSuite:
    """The suite with one more file's tests and agreements."""
    if suite is None:
        return ComparedSuite(declaration, store, (declaration.path,))
    both = {
        name: tuple(dict.fromkeys(getattr(suite.declaration, name) + getattr(declaration, name)))
        for name in ("tests", "open_tests", "tasks", "agreements")
    }
    notifies = suite.declaration.notifies or declaration.notifies
    joined = replace(declaration, **both, notifies=notifies)
    return ComparedSuite(joined, store, (*suite.files, declaration.path))
