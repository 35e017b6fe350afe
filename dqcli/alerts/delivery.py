"""Sends a command's alerts and recoveries, and records in the store which have arrived."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from dqcli.alerts.events import Event, problems_event
from dqcli.alerts.incidents import incident_key, update_incidents
from dqcli.config.recipients import Recipients
from dqcli.model.errors import StoreError
from dqcli.model.expectations import Level
from dqcli.model.results import CommandReport
from dqcli.store.connection import Store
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
    recipients: Recipients
    events: Sequence[Event]

    def urls(self, level: Level) -> list[str]:
        """Who hears of that level. Errors go to the recipients of warnings if they have none."""
        urls = [*dict.fromkeys(each.url for each in self.recipients.get(level, ()) if each.url)]
        return urls or (self.urls("warning") if level == "error" else [])

    def channels(self) -> Iterator[Channel]:
        for level in ("warning", "error"):
            yield from (Channel(self.suite, level, url) for url in self.urls(level))


Pending = dict[Channel, list[Notice]]


def send_alerts(
    command: str,
    audiences: Sequence[Audience],
    report: CommandReport,
    batch: str | None,
    now: datetime,
) -> None:
    """Send what is new or still waiting, the report's problems included.

    What cannot be sent is added to those problems.
    """
    problems = problems_event(command, [*map(report.redacted, report.problems)], batch, now)
    audiences = list(_with_event(audiences, problems))
    report.notes += dict.fromkeys(
        note for audience in audiences for note in _empty_url_notes(audience)
    )
    failures: list[str] = []
    while audiences:
        claims, unstored = [], Pending()
        for audience in audiences:
            try:
                claims.append((audience, _claim(audience)))
            except StoreError as error:
                # Better told twice than never.
                unstored |= _all_alerts(audience)
                if not report.problems:
                    failures.append(f"Alerts may be sent again. {error}")
        sent: set[Notice] = set()
        try:
            failures += _send(command, [*(pending for _, pending in claims), unstored], sent)
        finally:
            # Another command may have added to an incident while this one held it.
            audiences = [
                replace(audience, events=())
                for audience, pending in claims
                if _release(audience, pending, sent, failures)
            ]
    report.problems += dict.fromkeys(failures)


def _with_event(audiences: Sequence[Audience], event: Event) -> Iterator[Audience]:
    """The audiences, with the event added to the first that each recipient of errors is in."""
    told: set[str] = set()
    for audience in audiences:
        is_told = (urls := audience.urls("error")) and told.issuperset(urls)
        told.update(urls)
        yield audience if is_told else replace(audience, events=[*audience.events, event])


def _empty_url_notes(audience: Audience) -> Iterator[str]:
    """A note for each level whose alerts reach nobody, because its URL is empty."""
    for level in dict.fromkeys(event.level for event in audience.events if event.level):
        empty = audience.recipients.get(level) or audience.recipients.get("warning")
        if empty and not audience.urls(level):
            yield f"Nobody was alerted: the recipient at {empty[0].position} is empty."


def _claim(audience: Audience) -> Pending:
    """Update the audience's incidents, and reserve all that waits to be sent."""
    channels = list(audience.channels())
    if audience.store is None or not channels:
        return _all_alerts(audience)
    pending = {}
    with Store(audience.store).writing() as connection:
        for channel in channels:
            outbox = Outbox(connection, channel.key)
            update_incidents(outbox, channel.key, channel.level, audience.events)
            pending[channel] = outbox.claim()
    return pending


def _all_alerts(audience: Audience) -> Pending:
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
    for by_channel in pending:
        for channel, notices in by_channel.items():
            together[channel.level, channel.url] += notices
    for (level, url), notices in together.items():
        if not notices:
            continue
        # Apprise is slow to import, and most runs have nothing to send.
        from dqcli.alerts.services import send

        sent.update(send(url, command, level, notices))
        if not sent.issuperset(notices):
            # Apprise's own words may hold the URL's secrets.
            yield (
                f"An alert was not delivered: the {url.partition('://')[0]}:// service could not "
                "be reached, or refused it. It is tried again next time."
            )


def _release(audience: Audience, claimed: Pending, sent: set[Notice], failures: list[str]) -> bool:
    """Record what was sent. True if more has come for these incidents meanwhile."""
    if audience.store is None or not any(claimed.values()):
        return False
    try:
        with Store(audience.store).writing() as connection:
            has_news = [
                Outbox(connection, channel.key).release(set(notices), sent)
                for channel, notices in claimed.items()
            ]
    except StoreError as error:
        failures.append(f"Alerts may be sent again. {error}")
        return False
    return any(has_news)
