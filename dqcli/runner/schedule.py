"""Whether a test is due, and where its watermark is kept."""

from datetime import datetime

from dqcli.checks import Check, Frequency
from dqcli.model.tables import folded
from dqcli.store.rows import Series
from dqcli.store.tables import key_of

_PERIODS: dict[Frequency, str] = {
    "hourly": "%Y-%m-%d %H",
    "daily": "%Y-%m-%d",
    "weekly": "%G-%V",
    "monthly": "%Y-%m",
}


def series_of_check(check: Check) -> Series:
    return Series(check.suite, check.id, check.tag)


def is_due(check: Check, passed_at: datetime | None, now: datetime) -> bool:
    if check.frequency is None or passed_at is None:
        return True
    return f"{passed_at:{_PERIODS[check.frequency]}}" != f"{now:{_PERIODS[check.frequency]}}"


def mark_key(check: Check, source_identity: str | None, batch: str | None = None) -> str:
    """The key of the check's watermark or, given a batch, of where that batch started."""
    table, load = check.table, check.load
    where = (table.source, source_identity, table.database, table.name, load.condition)
    return key_of(*series_of_check(check), *where, folded(load.watermark or ""), batch)
