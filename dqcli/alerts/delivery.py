"""Sends a command's alerts and recoveries, and records in the store which have arrived."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from dqcli.alerts.events import Event, problems_event
from dqcli.alerts.incidents import incident_key, update_incidents
from dqcli.alerts.messages import send
from dqcli.model.errors import StoreError
from dqcli.model.results import Level
from dqcli.model.values import current_time
from dqcli.store import Store
from dqcli.store.outbox import Notice, Outbox
from dqcli.store.tables import key_of


class Channel(NamedTuple):
    """One recipient of one suite at one level."""

    suite: str
    level: Level
    url: str

    @property
    def key(self) -> str:
        # Without the password, so that mending it keeps the alerts that it held up.
        return key_of(self.suite, self.level, re.sub(r"(://[^:/@]*):.*@", r"\1@", self.url))


class Audience(Struct, frozen=True):
    """A suite's events, its recipients, and the store that remembers what they were told."""

    suite: str
    store: str | None
    recipients: Mapping[Level, Sequence[str]]
    events: Sequence[Event]

    def channels(self) -> Iterator[Channel]:
        """Errors go to the recipients of warnings if they have none of their own."""
        warned = self.recipients.get("warning", ())
        yield from (Channel(self.suite, "warning", url) for url in dict.fromkeys(warned))
        alarmed = self.recipients.get("error") or warned
        yield from (Channel(self.suite, "error", url) for url in dict.fromkeys(alarmed))


Pending = dict[Channel, list[Notice]]


def deliver(command: str, audiences: Sequence[Audience], problems: Sequence[str] = ()) -> list[str]:
    """Send what is new or still waiting, and the command's own problems. Return what failed."""
    audiences = [_with_problems(audience, command, problems) for audience in audiences]
    failures: list[str] = []
    while audiences:
        claims, unstored = [], Pending()
        for audience in audiences:
            try:
                claims.append((audience, _claim(audience)))
            except StoreError as error:
                # Better told twice than never.
                unstored |= _all_troubles(audience)
                failures += [] if problems else [f"Alerts may be sent again. {error}"]
        sent: set[Notice] = set()
        try:
            failures += _send(command, [*(pending for _, pending in claims), unstored], sent)
        finally:
            # Another command may have added to an incident while this one held it.
            audiences = [
                replace(a, events=()) for a, own in claims if _release(a, own, sent, failures)
            ]
    return list(dict.fromkeys(failures))


def _with_problems(audience: Audience, command: str, problems: Sequence[str]) -> Audience:
    events = audience.events
    batch, now = (events[0].batch, events[0].seen_at) if events else (None, current_time())
    return replace(audience, events=[*events, problems_event(command, problems, batch, now)])


def _claim(audience: Audience) -> Pending:
    """Update the audience's incidents, and reserve all that waits to be sent."""
    channels = list(audience.channels())
    if audience.store is None or not channels:
        return _all_troubles(audience)
    pending = {}
    with Store(audience.store) as store, store.writing() as connection:
        for channel in channels:
            outbox = Outbox(connection, channel.key)
            update_incidents(outbox, channel.key, channel.level, audience.events)
            pending[channel] = outbox.claim()
    return pending


def _all_troubles(audience: Audience) -> Pending:
    """What to send where no store says what was sent before."""
    return {
        channel: [
            Notice(incident_key(channel.key, event), event.line)
            for event in audience.events
            if event.level == channel.level
        ]
        for channel in audience.channels()
    }


def _send(command: str, pending: Sequence[Pending], sent: set[Notice]) -> Iterator[str]:
    """Send all suites' notices together to each recipient. Add to `sent`, and yield failures."""
    together: dict[tuple[Level, str], list[Notice]] = defaultdict(list)
    for own in pending:
        for channel, notices in own.items():
            together[channel.level, channel.url] += notices
    for (level, url), notices in together.items():
        if notices and (why := send(url, command, level, notices)):
            yield f"An alert was not delivered: {why}. It is tried again next time."
        else:
            sent.update(notices)


def _release(audience: Audience, claimed: Pending, sent: set[Notice], failures: list[str]) -> bool:
    """Record what was sent. True if more has come for these incidents meanwhile."""
    if audience.store is None or not any(claimed.values()):
        return False
    try:
        with Store(audience.store) as store, store.writing() as connection:
            has_news = [
                Outbox(connection, channel.key).release(set(notices), sent)
                for channel, notices in claimed.items()
            ]
    except StoreError as error:
        failures.append(f"Alerts may be sent again. {error}")
        return False
    return any(has_news)
