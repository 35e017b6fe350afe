"""The one way that `dq` puts an output in place: whole, together with the others, or not at all.

Both kinds are context managers. Leaving one without `commit()` leaves everything as it was.

Tables and views (`publish.tables`):

    with Target(source, url, settings, statements, replace=False) as target:
        target.claim([Place("features"), Place("recent", schema="mart")])
        draft = target.build(Place("features"), select)     # or `load`, for Arrow rows
        target.define_view(Place("recent", "mart"), select)
        target.commit()

- `claim` waits for any other run that is building the same names, clears what killed runs left,
  and raises SpecError for a table or view that `dq` did not build, unless `replace` is set. What
  `dq` builds carries a mark inside the database, which goes when the table is dropped.
- A `Target` is a `Session` on one writing connection, so read through it while it is open. Close
  other sessions on the same SQLite or DuckDB file first, since they would lock it.
- `in_snapshot` holds some inputs still for a piece of work, and `in_transaction` makes several
  statements one. Both run the work again if it meets a lock.
- `commit` swaps the drafts in and creates the views. `swap_all` does that for several targets, and
  leaves their transactions open for `commit`.

Files (`publish.files`):

    with Files([cleaned, log]) as files:
        with files.writing(cleaned) as draft:       # a binary file
            ...
        files.commit()                              # `first=target.commit` ties tables to them

- Entering locks each path, and completes or clears what a killed run left.
- A path that was not written is left alone. A file keeps the permissions of the one it replaces.

Whatever cannot be written raises PublishError.
"""

from dqcli.model.errors import MeasureError

# How long to wait for another run that is writing the same output.
LOCK_WAIT_SECONDS = 600


class PublishError(MeasureError):
    """An output could not be put in place."""
