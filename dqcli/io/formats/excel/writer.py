"""Writes a new xlsx file, in which text stays text and no number loses a digit."""

import io
from datetime import date, datetime
from decimal import Decimal
from itertools import chain
from math import isfinite
from typing import Any, BinaryIO

from xlsxwriter import Workbook

from dqcli.io.formats.base import Rows, WriteOptions
from dqcli.model.errors import MeasureError
from dqcli.model.kinds import Kind
from dqcli.model.values import is_number, text_of
from dqcli.parsing.numbers import SPREADSHEET_DIGITS, is_spreadsheet_number

# Spreadsheets disagree on the days before it.
_FIRST_YEAR = 1901


def write_workbook(rows: Rows, draft: BinaryIO, options: WriteOptions) -> None:
    """Write one sheet. Times must have no zone."""
    packed = io.BytesIO()
    book = Workbook(packed, {"in_memory": True})
    page = book.add_worksheet(options.sheet)
    formats = {
        date: book.add_format({"num_format": "yyyy-mm-dd"}),
        datetime: book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"}),
    }

    def write_cell(line: int, at: int, cell: Any) -> Any:
        if isinstance(cell, bool):
            return page.write_boolean(line, at, cell)
        if is_number(cell) and _fits(cell):
            return page.write_number(line, at, float(cell))
        if isinstance(cell, date) and cell.year >= _FIRST_YEAR:
            return page.write_datetime(line, at, cell, formats[type(cell)])
        return page.write_string(line, at, text_of(cell))

    values = (map(_value, row, rows.kinds) for row in rows)
    for line, row in enumerate(chain([rows.names], values)):
        # XlsxWriter returns a code other than 0 for a cell that does not fit.
        if any(write_cell(line, at, cell) for at, cell in enumerate(row) if cell is not None):
            raise MeasureError(
                f"Row {line:,} does not fit in {options.path.name}: a sheet holds 1,048,576 "
                "rows, and a cell 32,767 characters. Write it as CSV or Parquet."
            )
    book.close()
    draft.write(packed.getbuffer())


def _value(cell: Any, kind: Kind) -> Any:
    return Decimal(cell) if kind.is_number and cell and is_spreadsheet_number(cell) else cell


def _fits(number: int | float | Decimal) -> bool:
    if isinstance(number, float):
        return isfinite(number)
    return (
        len("".join(map(str, Decimal(number).as_tuple().digits)).rstrip("0")) <= SPREADSHEET_DIGITS
    )
