"""Creates a store, and upgrades one of an older format.

MySQL commits at each DDL statement, so an upgrade has two parts. The first only adds tables and
indexes, and can be repeated after a kill. The second moves rows and sets the version in one
transaction. Commands that only read never upgrade, so they must cope with every older format.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa

from dqcli.model.results import title_of
from dqcli.sql.dialects.base import LOCK_WAIT_SECONDS
from dqcli.sql.elements import sql_text
from dqcli.store import tables
from dqcli.store.tables import key_of, subject_key


def stored_format(connection: sa.Connection) -> int | None:
    """The store's format version, or None if there is no store."""
    with _schema_lock(connection):
        if not sa.inspect(connection).has_table(tables.version.name):
            return None
    return max(connection.scalars(sa.select(tables.version.c.version)), default=None)


def lock(connection: sa.Connection) -> None:
    """Make all other writers wait until this transaction ends."""
    connection.execute(tables.version.update().values(version=tables.version.c.version))


def create(connection: sa.Connection) -> None:
    """Create an empty store and lock it. The version comes last, to vouch for the rest."""
    _add_missing_tables(connection)
    connection.execute(tables.version.insert().values(version=tables.FORMAT))


def upgrade(connection: sa.Connection) -> None:
    """Lock the store and bring it to the current format, unless another process just has."""
    lock(connection)
    _add_missing_tables(connection)
    # On MySQL the DDL has released the lock.
    lock(connection)
    for old in range(stored_format(connection) or tables.FORMAT, tables.FORMAT):
        _STEPS[old](connection)
        connection.execute(tables.version.update().values(version=old + 1))


def _is_mysql(connection: sa.Connection) -> bool:
    return connection.dialect.name in ("mysql", "mariadb")


@contextmanager
def _schema_lock(connection: sa.Connection) -> Iterator[None]:
    """Keep others from creating or inspecting the tables on MySQL, where doing both at once fails.

    A named lock outlasts DDL, which a row's lock does not.
    """
    if not _is_mysql(connection):
        yield
        return
    name = sa.func.concat("dq.", sa.func.md5(sa.func.database()))
    # Past the wait, the work is tried anyway: it either succeeds or says what is wrong.
    connection.execute(sa.select(sa.func.get_lock(name, LOCK_WAIT_SECONDS)))
    try:
        yield
    finally:
        if not connection.invalidated:
            connection.execute(sa.select(sa.func.release_lock(name)))


def _add_missing_tables(connection: sa.Connection) -> None:
    with _schema_lock(connection):
        tables.schema.create_all(connection)
        if _is_mysql(connection):
            # A kill may have come between a table and its indexes.
            for table in tables.schema.sorted_tables:
                for index in table.indexes:
                    index.create(connection, checkfirst=True)
        if not sa.inspect(connection).has_table("dq_results"):
            view = sql_text(tables.results_view(), connection.dialect, with_values=True)
            connection.exec_driver_sql(f"CREATE VIEW dq_results AS {view}")


_ALERTS_OF_FORMAT_1 = sa.table(
    "dq_alerts",
    *(sa.column(name, sa.Text) for name in ("channel_key", "subject_key", "results_key", "line")),
    *(sa.column(name, sa.Boolean) for name in ("is_recovery", "is_open", "is_sent")),
    sa.column("measured_at", sa.DateTime),
)


def _alerts_to_incidents(connection: sa.Connection) -> None:
    """Turn the open and unsent alerts of format 1 into incidents.

    Their findings were not stored, so the alert's text stands in for them. The old table is only
    emptied, since dropping it takes its owner's rights.
    """
    old = _ALERTS_OF_FORMAT_1.c
    wanted = _ALERTS_OF_FORMAT_1.select().where(old.is_open | ~old.is_sent)
    incidents: dict[str, dict[str, Any]] = {}
    newest: dict[tuple[str, str], str | None] = {}
    for alert in connection.execute(wanted.order_by(old.measured_at, old.is_recovery)).all():
        subject = (alert.channel_key, alert.subject_key)
        if not alert.is_recovery:
            named = re.fullmatch(r".* \(batch (.*)\)", alert.line, re.DOTALL)
            newest[subject] = named[1] if named else None
        batch = newest.get(subject)
        incident = incidents.setdefault(key_of(*subject, batch), {"unsent_alert": None})
        incident |= {
            "channel_key": alert.channel_key,
            "subject_key": alert.subject_key,
            "batch": batch,
            "findings": key_of(alert.line),
            "results_key": alert.results_key,
            "measured_at": alert.measured_at,
            "alerted_at": alert.measured_at,
            "is_open": alert.is_open,
            "is_sent": alert.is_sent,
            "unsent_recovery": alert.line if alert.is_recovery else None,
        }
        if not alert.is_recovery:
            incident["unsent_alert"] = None if alert.is_sent else _redacted(connection, alert)
    for key, incident in incidents.items():
        connection.execute(tables.incidents.insert().values(incident_key=key, **incident))
    connection.execute(_ALERTS_OF_FORMAT_1.delete())


def _redacted(connection: sa.Connection, alert: sa.Row[Any]) -> str:
    """The alert's line without the text of an error, which may quote a cell."""
    outcome = tables.outcomes.c
    errors = sa.select(outcome.test_id, outcome.tag).where(
        outcome.result_id.startswith(alert.results_key), outcome.error.is_not(None)
    )
    for test, tag in connection.execute(errors).all():
        if subject_key(test, tag) == alert.subject_key:
            return f"{title_of(test, tag)}: It could not be measured. See dq history."
    return re.sub(r"( could not be measured): .*", r"\1. See dq history.", alert.line)


# What moves the rows of each format into the next.
_STEPS: dict[int, Callable[[sa.Connection], None]] = {1: _alerts_to_incidents}
