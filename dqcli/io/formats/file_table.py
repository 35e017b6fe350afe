"""A file or a glob as a table, whatever its format."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection
from functools import cache, cached_property, partial
from pathlib import Path
from typing import TypeVar

import duckdb

from dqcli.io.formats.context import ReadContext, full_match
from dqcli.io.formats.delimited.layout import Layout
from dqcli.io.formats.inference.column_cells import AmbiguousValue, ColumnCells
from dqcli.io.formats.inference.date_formats import TIME_LIKE, check_format, infer_date_formats
from dqcli.io.formats.inference.date_values import Formats, TimeProfile, profile_times, strptime_sql
from dqcli.io.formats.inference.numbers import (
    DecimalMarkHints,
    NumberProfile,
    declared_number_format,
    infer_number_format,
    profile_numbers,
)
from dqcli.model.kinds import Kind
from dqcli.model.notation import TIME
from dqcli.model.tables import find_column
from dqcli.parsing.numbers import NUMBER_LIKE, PLAIN, NumberFormat

T = TypeVar("T")

_MOST_DIGITS = 38


class FileTable(ABC):
    """Columns to query in DuckDB, and what the text in them means.

    A column's notation and kind are decided from all of its cells, once.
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
        self.number_notation = cache(partial(self._decide, self._find_numbers))
        self.date_formats = cache(partial(self._decide, self._find_times))
        self.figures = cache(partial(self._decide, self._survey_figures))
        self.moments = cache(partial(self._decide, self._survey_moments))
        self.kind = cache(partial(self._decide, self._find_kind))
        self.padded = cache(partial(self._decide, self._is_padded))

    def identifier(self, name: str) -> str:
        """Return a column's unquoted name in what `read` returns."""
        return self._identifiers[name]

    @abstractmethod
    def _read(self, columns: Collection[str]) -> str: ...

    def read(self, columns: Collection[str]) -> str:
        """SQL for a FROM clause that has at least these columns, in the file's order."""
        for name in columns:
            if name in self.unreadable:
                raise self._context.error(*self.unreadable[name])
        return self._read(columns)

    def declared_kind(self, name: str) -> Kind | None:
        """What `types` says that the column holds."""
        for column, declared in self.options.types.items():
            if find_column(column, self.names) == name:
                return Kind.DECIMAL if declared == "number" else Kind(declared)
        return None

    def time_like(self, cell: str) -> str:
        """SQL for whether a cell looks like a date or time, whichever way it is then read."""
        spelled = strptime_sql(self.options.dates, cell)
        return f"{full_match(cell, f'{TIME}|{TIME_LIKE}')} OR {spelled} IS NOT NULL"

    @staticmethod
    def number_like(cell: str) -> str:
        """SQL for whether a cell looks like a number in some notation."""
        return f"{full_match(cell, NUMBER_LIKE)} AND regexp_matches({cell}, '[0-9]')"

    def check_unchanged(self) -> None:  # noqa: B027
        """Raise if `read` may no longer give the rows that it first gave."""

    def _note_lacking(self, name: str, path: Path) -> None:
        problem = f"there is no column '{name}', which other files of the glob have."
        self.unreadable.setdefault(name, (path, problem))

    def explain_absence(self, wanted: str) -> str:
        """What to set, if a column is not found because the header was not."""
        return ""

    @cached_property
    def _habits(self) -> DecimalMarkHints:
        return DecimalMarkHints()

    def _declares_text(self, name: str) -> bool:
        return False

    def _declares_fraction(self, name: str) -> bool:
        return False

    def _locate(self, name: str, value: str) -> tuple[Path, int | None]:
        return self.paths[0], None

    def _decide(self, question: Callable[[str, ColumnCells], T], name: str) -> T:
        try:
            return question(name, self._cells(name))
        except AmbiguousValue as ambiguity:
            path, line = self._locate(name, ambiguity.value)
            problem = f"a value in column '{name}' {ambiguity}"
            raise self._context.error(path, problem, line=line, quoting=ambiguity.value) from None
        except duckdb.Error as error:
            raise self._context.engine_error(self.paths[0], error) from error

    def _find_numbers(self, name: str, cells: ColumnCells) -> NumberFormat:
        options = self._context.options
        notation = declared_number_format(options)
        # Text in a typed format means what it would in a database.
        if self.native and not notation and not options.decimal:
            return PLAIN
        has_points = self._declares_fraction(name)
        decimal = options.decimal or ("." if has_points else None)
        notation = notation or infer_number_format(cells, decimal, self._habits)
        # A workbook's or JSON's own 1.234 is never a thousand, whatever the options say.
        return PLAIN if has_points and notation.decimal == "," else notation

    def _find_times(self, name: str, cells: ColumnCells) -> Formats:
        declared = self._context.options.dates
        for form in declared:
            check_format(self._context, form)
        return declared if declared or self.native else infer_date_formats(_as_times(cells))

    def _survey_figures(self, name: str, cells: ColumnCells) -> NumberProfile:
        return profile_numbers(cells, self.number_notation(name))

    def _survey_moments(self, name: str, cells: ColumnCells) -> TimeProfile:
        return profile_times(_as_times(cells), self.date_formats(name))

    def _find_kind(self, name: str, cells: ColumnCells) -> Kind:
        options = self._context.options
        if declared := self.declared_kind(name):
            return declared
        if cells.first() is None:
            return Kind.OTHER
        may_be_stated = options.dates and self._time_kind(name, cells.leading())
        if may_be_stated and (kind := self._time_kind(name, cells)):
            return kind
        if cells.start_like(NUMBER_LIKE) and self._figures_anyhow(name, cells).are_all:
            return Kind.TEXT if self._declares_text(name) else Kind.DECIMAL
        if cells.all("lower(trim(cell)) IN ('true', 'false')"):
            return Kind.TEXT if self._declares_text(name) else Kind.BOOLEAN
        return (cells.start_like(TIME_LIKE) and self._time_kind(name, cells)) or Kind.TEXT

    def _figures_anyhow(self, name: str, cells: ColumnCells) -> NumberProfile:
        """A column holds numbers even where their values are in doubt."""
        try:
            return profile_numbers(cells, self._find_numbers(name, cells))
        except AmbiguousValue:
            return profile_numbers(cells, NumberFormat(".", ","))

    def _time_kind(self, name: str, cells: ColumnCells) -> Kind | None:
        try:
            formats = self._find_times(name, cells)
        except AmbiguousValue as ambiguity:
            formats = ambiguity.formats
        moments = profile_times(_as_times(cells), formats)
        return moments.kind if moments.are_all else None

    def _is_padded(self, name: str, cells: ColumnCells) -> bool:
        """Whether its numbers may be meant as codes, as those too long for any engine are."""
        if self.kind(name) is not Kind.DECIMAL:
            return False
        figures = self._figures_anyhow(name, cells)
        return figures.is_padded or (figures.whole > _MOST_DIGITS and not figures.scale)


def _as_times(cells: ColumnCells) -> ColumnCells:
    """However many the rows, their days are few. Their times are not."""
    return cells if cells.start_like(".*:.*") else cells.folded
