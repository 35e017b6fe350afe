"""Copies a workbook, changing only the XML of repaired cells and dropped rows.

Loading and saving it with a library would lose its charts and its formulas' values.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import cache
from itertools import islice
from pathlib import Path
from shutil import copyfileobj
from typing import BinaryIO, NamedTuple
from xml.sax.saxutils import escape
from zipfile import ZipFile

from dqcli.commands.clean.data.table_changes import Revision, RowChanges, row_mismatch
from dqcli.commands.clean.table import Cell
from dqcli.io.formats.excel.reader import SheetReader
from dqcli.io.formats.excel.sheet_xml import column_number, sheet_member
from dqcli.parsing.numbers import is_spreadsheet_number

_ROW = re.compile(r"(<(\w+:|)row\b[^>]*?)(?:/>|>(.*?)</\2row>)", re.DOTALL)
_CELL = re.compile(r"<(\w+:|)c\b([^>]*?)(?:/>|>(.*?)</\1c>)", re.DOTALL)
_ADDRESS = re.compile(r' r="([A-Z]*)(\d+)"')
_ROW_NUMBER = re.compile(r'(<(?:\w+:)?(?:row|c)\b[^>]* r="[A-Z]*)\d+')
_STYLE = re.compile(r' s="\d+"')
_FORMULA = re.compile(r"<(?:\w+:)?f\b[^>]*>")
_REMEDY = "Write the output as CSV or Parquet."
_UNNUMBERED = f"its rows are not numbered, so it cannot be written back. {_REMEDY}"


class _ExampleCell(NamedTuple):
    """An existing cell that shows how its column stores numbers or times."""

    style: str
    number: float
    time: datetime | None


def rewrite(reader: SheetReader, revision: Revision, draft: BinaryIO, path: Path) -> None:
    with ZipFile(reader.path) as book, ZipFile(draft, "w") as out:
        name = sheet_member(book, reader.sheet)
        sheets = (n for n in book.namelist() if n.startswith("xl/worksheets/") and n != name)
        is_read = any(_FORMULA.search(book.read(n).decode(errors="replace")) for n in sheets)
        sheet = _Sheet(reader, book.read(name).decode(), revision, is_read_elsewhere=is_read)
        for member in book.infolist():
            if member.filename == name:
                out.writestr(member, sheet.revised())
            elif member.filename.endswith(("workbook.xml", "workbook.xml.rels", "Types].xml")):
                out.writestr(member, _recalculating(book.read(member)))
            elif not member.filename.endswith("calcChain.xml"):
                with book.open(member) as source, out.open(member, "w") as target:
                    copyfileobj(source, target)


def _recalculating(xml: bytes) -> bytes:
    """Make the spreadsheet rebuild its calculation chain and recalculate when opened."""
    xml = re.sub(rb"<[^<>]*calcChain\.xml[^<>]*/>", b"", xml)
    return re.sub(rb"<(\w+:)?calcPr(?![^>]*fullCalcOnLoad)", rb'\g<0> fullCalcOnLoad="1"', xml)


class _Sheet:
    """Applies a revision to one worksheet's XML."""

    def __init__(
        self, reader: SheetReader, xml: str, revision: Revision, *, is_read_elsewhere: bool
    ) -> None:
        self._reader, self._xml = reader, xml
        self._rows_by_line = reader.rows_by_line()
        lines = list(self._rows_by_line)
        if len(lines) != revision.input.count:
            raise row_mismatch(reader.path, len(lines))
        self._edits = {lines[row]: edits for row, edits in revision.edits().items()}
        self._dropped = [n for n, kept in zip(lines, revision.is_kept(), strict=True) if not kept]
        self._may_move = not is_read_elsewhere and not _refers_to_rows(xml, lines[0])
        self._example = cache(self._find_example)

    def revised(self) -> str:
        xml = _ROW.sub(self._row, self._xml)
        if self._edits:
            raise self._reader.context.error(self._reader.path, _UNNUMBERED)
        return xml

    def _row(self, row: re.Match[str]) -> str:
        line = self._line(row)
        dropped_above = bisect_left(self._dropped, line)
        if self._dropped[dropped_above : dropped_above + 1] == [line]:
            self._edits.pop(line, None)
            self._check_formulas(row[0], line)
            return ""
        xml = self._edited(row, line, edits) if (edits := self._edits.pop(line, None)) else row[0]
        if dropped_above and self._may_move:
            xml = _ROW_NUMBER.sub(rf"\g<1>{line - dropped_above}", xml)
        return xml

    def _line(self, row: re.Match[str]) -> int:
        if not (address := _ADDRESS.search(row[1])):
            raise self._reader.context.error(self._reader.path, _UNNUMBERED)
        return int(address[2])

    def _cells(self, row: re.Match[str]) -> Iterator[tuple[int, re.Match[str]]]:
        at = -1
        for cell in _CELL.finditer(row[3] or ""):
            address = _ADDRESS.search(cell[2])
            at = column_number(address[1].encode()) - 1 if address else at + 1
            yield at, cell

    def _edited(self, row: re.Match[str], line: int, edits: RowChanges) -> str:
        prefix = row[2]
        cells = {at: cell[0] for at, cell in self._cells(row)}
        for position, change in edits.items():
            at = self._reader.used[position]
            self._check_formulas(old := cells.get(at, ""), line)
            style = _STYLE.search(old.partition(">")[0])
            keys, content = _content(change.new, style[0] if style else "", self._example(position))
            cell = f'<c r="{_letters(at)}{line}"{keys}>{content}</c>'
            cells[at] = re.sub(r"</?", rf"\g<0>{prefix}", cell)
        opening = re.sub(r' spans="[^"]*"', "", row[1])
        return f"{opening}>{''.join(cells[at] for at in sorted(cells))}</{prefix}row>"

    def _find_example(self, position: int) -> _ExampleCell | None:
        """Find the column's first numeric cell, within the first 1,000 rows."""
        seen = self._rows_by_line
        for row in islice(_ROW.finditer(self._xml), 1000):
            cell = dict(self._cells(row)).get(self._reader.used[position])
            number = cell and re.search(r"v>([^<]+)<", cell[3] or "")
            if cell and number and self._line(row) in seen and not re.search(' t="[^n]', cell[2]):
                style = _STYLE.search(cell[2])
                time = _time(seen[self._line(row)][position])
                return _ExampleCell(style[0] if style else "", float(number[1]), time)
        return None

    def _check_formulas(self, xml: str, line: int) -> None:
        if any(" ref=" in formula for formula in _FORMULA.findall(xml)):
            problem = f"other cells share a formula that would be lost here. {_REMEDY}"
            raise self._reader.context.error(self._reader.path, problem, line=line)


def _refers_to_rows(xml: str, first_line: int) -> bool:
    """Tell whether formulas, links or merges refer to rows. If so, dropped rows stay empty."""
    merged = re.findall(r'mergeCell ref="\w+:[A-Z]+(\d+)"', xml)
    is_linked = re.search(r"<(?:\w+:)?(?:f|hyperlink|legacyDrawing)\b", xml)
    return bool(is_linked) or any(int(line) >= first_line for line in merged)


def _content(new: Cell, style: str, example: _ExampleCell | None) -> tuple[str, str]:
    """Return a cell's attributes and children: a number or time in such a column, else text."""
    if new is None:
        return style, ""
    if example and example.time and (time := _time(new)):
        days = (time - example.time) / timedelta(days=1)
        return example.style, f"<v>{example.number + days!r}</v>"
    if example and not example.time and is_spreadsheet_number(new):
        return style or example.style, f"<v>{new}</v>"
    text = re.sub(r"[\0-\x08\x0b-\x1f]|_(?=x\w{4}_)", lambda m: f"_x{ord(m[0]):04X}_", escape(new))
    return f'{style} t="inlineStr"', f'<is><t xml:space="preserve">{text}</t></is>'


def _time(text: str) -> datetime | None:
    try:
        time = datetime.fromisoformat(text)
    except ValueError:
        return None
    return time if text[4:5] == "-" and time.tzinfo is None else None


def _letters(at: int) -> str:
    return (_letters(at // 26 - 1) if at >= 26 else "") + chr(ord("A") + at % 26)
