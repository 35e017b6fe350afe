"""Takes the values out of alerts that were queued before a mask, and are yet to be sent."""

import sqlalchemy as sa

from dqcli.model.results import title_of
from dqcli.store.reader import StoreReader
from dqcli.store.rows import storable
from dqcli.store.tables import incidents, subject_key

_WITHHELD = "did not pass. The details are withheld, as they may hold masked values."


def withhold_unsent_alerts(connection: sa.Connection) -> None:
    """Replace the text of each unsent alert, unless it is on a test of an unmasked table."""
    is_unsent = incidents.c.unsent_alert.is_not(None)
    subjects = set(connection.scalars(sa.select(incidents.c.subject_key).where(is_unsent)))
    if not subjects:
        return
    reader, masked_titles, unmasked = StoreReader(connection), {}, set()
    for series in reader.series():
        if (subject := subject_key(reader.as_stored(series).test_id, series.tag)) in subjects:
            if reader.is_masked(series):
                masked_titles[subject] = title_of(series.test_id, series.tag)
            else:
                unmasked.add(subject)
    # Two suites may share a subject, and then the masked one decides.
    for subject in (subjects - unmasked) | masked_titles.keys():
        line = storable(f"{masked_titles.get(subject, 'A comparison or a command')} {_WITHHELD}")
        own = is_unsent & (incidents.c.subject_key == subject)
        connection.execute(incidents.update().where(own).values(unsent_alert=line))
