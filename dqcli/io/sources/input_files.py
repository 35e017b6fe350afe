"""Finds the files that hold tables, so that outputs can take on their permissions."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from dqcli.io.file_modes import creating_database
from dqcli.io.formats.paths import matching_paths
from dqcli.model.errors import MeasureError
from dqcli.model.file_access import Access
from dqcli.model.tables import Table
from dqcli.sql.connect import file_of, parse_url


def access_of_tables(tables: Iterable[Table | None], urls: Callable[[str], str]) -> Access:
    """Return who may read all these tables. `urls` gives a source's URL by its name."""
    distinct = {table for table in tables if table}
    files = [path for table in distinct if table.source is None for path in files_of(table)]
    sources = {urls(table.source) for table in distinct if table.source}
    return Access.of(files) & access_of_databases(sources)


def access_of_databases(urls: Iterable[str]) -> Access:
    """Return who may read those of these sources or stores that are files."""
    return Access.of(_database_files(urls))


@contextmanager
def creating_databases(urls: Iterable[str], access: Access) -> Iterator[None]:
    """Restrict the files that are created in the block for these databases, which are outputs."""
    with ExitStack() as held:
        for path in _database_files(urls):
            with suppress(OSError):  # Opening the database meets the error again.
                held.enter_context(creating_database(path, access))
        yield


def _database_files(urls: Iterable[str]) -> Iterator[Path]:
    for url in urls:
        with suppress(MeasureError):
            if path := file_of(parse_url(url)):
                yield path


def files_of(table: Table) -> list[Path]:
    """Return the files of a file table: none for a frame, or where they cannot be listed."""
    with suppress(MeasureError):
        return matching_paths(table) if table.folder else []
    return []
