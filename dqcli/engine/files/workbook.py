"""A sheet of an xlsx workbook, with each cell written as a person sees it."""

import zlib
from collections.abc import Sequence
from datetime import datetime
from decimal import Decimal
from pathlib import Path
from typing import NoReturn
from zipfile import BadZipFile

import duckdb
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from dqcli.engine.files.delimited import stage
from dqcli.engine.files.header import Row, extent, filled, find_header
from dqcli.engine.files.parsed import Part
from dqcli.engine.files.sheet_xml import check_area, check_unpacked_size, error_cells, sheet_xml
from dqcli.engine.files.workspace import Workspace
from dqcli.model.errors import suggestion
from dqcli.model.tables import column_names, folded

_SAMPLE_ROWS = 100
_SHEET_KEY = "Name the sheet to read with `file: {sheet: ...}`."


class SheetPart(Part):
    def __init__(self, work: Workspace, path: Path) -> None:
        super().__init__(work, path)
        self._fractions: set[int] = set()
        rows = self._load()
        top = self._header_row(rows)
        used = sorted({at for row in rows[top:] for at, cell in enumerate(row) if cell.strip()})
        self.names = column_names([rows[top][at] for at in used])
        self.used = used
        self._first_line = top + 2
        self._rows = [[row[at] for at in used] for row in rows[top + 1 :]]
        while self._rows and not extent(self._rows[-1]):
            self._rows.pop()
        self.sample = self._rows[:_SAMPLE_ROWS]
        self._source: str | None = None

    def _load(self) -> list[list[str]]:
        try:
            check_unpacked_size(self.work, self.path)
            with CalamineWorkbook.from_path(self.path) as book:
                first, *others = self._sheet_names(book)
                self.sheet = first
                rows = self._sheet(book, first)
                if _is_note(rows) and not all(_is_note(self._sheet(book, one)) for one in others):
                    problem = f"its first sheet, '{first}', may be a note. {_SHEET_KEY}"
                    raise self.work.error(self.path, problem)
                return rows
        except (CalamineError, BadZipFile, zlib.error, OSError) as error:
            raise self.work.engine_error(self.path, error) from error

    def _sheet_names(self, book: CalamineWorkbook) -> list[str]:
        sheets = [one for one in book.sheets_metadata if one.typ == SheetTypeEnum.WorkSheet]
        wanted = self.work.options.sheet or ""
        if wanted:
            found = [one.name for one in sheets if folded(one.name) == folded(wanted)]
        else:
            found = [one.name for one in sheets if one.visible == SheetVisibleEnum.Visible]
        if not found:
            problem = f"there is no sheet '{wanted}'.{suggestion(wanted, book.sheet_names)}"
            raise self.work.error(self.path, problem)
        return found

    def _sheet(self, book: CalamineWorkbook, name: str) -> list[list[str]]:
        xml = sheet_xml(self.path, name)
        check_area(self.work, self.path, xml)
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        values = sheet.to_python(skip_empty_area=False)
        rows = [[_as_seen(value) for value in row] for row in values]
        for (row, at), error in error_cells(xml).items():
            rows[row][at] = error
        self._fractions.update(
            at
            for row in values
            for at, value in enumerate(row)
            if isinstance(value, float) and not value.is_integer()
        )
        return rows

    def _header_row(self, rows: Sequence[Row]) -> int:
        skip = self.work.options.skip
        top = next((at for at in range(skip or 0, len(rows)) if extent(rows[at])), None)
        if top is None:
            problem = f"the sheet is empty. {_SHEET_KEY}"
            raise self.work.error(self.path, problem)
        return top if skip is not None else top + (find_header(rows[top:][:_SAMPLE_ROWS]) or 0)

    def rows_by_line(self) -> dict[int, Row]:
        """The table's rows, by their numbers in the sheet."""
        rows = enumerate(self._rows, self._first_line)
        return {line: row for line, row in rows if len(row) == 1 or extent(row)}

    def has_rows(self) -> bool:
        return bool(self._rows)

    def declares_fraction(self, position: int) -> bool:
        return self.used[position] in self._fractions

    def select(self, positions: Sequence[int]) -> tuple[list[str], str]:
        if not self._source:
            rows = self.rows_by_line().values()
            self._source = stage(self.work, self.path, rows, len(self.names))
        return [f"c{at}" for at in positions], self._source

    def recover(self, error: duckdb.Error) -> NoReturn:
        raise self.work.engine_error(self.path, error) from error

    def line_of(self, position: int, value: str) -> int | None:
        rows = enumerate(self._rows, self._first_line)
        return next((line for line, row in rows if row[position] == value), None)


def _is_note(rows: Sequence[Row]) -> bool:
    return all(filled(row) < 2 for row in rows)


def _as_seen(value: object) -> str:
    match value:
        case bool():
            return str(value).lower()
        case float():
            # A spreadsheet shows 15 digits; those past them are the noise of binary arithmetic.
            whole = value.is_integer() and abs(value) < 2**53
            return str(int(value)) if whole else format(Decimal(f"{value:.15g}"), "f")
        case datetime():
            return value.isoformat(" ")
    return str(value)
