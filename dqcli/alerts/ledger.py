"""Decides which events are news to a recipient."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

import sqlalchemy as sa

from dqcli.alerts.events import Event
from dqcli.model.results import Level, Status
from dqcli.model.values import utc
from dqcli.store.outbox import Outbox
from dqcli.store.tables import key_of


class News(NamedTuple):
    """A line of a message. `key` is its place in the outbox, where there is one."""

    line: str
    is_recovery: bool = False
    key: str | None = None


def news_for(
    connection: sa.Connection, channel_key: str, level: Level, events: Iterable[Event]
) -> list[News]:
    """Enter the events in a channel's outbox, and claim all that waits there."""
    outbox = Outbox(connection, channel_key)
    still_open: dict[str, list[Any]] = defaultdict(list)
    for alert in outbox.open_alerts():
        still_open[alert.subject_key].append(alert)
    for event in events:
        # Looking again at an old batch says nothing about a newer one.
        past = [a for a in still_open[event.subject] if utc(a.measured_at) <= event.measured_at]
        if event.level == level:
            _raise(outbox, channel_key, event, past)
        elif past and (event.level is None or level == "error"):
            outbox.close(alert.alert_key for alert in past)
            _add(outbox, key_of(channel_key, event.subject), event, is_recovery=True)
    return [News(row.line, row.is_recovery, row.alert_key) for row in outbox.claim()]


def _raise(outbox: Outbox, channel_key: str, event: Event, past: list[Any]) -> None:
    key = key_of(channel_key, event.subject, event.content)
    earlier = outbox.find(key)
    if earlier is None or not (earlier.is_open or earlier.results_key == event.results):
        outbox.close(alert.alert_key for alert in past)
        _add(outbox, key, event, is_recovery=False)


def _add(outbox: Outbox, key: str, event: Event, *, is_recovery: bool) -> None:
    state = event.recovery or ("passes again" if event.status is Status.PASS else "now only warns")
    outbox.add(
        key,
        line=f"{event.title} recovered: it {state}." if is_recovery else event.line,
        measured_at=event.measured_at,
        subject_key=event.subject,
        results_key=event.results,
        is_recovery=is_recovery,
    )
