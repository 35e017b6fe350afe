"""Reads a sheet of an xlsx workbook, with each cell as the text that a spreadsheet shows."""

import zlib
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from itertools import islice
from operator import itemgetter
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from dqcli.io.formats.context import ReadContext
from dqcli.io.formats.delimited.reader import select_columns, temp_csv
from dqcli.io.formats.excel.sheet_xml import check_unpacked_size, error_cells, sheet_xml
from dqcli.io.formats.header import Row, count_filled, find_header
from dqcli.io.formats.untyped_reader import FileReader, ReadSource
from dqcli.model.errors import suggestion
from dqcli.model.tables import column_names, fold_name

Values = list[Any]

_SAMPLE_ROWS = 100
_SHEET_KEY = "Name the sheet to read with `file: {sheet: ...}`."


class SheetReader(FileReader):
    def __init__(self, context: ReadContext, path: Path) -> None:
        super().__init__(context, path)
        rows = self._load()
        top = self._header_row(rows)
        table = rows[top:]
        self.used = [at for at in range(len(rows[top])) if _has_content(row[at] for row in table)]
        """The sheet's columns that have any content, counted from 0."""
        self.names = column_names([_displayed(rows[top][at]) for at in self.used])
        while len(rows) > top + 1 and not _has_content(rows[-1]):
            rows.pop()
        body = enumerate(rows[top + 1 :], top + 2)
        self._rows = {line: row for line, row in body if len(self.used) == 1 or _has_content(row)}
        self.sample = list(islice(self._texts(range(len(self.used))), _SAMPLE_ROWS))

    def _load(self) -> list[Values]:
        try:
            check_unpacked_size(self.context, self.path)
            with CalamineWorkbook.from_path(self.path) as book:
                self.sheet, *others = self._sheet_names(book)
                rows = self._sheet(book, self.sheet)
                if _is_note(rows) and not all(_is_note(self._sheet(book, one)) for one in others):
                    problem = f"its first sheet, '{self.sheet}', may be a note. {_SHEET_KEY}"
                    raise self.context.error(self.path, problem)
                return rows
        except (CalamineError, BadZipFile, zlib.error, OSError) as error:
            raise self.context.engine_error(self.path, error) from error

    def _sheet_names(self, book: CalamineWorkbook) -> list[str]:
        sheets = [one for one in book.sheets_metadata if one.typ == SheetTypeEnum.WorkSheet]
        wanted = self.context.options.sheet or ""
        if wanted:
            found = [one.name for one in sheets if fold_name(one.name) == fold_name(wanted)]
        else:
            found = [one.name for one in sheets if one.visible == SheetVisibleEnum.Visible]
        if not found:
            problem = f"there is no sheet '{wanted}'.{suggestion(wanted, book.sheet_names)}"
            raise self.context.error(self.path, problem)
        return found

    def _sheet(self, book: CalamineWorkbook, name: str) -> list[Values]:
        errors = error_cells(sheet_xml(self.context, self.path, name))
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        rows: list[Values] = sheet.to_python(skip_empty_area=False)
        for (row, at), error in errors.items():
            rows[row][at] = error
        return rows

    def _header_row(self, rows: Sequence[Values]) -> int:
        skip = self.context.options.skip
        top = next((at for at in range(skip or 0, len(rows)) if _has_content(rows[at])), None)
        if top is None:
            raise self.context.error(self.path, f"the sheet is empty. {_SHEET_KEY}")
        first = [list(map(_displayed, row)) for row in rows[top : top + _SAMPLE_ROWS]]
        return top if skip is not None else top + (find_header(first) or 0)

    def _texts(self, positions: Iterable[int]) -> Iterator[Row]:
        """Yield the rows as text. Converting is most of the work, so only these columns are."""
        columns = [self.used[position] for position in positions]
        return ([_displayed(row[at]) for at in columns] for row in self._rows.values())

    def rows_by_line(self) -> dict[int, Row]:
        """Return the table's rows by their numbers in the sheet."""
        return dict(zip(self._rows, self._texts(range(len(self.used))), strict=True))

    def has_rows(self) -> bool:
        return bool(self._rows)

    def declares_fraction(self, position: int) -> bool:
        values = map(itemgetter(self.used[position]), self._rows.values())
        return any(type(value) is float and not value.is_integer() for value in values)

    def select(self, positions: Sequence[int]) -> tuple[ReadSource, str]:
        copied = positions or [0]  # A CSV file needs a column, even to count its rows.
        source = temp_csv(self.context, self.path, self._texts(copied), len(copied))
        return source, select_columns(range(len(positions)))

    def line_of(self, position: int, value: str) -> int | None:
        rows = zip(self._rows, self._texts([position]), strict=True)
        return next((line for line, row in rows if row == [value]), None)


def _has_content(values: Iterable[Any]) -> bool:
    return any(type(value) is not str or value.strip() for value in values)


def _is_note(rows: Sequence[Values]) -> bool:
    """Tell whether a sheet has no row of two cells, as a cover page may."""
    return all(count_filled(list(map(_displayed, row))) < 2 for row in rows)


def _displayed(value: object) -> str:
    if type(value) is not float:
        return str(value).lower() if type(value) is bool else str(value)
    if value.is_integer() and abs(value) < 2**53:
        return str(int(value))
    # A spreadsheet shows 15 digits; those past them are the noise of binary arithmetic.
    digits = f"{value:.15g}"
    return format(Decimal(digits), "f") if "e" in digits else digits
