"""A sheet of an xlsx workbook, with each cell written as a person sees it."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import duckdb

from dqcli.engine.files.delimited import stage
from dqcli.engine.files.header import Row, column_names, extent, find_header
from dqcli.engine.files.parsed import Part
from dqcli.engine.files.workspace import Workspace
from dqcli.model.errors import suggestion
from dqcli.model.tables import folded

if TYPE_CHECKING:
    from python_calamine import CalamineWorkbook

_SAMPLE_ROWS = 100


class SheetPart(Part):
    def __init__(self, work: Workspace, path: Path) -> None:
        self.work, self.path = work, path
        rows = self._load()
        top = self._header_row(rows)
        used = sorted({at for row in rows[top:] for at, cell in enumerate(row) if cell.strip()})
        self.names = column_names([rows[top][at] for at in used])
        self._first_line = top + 2
        self._rows = [[row[at] for at in used] for row in rows[top + 1 :]]
        while self._rows and not extent(self._rows[-1]):
            self._rows.pop()
        self.sample = self._rows[:_SAMPLE_ROWS]
        self._source: str | None = None

    def _load(self) -> list[list[str]]:
        from python_calamine import CalamineError, CalamineWorkbook

        try:
            with CalamineWorkbook.from_path(self.path) as book:
                sheet = book.get_sheet_by_name(self._sheet_name(book))
                values = sheet.to_python(skip_empty_area=False)
        except (CalamineError, OSError) as error:
            raise self.work.engine_error(self.path, error) from error
        return [[_as_seen(value) for value in row] for row in values]

    def _sheet_name(self, book: "CalamineWorkbook") -> str:
        from python_calamine import SheetVisibleEnum

        names, wanted = book.sheet_names, self.work.options.sheet
        if wanted is None:
            visible = SheetVisibleEnum.Visible
            found = [sheet.name for sheet in book.sheets_metadata if sheet.visible == visible]
        else:
            found = [name for name in names if folded(name) == folded(wanted)]
        if not found:
            problem = f"there is no sheet '{wanted or ''}'.{suggestion(wanted or '', names)}"
            raise self.work.error(self.path, problem)
        return found[0]

    def _header_row(self, rows: Sequence[Row]) -> int:
        skip = self.work.options.skip
        top = next((at for at in range(skip or 0, len(rows)) if extent(rows[at])), None)
        if top is None:
            problem = "the sheet is empty. Name another with `file: {sheet: ...}`."
            raise self.work.error(self.path, problem)
        return top if skip is not None else top + (find_header(rows[top:][:_SAMPLE_ROWS]) or 0)

    def _filled_rows(self) -> Iterator[Row]:
        return (row for row in self._rows if len(row) == 1 or extent(row))

    def has_rows(self) -> bool:
        return bool(self._rows)

    def select(self, positions: Sequence[int]) -> tuple[list[str], str]:
        if not self._source:
            self._source = stage(self.work, self.path, self._filled_rows(), len(self.names))
        return [f"c{at}" for at in positions], self._source

    def recover(self, error: duckdb.Error) -> NoReturn:
        raise self.work.engine_error(self.path, error) from error

    def line_of(self, position: int, value: str) -> int | None:
        rows = enumerate(self._rows, self._first_line)
        return next((line for line, row in rows if row[position] == value), None)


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
