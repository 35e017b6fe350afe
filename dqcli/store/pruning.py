"""Deletes old results, when asked to."""

from collections.abc import Iterable
from datetime import datetime

import sqlalchemy as sa

from dqcli.store import tables
from dqcli.store.connection import Store
from dqcli.store.recording import delete_results
from dqcli.store.rows import Series, stored_time


def prune(store: Store, chosen: Iterable[Series], before: datetime, *, dry_run: bool) -> int:
    """Delete the results from before that time, and return their number.

    A series keeps its newest, which may be an agreement's baseline. Each series is a transaction
    of its own, so that runs never wait long for the store.
    """
    outcome, cutoff, total = tables.outcomes.c, stored_time(before), 0
    for series in chosen:
        with store.reading() if dry_run else store.writing() as connection:
            assert connection is not None
            own = outcome.series_key == series.key
            newest = connection.scalar(sa.select(sa.func.max(outcome.measured_at)).where(own))
            old = own & (outcome.measured_at < min(cutoff, newest or cutoff))
            if dry_run:
                total += connection.scalar(sa.select(sa.func.count()).where(old)) or 0
            else:
                total += delete_results(connection, old)
    return total
