"""Alerts on broken agreements."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime

from dqcli.alerts import Audience, deliver
from dqcli.alerts.events import Event, expanded, finding_keys, pattern_recovery, summary
from dqcli.model.agreements import Declaration
from dqcli.model.comparisons import CompareReport, Comparison
from dqcli.model.errors import SpecError
from dqcli.model.results import Status
from dqcli.spec.project import Project
from dqcli.spec.variables import Variables
from dqcli.store.tables import key_of


def notify(
    report: CompareReport,
    declarations: Sequence[Declaration],
    store: str,
    variables: Variables,
    now: datetime,
) -> None:
    """Recipients are read from each suite's file, since their URLs are secrets and never stored."""
    audiences = []
    for declaration in declarations:
        by_test = defaultdict(list)
        for comparison in report.comparisons:
            if comparison.suite == declaration.suite:
                by_test[comparison.id].append(comparison)
        events = [_event(found, report.tags, now) for found in by_test.values()]
        events += [
            pattern_recovery(event, _subject(task, report.tags), _title(task, report.tags))
            for task, event in expanded(
                declaration.open_tests, dict(zip(by_test, events, strict=True))
            )
        ]
        try:
            recipients = Project(declaration.path, variables).recipients()
        except SpecError as error:
            is_needed = any(event.level for event in events)
            message = f"No alert can be sent: {error} Or name the task file with --tasks."
            if declaration.notifies:
                (report.problems if is_needed else report.notes).append(message)
            continue
        audiences.append(Audience(declaration.suite, store, recipients, events))
    report.problems += deliver(f"dq compare {' '.join(report.tags)}", audiences)


def _event(comparisons: list[Comparison], tags: tuple[str, str], now: datetime) -> Event:
    first = comparisons[0]
    bad = sorted((c for c in comparisons if c.status.is_bad), key=lambda c: c.status.rank)
    status = Status.gravest(comparison.status for comparison in comparisons)
    findings: set[str] = set()
    for each in bad:
        level = "warning" if each.status is Status.WARN else each.status
        findings |= finding_keys(each.segment, each.metric, not each.error and each.expect, level)
    return Event(
        subject=_subject(first.id, tags),
        title=_title(first.id, tags),
        status=status,
        batch=first.batch,
        text=summary(list(dict.fromkeys(map(str, bad)))),
        findings=frozenset(findings),
        results=key_of(first.run_ids),
        measured_at=first.measured_at or now,
        seen_at=now,
    )


def _subject(test: str, tags: tuple[str, str]) -> str:
    return key_of("compare", test, tags)


def _title(test: str, tags: tuple[str, str]) -> str:
    return f"{test} [{' to '.join(tags)}]"
