"""The stored incidents and their unsent messages, so that no alert is lost or sent twice."""

from collections.abc import Collection, Iterable
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

import sqlalchemy as sa
from msgspec import Struct
from msgspec.structs import asdict

from dqcli.model.values import utc
from dqcli.store.queries import in_chunks
from dqcli.store.rows import storable, stored_time
from dqcli.store.tables import incidents

# After this long, a command that claimed a message is taken to have been killed.
_CLAIM_LASTS = timedelta(minutes=5)


class Incident(Struct, kw_only=True):
    """What one recipient knows of one test in one batch.

    `findings` are the keys of those that it has been told of. `scope_key` identifies the rows that
    were measured and `results_key` the results that last alerted.
    """

    incident_key: str
    subject_key: str
    batch: str | None
    scope_key: str | None
    findings: frozenset[str]
    results_key: str
    measured_at: datetime
    alerted_at: datetime
    is_open: bool = True
    unsent_alert: str | None = None
    unsent_recovery: str | None = None


class Notice(NamedTuple):
    """One line to send: the alert or the recovery of an incident."""

    incident_key: str
    line: str
    is_recovery: bool = False


class Outbox:
    """The incidents of one channel, inside a transaction that writes."""

    def __init__(self, connection: sa.Connection, channel_key: str) -> None:
        self._connection = connection
        self._channel_key = channel_key
        self._in_channel = incidents.c.channel_key == channel_key

    def open_incidents(self) -> list[Incident]:
        return self._select(self._in_channel & incidents.c.is_open)

    def find(self, keys: Iterable[str]) -> dict[str, Incident]:
        chunks = (self._select(incidents.c.incident_key.in_(chunk)) for chunk in in_chunks(keys))
        return {incident.incident_key: incident for chunk in chunks for incident in chunk}

    def save(self, incident: Incident) -> None:
        """Insert or update the incident. Another command's claim on it stays."""
        values = {name: _stored(value) for name, value in asdict(incident).items()}
        values["is_sent"] = not (incident.unsent_alert or incident.unsent_recovery)
        own = incidents.c.incident_key == values.pop("incident_key")
        if self._connection.scalar(sa.select(incidents.c.incident_key).where(own)):
            self._connection.execute(incidents.update().where(own).values(values))
        else:
            values |= {"incident_key": incident.incident_key, "channel_key": self._channel_key}
            self._connection.execute(incidents.insert().values(values))

    def claim(self) -> list[Notice]:
        """Reserve and return the unsent lines that no other command is sending, oldest first."""
        now = stored_time(datetime.now(UTC))
        is_free = incidents.c.claimed_at.is_(None) | (incidents.c.claimed_at < now - _CLAIM_LASTS)
        found = self._select(self._in_channel & ~incidents.c.is_sent & is_free)
        self._set_claim((incident.incident_key for incident in found), now)
        found.sort(key=lambda each: (each.alerted_at, each.unsent_alert or each.unsent_recovery))
        return [notice for incident in found for notice in _unsent(incident)]

    def release(self, claimed: Collection[Notice], sent: Collection[Notice]) -> bool:
        """End a claim and drop the lines that were sent. True if new ones have come meanwhile."""
        found = self.find({notice.incident_key for notice in claimed})
        has_news = False
        for incident in found.values():
            has_news |= any(notice not in claimed for notice in _unsent(incident))
            for notice in (notice for notice in _unsent(incident) if notice in sent):
                if notice.is_recovery:
                    incident.unsent_recovery = None
                else:
                    incident.unsent_alert = None
            self.save(incident)
        self._set_claim(found, None)
        return has_news

    def _set_claim(self, keys: Iterable[str], time: datetime | None) -> None:
        for chunk in in_chunks(keys):
            chosen = incidents.c.incident_key.in_(chunk)
            self._connection.execute(incidents.update().where(chosen).values(claimed_at=time))

    def _select(self, which: sa.ColumnElement[bool]) -> list[Incident]:
        columns = (incidents.c[name] for name in Incident.__struct_fields__)
        rows = self._connection.execute(sa.select(*columns).where(which)).mappings()
        found = [Incident(**row) for row in rows]
        for each in found:
            each.findings = frozenset(str(each.findings).split())
            each.measured_at, each.alerted_at = utc(each.measured_at), utc(each.alerted_at)
        return found


def _unsent(incident: Incident) -> list[Notice]:
    lines = ((incident.unsent_alert, False), (incident.unsent_recovery, True))
    return [Notice(incident.incident_key, line, is_recovery) for line, is_recovery in lines if line]


def _stored(value: Any) -> Any:
    if isinstance(value, frozenset):
        return " ".join(sorted(value))
    if isinstance(value, datetime):
        return stored_time(value)
    return storable(value) if isinstance(value, str) else value
