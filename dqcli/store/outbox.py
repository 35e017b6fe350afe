"""Alerts that were raised, so that none is sent twice and none is lost."""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from typing import Any

import sqlalchemy as sa

from dqcli.store.recording import in_chunks
from dqcli.store.rows import storable, stored_time
from dqcli.store.tables import alerts

# After this long, a command that claimed an alert is taken to have been killed.
_CLAIM_LASTS = timedelta(minutes=5)


class Outbox:
    """The alerts of one channel, inside a transaction that writes."""

    def __init__(self, connection: sa.Connection, channel_key: str) -> None:
        self._connection = connection
        self._channel_key = channel_key
        self._own = alerts.c.channel_key == channel_key

    def open_alerts(self) -> list[sa.Row[Any]]:
        """Those whose recovery is yet to be announced."""
        return list(self._connection.execute(alerts.select().where(self._own & alerts.c.is_open)))

    def find(self, alert_key: str) -> sa.Row[Any] | None:
        return self._connection.execute(
            alerts.select().where(alerts.c.alert_key == alert_key)
        ).first()

    def add(self, alert_key: str, *, line: str, measured_at: datetime, **columns: Any) -> None:
        """It replaces what has not gone out yet on its subject, unless it is a recovery."""
        outdated = alerts.c.alert_key == alert_key
        if not columns["is_recovery"]:
            unsent = self._own & ~alerts.c.is_sent
            self._connection.execute(
                alerts.delete().where(unsent & (alerts.c.subject_key == columns["subject_key"]))
            )
        self._connection.execute(alerts.delete().where(outdated))
        self._connection.execute(
            alerts.insert().values(
                alert_key=alert_key,
                channel_key=self._channel_key,
                line=storable(line),
                measured_at=stored_time(measured_at),
                is_open=not columns["is_recovery"],
                is_sent=False,
                **columns,
            )
        )

    def close(self, alert_keys: Iterable[str]) -> None:
        update(self._connection, alert_keys, is_open=False)

    def claim(self) -> list[sa.Row[Any]]:
        """The unsent alerts that no other command is sending, oldest first."""
        now = stored_time(datetime.now(UTC))
        is_free = alerts.c.claimed_at.is_(None) | (alerts.c.claimed_at < now - _CLAIM_LASTS)
        query = alerts.select().where(self._own & ~alerts.c.is_sent & is_free)
        found = list(self._connection.execute(query.order_by(alerts.c.measured_at, alerts.c.line)))
        update(self._connection, (row.alert_key for row in found), claimed_at=now)
        return found


def update(connection: sa.Connection, alert_keys: Iterable[str], **values: Any) -> None:
    for keys in in_chunks(alert_keys):
        connection.execute(alerts.update().where(alerts.c.alert_key.in_(keys)).values(**values))
