"""Reads a table's cells as text, in one fixed row order."""

import re
from collections.abc import Collection, Iterable
from hashlib import file_digest, sha256
from pathlib import Path
from typing import Any

import pyarrow as pa
import sqlalchemy as sa
from msgspec.structs import replace

from dqcli.commands.clean.cell_format import CellFormat
from dqcli.commands.clean.table import TextColumn, TextTable
from dqcli.io.sessions.session import Session
from dqcli.io.sources.file import OpenFile
from dqcli.io.sources.table import OpenTable
from dqcli.model.errors import MeasureError
from dqcli.model.kinds import Kind
from dqcli.model.notation import TIME
from dqcli.model.tables import FileOptions, find_column
from dqcli.parsing.date_patterns import TIME_LIKE
from dqcli.parsing.dates import DateFormat
from dqcli.parsing.numbers import NUMBER_LIKE, PLAIN
from dqcli.sql.columns import ReadAs
from dqcli.sql.elements import Expr, Query, sql_text
from dqcli.sql.relation import Relation

Texts = Any
"""An Arrow array of strings."""

_SAMPLE = 1000
_SPELLED_TIME = re.compile(f"(?! *{TIME} *$)({TIME_LIKE})")
_MARKED_NUMBER = re.compile(f"(?=.*[0-9][^0-9]+[0-9]|.*,){NUMBER_LIKE}")
_MAY_BE_A_VALUE = re.compile(f"{NUMBER_LIKE}|{TIME_LIKE}|(?i: *(true|false) *)")


class InputTable:
    """A table's columns as text. One query reads them all, since row order may vary by query."""

    def __init__(self, table: OpenTable, columns: Collection[str], order: Expr | None = None):
        self._table = table
        self.names = table.names
        self.file = table.file if isinstance(table, OpenFile) else None
        self._relation = relation = table.relation(columns)
        cells = [cell_text(relation, n).label(f"c{at}") for at, n in enumerate(relation.columns)]
        arrays = _fetch(table.session, relation.select(*cells).order_by(order), len(cells))
        self.texts: dict[str, Texts] = dict(zip(relation.columns, arrays, strict=True))
        self.count = len(arrays[0])

    def stored_kind(self, name: str) -> Kind | None:
        """Return a column's declared kind, or None if the format has no types."""
        column = self._relation.column(name)
        return None if column.is_untyped_text else column.stored_kind()

    def written_kind(self, name: str) -> Kind | None:
        """Return a column's kind in a typed output. Delimited text has only declared kinds."""
        column, file = self._relation.column(name), self.file
        if file is None or not column.is_untyped_text:
            return column.stored_kind()
        is_stated = name in (find_column(stated, self.names) for stated in file.options.types)
        is_typed = is_stated or not (file.layouts or column.is_padded())
        return column.inferred_kind() if is_typed else None

    def as_table(self, names: Iterable[str], parsed: Collection[str] = ()) -> TextTable:
        """Encode columns for the search. An ambiguous format raises only in `parsed`."""
        return TextTable(self._column(name, name in parsed) for name in names)

    def fingerprint(self, columns: Iterable[str]) -> str:
        """Hash the input: its files, or else its cells in these columns."""
        digest = sha256()
        for path in self.file.paths if self.file else ():
            digest.update(content_hash(path).encode())
        for name in () if self.file else columns:
            digest.update(repr(self.texts[name].to_pylist()).encode())
        return digest.hexdigest()[:32]

    def _column(self, name: str, is_strict: bool) -> TextColumn:
        """Encode a column. A sample often rules out numbers and dates, which saves full scans."""
        column = TextColumn.from_arrow(name, self.texts[name])
        stated = self.file.options if self.file else FileOptions()
        sample = column.vocabulary.texts[1:_SAMPLE]
        is_stated = stated.types or stated.dates or self.stored_kind(name)
        own = self._relation.column(name)
        may_have_kind = is_stated or all(map(_MAY_BE_A_VALUE.fullmatch, sample))
        kind = self._kind(name) if may_have_kind else Kind.TEXT
        column.format = CellFormat(kind, own.type, own.is_declared())
        if isinstance(self._table, OpenFile) and self.stored_kind(name) in (None, Kind.TEXT):
            try:
                column.format = _format(self._table, column, sample, is_strict)
            except MeasureError:
                if is_strict:
                    raise
                column.format = replace(column.format, kind=Kind.TEXT)
        return column

    def _kind(self, name: str) -> Kind:
        column = self._relation.column(name)
        kind = column.inferred_kind()
        return Kind.TEXT if kind is Kind.OTHER or column.is_padded() else kind


def _format(table: OpenFile, column: TextColumn, sample: list[str], is_strict: bool) -> CellFormat:
    """Add the number and date formats that the file reader finds in a column."""
    file, name, kind = table.file, column.name, column.kind
    is_numeric = is_strict or kind.is_number or file.options.decimal
    has_marks = is_numeric or any(map(_MARKED_NUMBER.fullmatch, sample))
    has_dates = kind.is_time or file.options.dates or any(map(_SPELLED_TIME.fullmatch, sample))
    numbers = table.call(file.number_format, name) if has_marks else PLAIN
    dates = DateFormat(table.call(file.date_formats, name) if has_dates else ())
    return replace(column.format, numbers=numbers, dates=dates)


def check_size(table: OpenTable, columns: Collection[str], max_cells: int) -> None:
    """Raise if these columns would not fit in memory."""
    relation = table.relation(columns)
    ((rows,),) = table.session.fetch(relation.select(sa.func.count()))
    if rows * len(relation.columns) > max_cells:
        raise MeasureError(
            f"Cleaning would hold {rows:,} rows of {len(relation.columns):,} columns in memory, "
            f"where about {max_cells:,} cells fit. Raise --memory, or clean the table in parts."
        )


def cell_text(relation: Relation, name: str) -> Expr:
    return relation.read(relation.field(name, ReadAs.TEXT)).value


def content_hash(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise MeasureError(f"{path} could not be read: {error.strerror}.") from None


def _fetch(session: Session, query: Query, width: int) -> list[Texts]:
    """Fetch a query's text columns. DuckDB gives them as Arrow arrays itself."""
    if session.engine.dialect.name == "duckdb":
        with session.connection() as connection:
            database: Any = connection.connection.driver_connection
            rows = database.sql(sql_text(query, connection.dialect, with_values=True))
            return [column.cast(pa.large_string()) for column in rows.to_arrow_table().columns]
    chunks: list[list[Texts]] = [[] for _ in range(width)]
    for batch in session.stream(query):
        for column, cells in zip(chunks, zip(*batch, strict=True), strict=True):
            column.append(pa.array(cells, pa.large_string()))
    return [pa.chunked_array(column, pa.large_string()) for column in chunks]
