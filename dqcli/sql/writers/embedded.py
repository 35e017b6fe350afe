"""The base of the writers for a database in a file, which one transaction locks for the run."""

import re
from collections.abc import Mapping, Sequence

from dqcli.sql.analysis.copy_constraints import missing_from, with_constraints
from dqcli.sql.elements import Query
from dqcli.sql.writers.writer import TableName, Writer

_CONSTRAINT_WORDS = r"(?i)\b(primary|unique|check|not\s+null|default|references)\b"


class EmbeddedWriter(Writer):
    """Replaces each table by a new one, since no reader sees the transaction's steps."""

    _insert = "INSERT"

    def swap(self, tables: Sequence[TableName], views: Mapping[TableName, Query]) -> None:
        for place in tables:
            old = self.existing_object(place)
            if old and old.kind == "TABLE":
                self._rebuild(place)
            else:
                self._move_in(place)
        for place, query in views.items():
            old = self.existing_object(place)
            additions = self._additions(place, []) if old and old.kind == "VIEW" else []
            self.drop(place)
            self._create_view(place, query)
            self._run_constrained(*additions)

    def _mark(self, place: TableName) -> None:
        """Mark a table as built by dq, in a way that a user's comment does not overwrite."""
        raise NotImplementedError

    def _additions(self, place: TableName, gone: Sequence[str]) -> list[str]:
        """List the statements that restore a table's indexes and such, bar those on `gone`."""
        raise NotImplementedError

    def _create_statement(self, place: TableName) -> str:
        raise NotImplementedError

    def _move_in(self, place: TableName) -> None:
        self.drop(place)
        self.rename(place.draft, place)
        self._mark(place)

    def _rebuild(self, place: TableName) -> None:
        """Replace a table by its draft, and restore its constraints, indexes and the like."""
        gone = missing_from(self.columns(place.draft), self.columns(place))
        old, additions = self._create_statement(place), self._additions(place, gone)
        unique = [sql for sql in additions if sql.startswith("CREATE UNIQUE")]
        if unique or re.search(_CONSTRAINT_WORDS, old):
            # These must exist before the rows do, or could not be added or checked at once.
            new, table = self._create_statement(place.draft), self.sql_name(place)
            body = with_constraints(new, old, gone, self.connection.dialect.name)
            self.drop(place)
            self.run(f"CREATE TABLE {table} ({body})")
            self._mark(place)
            copy_rows = f"{self._insert} INTO {table} SELECT * FROM {self.sql_name(place.draft)}"
            self._run_constrained(*unique, copy_rows)
            self.drop(place.draft)
        else:
            self._move_in(place)
        self._run_constrained(*(sql for sql in additions if sql not in unique))
