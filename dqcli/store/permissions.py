"""Keeps a store that is a file as private as the inputs whose results it is about to get."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from dqcli.io.file_modes import creating_database, tighten_database
from dqcli.model.errors import MeasureError, StoreError
from dqcli.model.file_access import PUBLIC, Access
from dqcli.sql.connect import file_of, parse_url


@contextmanager
def restricted(location: str, access: Access) -> Iterator[None]:
    """Tighten the store's mode, and restrict the files that are created for it in the block."""
    path = None
    with suppress(MeasureError):  # Opening the store reports a bad URL.
        path = file_of(parse_url(location)) if access != PUBLIC else None
    with ExitStack() as held:
        if path is not None:
            try:
                held.enter_context(creating_database(path, access))
                tighten_database(path, access)
            except OSError as error:
                raise StoreError(
                    f"Cannot write to the store {path}: {error.strerror}. Use another with --store."
                ) from None
        yield
