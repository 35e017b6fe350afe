"""Rows as a new xlsx file, in which text stays text and no number loses a digit."""

import io
from collections.abc import Iterable, Sequence
from datetime import date, datetime
from decimal import Decimal
from math import isfinite
from typing import Any, BinaryIO

from xlsxwriter import Workbook

from dqcli.io.publish.errors import PublishError
from dqcli.model.values import is_number, text_of

_DIGITS = 15
# Spreadsheets disagree on the days before it.
_FIRST_YEAR = 1901


def write_workbook(
    rows: Iterable[Sequence[Any]], draft: BinaryIO, name: str, sheet: str | None = None
) -> None:
    """The first row is the header. Times have no zone. `name` is the file's, for errors."""
    packed = io.BytesIO()
    book = Workbook(packed, {"in_memory": True})
    page = book.add_worksheet(sheet)
    formats = {
        date: book.add_format({"num_format": "yyyy-mm-dd"}),
        datetime: book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"}),
    }

    def is_refused(line: int, at: int, cell: Any) -> Any:
        if isinstance(cell, bool):
            return page.write_boolean(line, at, cell)
        if is_number(cell) and _fits(cell):
            return page.write_number(line, at, float(cell))
        if isinstance(cell, date) and cell.year >= _FIRST_YEAR:
            return page.write_datetime(line, at, cell, formats[type(cell)])
        return page.write_string(line, at, text_of(cell))

    for line, row in enumerate(rows):
        if any(is_refused(line, at, cell) for at, cell in enumerate(row) if cell is not None):
            raise PublishError(
                f"Row {line:,} does not fit in {name}: a sheet holds 1,048,576 rows, "
                "and a cell 32,767 characters. Write it as CSV or Parquet."
            )
    book.close()
    draft.write(packed.getbuffer())


def _fits(number: int | float | Decimal) -> bool:
    if isinstance(number, float):
        return isfinite(number)
    return len("".join(map(str, Decimal(number).as_tuple().digits)).rstrip("0")) <= _DIGITS
