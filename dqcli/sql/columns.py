"""Columns and their types, and the ways in which a test can read one."""

import re
from collections.abc import Callable, Iterable, Mapping
from enum import Enum

from msgspec import Struct

from dqcli.model.kinds import Kind
from dqcli.model.tables import find_column
from dqcli.sql.elements import Expr


class ColumnType(Struct, frozen=True, gc=False):
    """A column's kind, and the details of its storage that change the SQL."""

    kind: Kind
    digits: int | None = None
    scale: int | None = None
    single_precision: bool = False
    zoned: bool = False
    is_binary: bool = False
    is_money: bool = False
    is_time_of_day: bool = False
    # Whether a value may be longer than the part of it that the engine sorts by.
    is_long: bool = False
    # The declared kind, on an engine that stores times as text.
    declared: Kind | None = None
    # A template for its text, where a cast would fail or differ from other engines'.
    text_sql: str | None = None


def type_parser(patterns: Mapping[str, ColumnType]) -> Callable[[str], ColumnType]:
    """Make a function that finds the type for an engine's type name, by regular expressions.

    Decimals need no pattern, since all engines name them alike.
    """

    def column_type(type_name: str) -> ColumnType:
        if decimal := re.fullmatch(r"decimal\((\d+), ?(\d+)\)", type_name, re.IGNORECASE):
            return ColumnType(Kind.DECIMAL, int(decimal[1]), int(decimal[2]))
        found = (type for pattern, type in patterns.items() if re.fullmatch(pattern, type_name))
        return next(found, ColumnType(Kind.OTHER))

    return column_type


class Mixed(Struct, frozen=True):
    """A column that SQL may take as text or as the numbers or times that most of its cells are.

    Its other cells are stray words, such as `N/A`.
    """

    # TEXT for a column of mostly words.
    kind: Kind
    # Whether it has stray words. For TEXT, whether its words may be junk and not real text.
    has_strays: bool = True
    # Whether some numbers have leading zeros, and so may be codes.
    is_padded: bool = False
    # Whether the user has stated its kind.
    is_declared: bool = False
    # Whether only its first cells were looked at.
    is_sampled: bool = False


class Column:
    """A column of a relation. `cell` is its name in SQL."""

    # Whether it is text without a declared type, which users' SQL sees as its inferred kind.
    is_untyped_text = False

    def __init__(self, name: str, type: ColumnType, cell: str | None = None) -> None:
        self.name = name
        self.type = type
        self.cell = name if cell is None else cell
        # Set where the table does not enforce the column's type. A first call may read the table.
        self.mixed: Callable[[], Mixed | None] | None = None

    def stored_kind(self) -> Kind:
        """Return the kind that the table declares."""
        return self.type.declared or self.type.kind

    def inferred_kind(self) -> Kind:
        """Return the kind of the values, inferred from them if the table declares none."""
        return self.stored_kind()

    def is_padded(self) -> bool:
        """Tell whether it holds numbers with leading zeros, which may be codes."""
        return False

    def is_declared(self) -> bool:
        """Tell whether the user has stated its kind."""
        return False

    def looks_like_time_or_number(self, text: Expr) -> tuple[Expr, Expr] | None:
        """Test whether its text looks like a time, and like a number, if it has own formats."""
        return None

    def looked_up(self, text: Expr, reading: "ReadAs") -> Expr | None:
        """Return the value of one of its texts, if its values are stored and not parsed in SQL."""
        return None

    def plain_number(self, text: Expr) -> Expr:
        """Rewrite the numbers in its text from the column's format to the plain one."""
        return text


class ReadAs(Enum):
    """The type that a test converts a column's cells to."""

    STORED = "as stored, fit to be grouped and sorted"
    TEXT = "as text"
    CODE = "as text, with one spelling for each number"
    NUMBER = "as finite numbers"
    TIME = "as dates, or times in UTC"

    # Enum's own hash is slow Python code, and fields are hashed very often.
    __hash__ = object.__hash__

    @staticmethod
    def of(kind: Kind) -> "ReadAs":
        return ReadAs.NUMBER if kind.is_number else ReadAs.TIME if kind.is_time else ReadAs.STORED


class Field(Struct, frozen=True, gc=False):
    """A column, and how to read it."""

    column: str
    reading: ReadAs = ReadAs.STORED


class Values(Struct, frozen=True):
    """The SQL that reads a field.

    `value` is NULL both for a NULL and for a cell that cannot be converted. `present` tells the two
    apart, and is None if every cell can be converted.
    """

    value: Expr
    type: ColumnType
    present: Expr | None = None


class TableSchema:
    """A table's columns, found by the names that users type."""

    def __init__(self, columns: Iterable[Column]) -> None:
        self.columns = {column.name: column for column in columns}

    def column(self, wanted: str) -> Column:
        return self.columns.get(wanted) or self.columns[find_column(wanted, list(self.columns))]

    def field(self, wanted: str, reading: ReadAs = ReadAs.STORED) -> Field:
        """Make a field. Equivalent conversions give equal fields, so that they share a scan."""
        column = self.column(wanted)
        if column.type.kind is Kind.TEXT and reading in (ReadAs.TEXT, ReadAs.CODE):
            reading = ReadAs.STORED
        return Field(column.name, reading)

    def inferred_field(self, wanted: str) -> Field:
        """Make the field that sorts a column as people would: numeric text as numbers."""
        column = self.column(wanted)
        kind = column.inferred_kind() if column.type.kind is Kind.TEXT else Kind.OTHER
        return Field(column.name, ReadAs.of(kind))
