"""Writes rows as delimited text."""

import csv
import re
from collections.abc import Iterable, Sequence
from types import SimpleNamespace
from typing import Any, TextIO

from dqcli.model.notation import NUMBER

_NUMBER = re.compile(NUMBER)


def write_delimited(
    out: TextIO,
    rows: Iterable[Sequence[str | None]],
    delimiter: str = ",",
    line_end: str = "\r\n",
    *,
    escape_formulas: bool = False,
) -> None:
    if escape_formulas:
        rows = ([*map(_escape_formula, row)] for row in rows)
    # csv quotes only the breaks in its own line end, so keep CRLF there and swap it after.
    swapping: Any = SimpleNamespace(write=lambda line: out.write(line[:-2] + line_end))
    csv.writer(out if line_end == "\r\n" else swapping, delimiter=delimiter).writerows(rows)


def _escape_formula(cell: str | None) -> str | None:
    """Put an apostrophe before a cell that a spreadsheet would run as a formula."""
    is_formula = cell and cell.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{cell}" if cell and is_formula and not _NUMBER.fullmatch(cell) else cell
