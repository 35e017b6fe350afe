"""The base of the tables that file formats read."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection
from functools import cache, cached_property, partial
from pathlib import Path
from typing import TypeVar

import duckdb

from dqcli.io.formats.context import ReadContext
from dqcli.io.formats.delimited.layout import Layout
from dqcli.io.formats.duckdb_sql import full_match
from dqcli.io.formats.inference.column_queries import AmbiguousValue, ColumnCells
from dqcli.io.formats.inference.dates import (
    Formats,
    TimeProfile,
    check_format,
    infer_date_formats,
    profile_times,
    strptime_sql,
)
from dqcli.io.formats.inference.numbers import (
    DecimalMarkHints,
    NumberProfile,
    declared_number_format,
    infer_number_format,
    profile_numbers,
)
from dqcli.model.kinds import Kind
from dqcli.model.tables import find_column
from dqcli.parsing.date_patterns import ANY_TIME, TIME_LIKE
from dqcli.parsing.numbers import NUMBER_LIKE, PLAIN, NumberFormat
from dqcli.sql.dialects.duckdb import DuckDB

T = TypeVar("T")


class FileTable(ABC):
    """A file or glob as columns to query in DuckDB.

    A text column's kind, number format and date formats are inferred once, from all its cells.
    """

    def __init__(self, context: ReadContext, paths: list[Path], names: list[str]) -> None:
        self.paths = paths
        self.names = names
        self.options = context.options
        self.native: dict[str, str] = {}
        """DuckDB's type for each column, in formats that have types. Others are all VARCHAR."""
        self.layouts: dict[Path, Layout] = {}
        """How each file is laid out, for delimited text."""
        self.unreadable: dict[str, tuple[Path, str]] = {}
        """For each column that cannot be read whole, a file and what is wrong with it."""
        self._context = context
        self._identifiers = {name: f"c{at}" for at, name in enumerate(names)}
        self._cells = cache(
            lambda name: ColumnCells.of(context, self.read([name]), self.identifier(name))
        )
        # Each of these takes a column's name, and remembers its answer.
        self.number_format = cache(partial(self._on_column, self._infer_number_format))
        self.date_formats = cache(partial(self._on_column, self._infer_date_formats))
        self.number_profile = cache(partial(self._on_column, self._profile_numbers))
        self.time_profile = cache(partial(self._on_column, self._profile_times))
        self.kind = cache(partial(self._on_column, self._infer_kind))
        self.is_padded = cache(partial(self._on_column, self._is_padded))

    def identifier(self, name: str) -> str:
        """Return a column's unquoted name in what `read` returns."""
        return self._identifiers[name]

    @abstractmethod
    def _read(self, columns: Collection[str]) -> str: ...

    def read(self, columns: Collection[str]) -> str:
        """Return SQL for a FROM clause that has at least these columns, in the file's order."""
        self.check_readable(columns)
        return self._read(columns)

    def check_readable(self, columns: Collection[str]) -> None:
        for name in columns:
            if name in self.unreadable:
                raise self._context.error(*self.unreadable[name])

    def declared_kind(self, name: str) -> Kind | None:
        """Return the kind that the option `types` gives a column."""
        for column, declared in self.options.types.items():
            if find_column(column, self.names) == name:
                return Kind.DECIMAL if declared == "number" else Kind(declared)
        return None

    def time_like(self, cell: str) -> str:
        """Return SQL for whether a cell looks like a date or time in some format."""
        spelled = strptime_sql(self.options.dates, cell)
        return f"{full_match(cell, ANY_TIME)} OR {spelled} IS NOT NULL"

    @staticmethod
    def number_like(cell: str) -> str:
        """Return SQL for whether a cell looks like a number in some format."""
        return f"{full_match(cell, NUMBER_LIKE)} AND regexp_matches({cell}, '[0-9]')"

    def check_unchanged(self) -> None:  # noqa: B027
        """Raise if `read` may no longer give the rows that it first gave."""

    def _note_missing(self, name: str, path: Path) -> None:
        problem = f"there is no column '{name}', which other files of the glob have."
        self.unreadable.setdefault(name, (path, problem))

    def explain_absence(self, wanted: str) -> str:
        """Return a hint for a missing column, in case the header was not found."""
        return ""

    @cached_property
    def _decimal_hints(self) -> DecimalMarkHints:
        return DecimalMarkHints()

    def _declares_text(self, name: str) -> bool:
        return False

    def _declares_fraction(self, name: str) -> bool:
        return False

    def _locate(self, name: str, value: str) -> tuple[Path, int | None]:
        """Return the file that has this value in this column, and its line if that is known."""
        return self.paths[0], None

    def _on_column(self, infer: Callable[[str, ColumnCells], T], name: str) -> T:
        """Call an inference on a column's cells, and name the file and line in its errors."""
        try:
            return infer(name, self._cells(name))
        except AmbiguousValue as error:
            path, line = self._locate(name, error.value)
            problem = f"a value in column '{name}' {error}"
            raise self._context.error(path, problem, line=line, quoting=error.value) from None
        except duckdb.Error as error:
            raise self._context.engine_error(self.paths[0], error) from error

    def _infer_number_format(self, name: str, cells: ColumnCells) -> NumberFormat:
        options = self.options
        format = declared_number_format(options)
        # Text in a typed format means what it would in a database.
        if self.native and not format and not options.decimal:
            return PLAIN
        has_points = self._declares_fraction(name)
        decimal = options.decimal or ("." if has_points else None)
        format = format or infer_number_format(cells, decimal, self._decimal_hints)
        # A workbook's or JSON's own 1.234 is never a thousand, whatever the options say.
        return PLAIN if has_points and format.decimal == "," else format

    def _infer_date_formats(self, name: str, cells: ColumnCells) -> Formats:
        declared = self.options.dates
        for form in declared:
            check_format(self._context, form)
        return declared if declared or self.native else infer_date_formats(_for_dates(cells))

    def _profile_numbers(self, name: str, cells: ColumnCells) -> NumberProfile:
        return profile_numbers(cells, self.number_format(name))

    def _profile_times(self, name: str, cells: ColumnCells) -> TimeProfile:
        return profile_times(_for_dates(cells), self.date_formats(name))

    def _infer_kind(self, name: str, cells: ColumnCells) -> Kind:
        if declared := self.declared_kind(name):
            return declared
        if cells.first() is None:
            return Kind.OTHER
        # A declared date format may look like a number, as 20260131 does, so it goes first.
        starts_with_date = self.options.dates and self._time_kind(name, cells.only_first())
        if starts_with_date and (kind := self._time_kind(name, cells)):
            return kind
        if cells.first_matches(NUMBER_LIKE) and self._lenient_number_profile(name, cells).all_parse:
            return Kind.TEXT if self._declares_text(name) else Kind.DECIMAL
        if cells.all("lower(trim(cell)) IN ('true', 'false')"):
            return Kind.TEXT if self._declares_text(name) else Kind.BOOLEAN
        return (cells.first_matches(TIME_LIKE) and self._time_kind(name, cells)) or Kind.TEXT

    def _lenient_number_profile(self, name: str, cells: ColumnCells) -> NumberProfile:
        """Profile the numbers even if their decimal mark is ambiguous."""
        try:
            return profile_numbers(cells, self._infer_number_format(name, cells))
        except AmbiguousValue:
            return profile_numbers(cells, NumberFormat(".", ","))

    def _time_kind(self, name: str, cells: ColumnCells) -> Kind | None:
        """Return DATE or TIMESTAMP if every cell is one, even where its format is ambiguous."""
        try:
            formats = self._infer_date_formats(name, cells)
        except AmbiguousValue as error:
            formats = error.formats
        profile = profile_times(_for_dates(cells), formats)
        return profile.kind if profile.all_parse else None

    def _is_padded(self, name: str, cells: ColumnCells) -> bool:
        """Tell whether a column's numbers may be codes: zero-padded, or too long for any engine."""
        if self.kind(name) is not Kind.DECIMAL:
            return False
        profile = self._lenient_number_profile(name, cells)
        return profile.is_padded or (profile.whole > DuckDB.max_digits and not profile.scale)


def _for_dates(cells: ColumnCells) -> ColumnCells:
    """Reduce a column of dates to its distinct values, which are few. Times are many."""
    return cells if cells.first_matches(".*:.*") else cells.distinct
