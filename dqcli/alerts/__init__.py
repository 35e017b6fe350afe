"""Tells people what broke and what recovered: one message for each level and recipient."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from msgspec import Struct

from dqcli.alerts.events import Event
from dqcli.alerts.ledger import News, news_for
from dqcli.alerts.messages import send
from dqcli.model.errors import StoreError
from dqcli.model.results import Level
from dqcli.store import Store, outbox
from dqcli.store.tables import key_of


class Audience(Struct, frozen=True):
    """A suite's events, who is to hear of them, and the store that remembers what they heard."""

    suite: str
    store: str | None
    recipients: Mapping[Level, Sequence[str]]
    events: Sequence[Event]

    def channels(self) -> Iterator[tuple[Level, str]]:
        """An error always tells someone, if only those who asked for warnings."""
        warned = self.recipients.get("warning", ())
        yield from (("warning", url) for url in dict.fromkeys(warned))
        yield from (("error", url) for url in dict.fromkeys(self.recipients.get("error") or warned))


def deliver(command: str, audiences: Sequence[Audience], problems: Sequence[str] = ()) -> list[str]:
    """Send what is new or still waiting, and the command's own problems. Returns what failed."""
    messages: dict[tuple[Level, str], list[News]] = defaultdict(list)
    claimed: dict[str, set[str]] = defaultdict(set)
    failures = []
    for audience in audiences:
        try:
            found = _news(audience)
        except StoreError as error:
            # Better told twice than never.
            found = _unremembered(audience)
            failures += [] if problems else [f"Alerts may be sent again. {error}"]
        for channel, news in found.items():
            messages[channel] += news
            claimed[audience.store or ""].update(item.key for item in news if item.key)
    sent: set[str | None] = set()
    try:
        for (level, url), news in messages.items():
            news = news + [News(problem) for problem in problems if level == "error"]
            if news and (why := send(url, command, level, news)):
                failures.append(f"An alert was not delivered: {why}. It is tried again next time.")
            else:
                sent.update(item.key for item in news)
    finally:
        failures += _settle(claimed, sent)
    return failures


def _news(audience: Audience) -> dict[tuple[Level, str], list[News]]:
    channels = list(audience.channels())
    if audience.store is None or not channels:
        return _unremembered(audience)
    with Store(audience.store) as store, store.writing() as connection:
        return {
            (level, url): news_for(
                connection, _channel_key(audience, level, url), level, audience.events
            )
            for level, url in channels
        }


def _channel_key(audience: Audience, level: Level, url: str) -> str:
    """Without the password, so that mending it keeps the alerts that it held up."""
    return key_of(audience.suite, level, re.sub(r"(://[^:/@]*):.*@", r"\1@", url))


def _unremembered(audience: Audience) -> dict[tuple[Level, str], list[News]]:
    return {
        (level, url): [News(event.line) for event in audience.events if event.level == level]
        for level, url in audience.channels()
    }


def _settle(claimed: Mapping[str, set[str]], sent: set[str | None]) -> Iterator[str]:
    for location, keys in claimed.items():
        try:
            if keys:
                with Store(location) as store, store.writing() as connection:
                    outbox.update(connection, keys & sent, is_sent=True)
                    outbox.update(connection, keys - sent, claimed_at=None)
        except StoreError as error:
            yield f"Alerts may be sent again. {error}"
