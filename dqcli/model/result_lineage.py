"""A result's lineage, stored so that a mask that is added later can find the result."""

import re
from typing import Any, NamedTuple

from dqcli.model.tables import FileOptions, Table

_SUBJECT = re.compile(r"\w+ (?:of (?P<columns>.*) in|on|of) (?P<table>.*)", re.DOTALL)


class Origin(NamedTuple):
    """The tables and columns that a result was measured from.

    `sql` and `condition` hold only the names in the test's SQL. `sql` is None if unknown.
    """

    table: Table
    columns: tuple[str, ...] = ()
    sql: str | None = ""
    condition: str = ""
    parent: Table | None = None
    # What the table is made from, where it is a prepared data set.
    inputs: tuple[Table, ...] = ()

    @classmethod
    def from_subject(cls, subject: str) -> "Origin":
        """Guess the origin of a result of format 1, which knows its table by name alone."""
        found = _SUBJECT.fullmatch(subject)
        if found is None:
            return cls(Table("*"), ("*",), None)
        listed = found["columns"]
        # A name may itself have a comma.
        columns = tuple(dict.fromkeys([listed, *listed.split(", ")])) if listed else ()
        return cls(Table(found["table"]), columns, "" if listed else None)

    def packed(self) -> list[Any]:
        parent = self.parent and pack_table(self.parent)
        return [pack_table(self.table), *self[1:4], parent, *map(pack_table, self.inputs)]

    @classmethod
    def unpacked(cls, packed: list[Any]) -> "Origin":
        table, columns, sql, condition, parent, *inputs = packed
        parent = parent and unpack_table(parent)
        made_from = tuple(map(unpack_table, inputs))
        return cls(unpack_table(table), tuple(columns), sql, condition, parent, made_from)


def pack_table(table: Table) -> list[str | None]:
    """Return what identifies a table, as the store keeps it."""
    return [table.name, table.source, table.database, table.folder, table.file.sheet]


def unpack_table(packed: list[Any]) -> Table:
    name, source, database, folder, sheet = packed
    return Table(name, source, database, folder, FileOptions(sheet=sheet))
