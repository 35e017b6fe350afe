"""`dq compare`: judges the recorded results of two tags by their agreements, and alerts."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack, suppress
from datetime import datetime
from pathlib import Path

from msgspec import Struct, field

from dqcli.checks.selection import IdIndex, check_patterns, may_match_task
from dqcli.commands.compare.agreements import judge_agreement, side_by_side
from dqcli.commands.compare.pairing import Pairing
from dqcli.commands.compare.suite_lookup import ComparedSuite, suites_of
from dqcli.config.store_location import find_store
from dqcli.config.tasks.task_file import TaskFile
from dqcli.config.variables import Variables
from dqcli.io.sources.input_files import access_of_databases
from dqcli.model.agreements import Agreement, Declaration
from dqcli.model.compare_report import CompareReport, Comparison
from dqcli.model.drift import DISTANCES
from dqcli.model.errors import SpecError, suggestion
from dqcli.model.values import current_time
from dqcli.store.reader import StoreReader, read_store
from dqcli.store.rows import Series


class CompareOptions(Struct, frozen=True, kw_only=True):
    """What to compare. The agreements and recipients of `tasks` replace the recorded ones."""

    tasks: tuple[Path, ...] = ()
    store: str | None = None
    suite: str | None = None
    batch: str | None = None
    select: tuple[str, ...] = ()
    variables: Mapping[str, str] = {}
    now: datetime = field(default_factory=current_time)
    notifies: bool = True


def compare(before: str, after: str, options: CompareOptions) -> CompareReport:
    """Compare the two tags in every suite. Raises SpecError for a mistake."""
    variables = Variables(options.variables).with_batch_and_tag(batch=options.batch, tag=after)
    report = CompareReport(tags=(before, after))
    compared = []
    with ExitStack() as stack:
        files = _files_by_store(options, variables)
        readers = {store: stack.enter_context(read_store(store, options.tasks)) for store in files}
        report.access = access_of_databases(files)
        suites = _suites(readers, files, options.suite)
        declarations = [suite.declaration for suite in suites]
        check_patterns(
            options.select, {id for d in declarations for id in (*d.tests, *d.open_tests)}
        )
        recorded = {store: reader.series() for store, reader in readers.items()}
        known_tags = {series.tag for own in recorded.values() for series in own}
        for suite in suites:
            reader = readers[suite.store]
            pairing = Pairing(reader, suite.declaration, report.tags, options.batch, options.now)
            judged, unagreed = _compared(pairing, recorded[suite.store], options.select)
            compared.append((suite, judged))
            report.comparisons += judged
            report.unagreed += unagreed
    if not report.comparisons:
        report.mistake = _no_agreement(report.tags, declarations, known_tags, options.select)
    elif options.notifies:
        from dqcli.commands.compare.alerting import alert

        alert(report, compared, variables, options.batch, options.now)
    return report


def _files_by_store(options: CompareOptions, variables: Variables) -> dict[str, list[Declaration]]:
    """The stores to read, each with what the given task files that use it declare."""
    stores: dict[str, list[Declaration]] = defaultdict(list)
    for path in {path.resolve(): path for path in options.tasks}.values():
        file = TaskFile(path, variables)
        stores[find_store(options.store, file, variables)].append(file.declaration())
    return stores or {find_store(options.store, None, variables): []}


def _suites(
    readers: Mapping[str, StoreReader], files: Mapping[str, list[Declaration]], wanted: str | None
) -> list[ComparedSuite]:
    """The suites of all stores, or only the `wanted` one. Both mappings are by store."""
    only = wanted and _suite_named(wanted, readers.values())
    is_one_file = sum(map(len, files.values())) == 1
    return [
        suite
        for store, reader in readers.items()
        for suite in suites_of(
            store, reader.declarations(), files[store], only, is_one_file=is_one_file
        )
    ]


def _suite_named(wanted: str, readers: Iterable[StoreReader]) -> str:
    *others, last = readers
    for reader in others:
        with suppress(SpecError):
            return reader.suite_named(wanted)
    return last.suite_named(wanted)


def _compared(
    pairing: Pairing, recorded: Sequence[Series], select: Sequence[str]
) -> tuple[list[Comparison], list[Comparison]]:
    """One suite's agreements, judged, and its other tests side by side."""
    declaration, tests = pairing.declaration, pairing.tests(recorded)
    known = IdIndex(tests, set(declaration.tasks))
    chosen = set[str]().union(*map(known.picked, select)) if select else set(tests)
    judged, unagreed, agreed = list[Comparison](), list[Comparison](), set()
    for agreement in (each for each in declaration.agreements if each.tags == pairing.tags):
        for test in known.in_order(_named(agreement, known, declaration) & chosen):
            agreed.add(test)
            pair = pairing.pair(test, agreement.within_seconds)
            if any(metric in DISTANCES for metric, _ in agreement.expect):
                pair = pairing.with_states(pair)
            judged += judge_agreement(agreement, declaration.suite, test, pair)
    for test in known.in_order(chosen - agreed):
        unagreed += side_by_side(declaration.suite, test, pairing.side_by_side(test, tests))
    return judged, unagreed


def _named(agreement: Agreement, tests: IdIndex, declaration: Declaration) -> set[str]:
    """The tests that an agreement names. An unexpanded task stands for all its columns."""
    unexpanded = [task for task in declaration.open_tests if task in tests.places]
    named = set()
    for pattern in agreement.tests:
        found = tests.picked(pattern)
        found |= {task for task in unexpanded if may_match_task(pattern, task)}
        if not found:
            remedy = suggestion(pattern, tests.places)
            raise SpecError(f"{agreement.position}: No test matches '{pattern}'.{remedy}")
        named |= found
    return named


def _no_agreement(
    tags: tuple[str, str], declarations: list[Declaration], known: set[str], select: Sequence[str]
) -> str:
    before, after = tags
    agreed = {agreement.tags for found in declarations for agreement in found.agreements}
    if tags in agreed:
        return f"No test with an agreement matches {' or '.join(select)}. Check --select."
    advice = (
        "Add one to the task file, and run it again: "
        f"comparisons: [{{testId: '*', tags: [{before}, {after}], expect: {{count: equal}}}}]"
    )
    if (after, before) in agreed:
        advice = f"There is one for the other order: dq compare {after} {before}. {advice}"
    for tag in (tag for tag in tags if tag not in known):
        advice = f"No result has the tag '{tag}'.{suggestion(tag, sorted(known))} {advice}"
    return f"Nothing is agreed under 'comparisons' from '{before}' to '{after}'. {advice}"
