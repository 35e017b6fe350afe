"""The interface of an open table, and its implementation for databases."""

from collections.abc import Collection
from functools import partial

from dqcli.io.sessions.session import Session
from dqcli.io.sources.table_lookup import find_table
from dqcli.model.tables import Table, find_column
from dqcli.sql.catalog.write_stats import WriteStats, write_stats
from dqcli.sql.columns import Column
from dqcli.sql.elements import name
from dqcli.sql.relation import Relation


class OpenTable:
    """A table that has been found, and whose column names are known."""

    session: Session
    names: list[str]

    def name_of(self, wanted: str) -> str:
        """Return the column that a user means, or raise."""
        return find_column(wanted, self.names)

    def readable_names(self) -> list[str]:
        """Return the columns that can be read in every row."""
        return self.names

    def check_readable(self, columns: Collection[str]) -> None:
        """Raise if one of these columns cannot be read in every row."""

    def check_unchanged(self) -> None:
        """Raise if it is a file that each query reads anew, and that has changed."""

    def relation(self, columns: Collection[str]) -> Relation:
        """Return its rows with these columns, to build queries on."""
        raise NotImplementedError

    def write_stats(self) -> WriteStats:
        """Return what is known of the writes to it, without reading its rows."""
        return WriteStats()


class DatabaseTable(OpenTable):
    def __init__(self, session: Session, table: Table) -> None:
        self.session = session
        self._table, self._types = find_table(session, table)
        self.names = list(self._types)

    def relation(self, columns: Collection[str]) -> Relation:
        chosen = [Column(*pair) for pair in self._types.items() if pair[0] in columns]
        alias = self._table.name
        rows = self._table.alias(name(alias))
        return Relation(self.session.dialect, rows, alias, chosen, self.session.fetch)

    def write_stats(self) -> WriteStats:
        read = partial(write_stats, table=self._table, opened_at=self.session.pool.opened_at)
        return self.session.with_connection(read)
