"""Takes the values out of alerts that were queued before a mask, and are yet to be sent."""

import sqlalchemy as sa

from dqcli.model.results import title_of
from dqcli.store.queries import StoreReader
from dqcli.store.rows import storable
from dqcli.store.tables import incidents, key_of

_WITHHELD = "did not pass. The details are withheld, as they may hold masked values."


def withhold_unsent_alerts(connection: sa.Connection) -> None:
    """Those on a test of an unmasked table stay as they are."""
    is_unsent = incidents.c.unsent_alert.is_not(None)
    subjects = set(connection.scalars(sa.select(incidents.c.subject_key).where(is_unsent)))
    if not subjects:
        return
    reader, titles, harmless = StoreReader(connection), {}, set()
    for series in reader.series():
        if (subject := key_of("run", *reader.as_stored(series)[1:])) in subjects:
            if reader.is_masked(series):
                titles[subject] = title_of(series.test_id, series.tag)
            else:
                harmless.add(subject)
    for subject in subjects - (harmless - titles.keys()):
        line = storable(f"{titles.get(subject, 'A comparison or a command')} {_WITHHELD}")
        own = is_unsent & (incidents.c.subject_key == subject)
        connection.execute(incidents.update().where(own).values(unsent_alert=line))
