"""Alerts on broken agreements."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any

from msgspec.structs import replace

from dqcli.alerts.delivery import Audience, send_alerts
from dqcli.alerts.events import Event, finding_keys, numbered, pattern_recoveries, summary
from dqcli.commands.compare.suite_lookup import ComparedSuite
from dqcli.config.project import Project
from dqcli.config.recipients import BadRecipient
from dqcli.config.variables import Variables
from dqcli.model.compare_report import CompareReport, Comparison
from dqcli.model.errors import SpecError
from dqcli.model.results import Status
from dqcli.store.tables import key_of


def alert(
    report: CompareReport,
    compared: Sequence[tuple[ComparedSuite, Sequence[Comparison]]],
    variables: Variables,
    batch: str | None,
    now: datetime,
) -> None:
    """Alert each suite's recipients. They are read from its files, since no URL is stored."""
    audiences = []
    for suite, comparisons in compared:
        declaration = suite.declaration
        events = list(_events(comparisons, declaration.open_tests, report.tags, now))
        if batch is None:
            fresh = (e for e in events if e.level != "error")
            events += [_of_staleness(e, status=Status.PASS, recovery="runs again") for e in fresh]
        for path in suite.files:
            try:
                recipients = Project(path, variables).recipients()
            except SpecError as error:
                if isinstance(error, BadRecipient) and comparisons:
                    raise
                is_needed = any(event.level for event in events)
                message = f"No alert can be sent: {error} Or name the task file with --tasks."
                if declaration.notifies:
                    (report.problems if is_needed else report.notes).append(message)
            else:
                audiences.append(Audience(declaration.suite, suite.store, recipients, events))
    send_alerts(f"dq compare {' '.join(report.tags)}", audiences, report, batch, now)


def _events(
    comparisons: Sequence[Comparison], patterns: Sequence[str], tags: tuple[str, str], now: datetime
) -> Iterator[Event]:
    by_test = defaultdict(list)
    for comparison in comparisons:
        by_test[comparison.id].append(comparison)
    events = {test: _event(own, tags, now) for test, own in by_test.items()}
    yield from events.values()
    for task, event in pattern_recoveries(set(patterns), events).items():
        yield replace(event, subject=_subject(task, tags), title=_title(task, tags))


def _event(comparisons: list[Comparison], tags: tuple[str, str], now: datetime) -> Event:
    first = comparisons[0]
    bad = sorted((c for c in comparisons if c.status.is_bad), key=lambda c: c.status.rank)
    findings: list[str] = []
    for each in bad:
        level = "warning" if each.status is Status.WARN else "error"
        findings += finding_keys(each.segment, each.metric, not each.error and each.expect, level)
    lines = (str(replace(each, error=each.redacted_error or each.error)) for each in bad)
    event = Event(
        subject=_subject(first.id, tags),
        title=_title(first.id, tags),
        status=Status.worst(comparison.status for comparison in comparisons),
        batch=first.batch,
        text=summary(list(dict.fromkeys(lines))),
        findings=numbered(findings),
        scope=first.scope,
        results=key_of(first.run_ids),
        measured_at=first.measured_at or datetime.fromtimestamp(0, now.tzinfo),
        seen_at=now,
    )
    is_stale = any(each.is_stale for each in bad)
    return _of_staleness(event, results=key_of(now)) if is_stale else event


def _of_staleness(event: Event, **changes: Any) -> Event:
    """The event about AFTER having stopped. That is no batch's error, and any new one ends it."""
    return replace(event, subject=key_of(event.subject, "stale"), batch=None, scope="", **changes)


def _subject(test: str, tags: tuple[str, str]) -> str:
    return key_of("compare", test, tags)


def _title(test: str, tags: tuple[str, str]) -> str:
    return f"{test} [{' to '.join(tags)}]"
