"""Copies a delimited file line by line, changing only the characters of repaired cells."""

import csv
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import BinaryIO

from dqcli.commands.clean.data.table_changes import Revision, RowChanges, row_mismatch
from dqcli.commands.clean.table import Cell
from dqcli.io.formats.delimited.layout import NO_DELIMITER, Layout
from dqcli.io.formats.delimited.reader import DelimitedReader
from dqcli.io.formats.text_file import text_output

_QUOTED = re.compile(r'( *)"(.*)"( *)', re.DOTALL)


def rewrite(reader: DelimitedReader, revision: Revision, draft: BinaryIO, path: Path) -> None:
    with text_output(draft, path, reader.layout.encoding) as out:
        out.writelines(_copied(reader, revision))


def _copied(reader: DelimitedReader, revision: Revision) -> Iterator[str]:
    """Yield the output's lines. Writing is separate, so a full disk is not blamed on the input."""
    with reader.file.open() as lines:
        yield from islice(lines, len(reader.layout.above) + reader.layout.header_lines)
        yield from _revised(reader, revision, lines)


def _revised(reader: DelimitedReader, revision: Revision, lines: Iterator[str]) -> Iterator[str]:
    edits, is_kept, count = revision.edits(), revision.is_kept().tolist(), revision.input.count
    editor, row = _Editor(reader), 0
    for record, is_blank in _records(lines, reader.layout):
        # As in the reader, a blank line is a row only in a one-column file.
        if is_blank and (len(reader.names) > 1 or row == count):
            yield record
            continue
        if row == count:
            raise row_mismatch(reader.path, row)
        if is_kept[row]:
            yield editor.edited(record, edits[row]) if row in edits else record
        row += 1
    if row != count:
        raise row_mismatch(reader.path, row)


def _records(lines: Iterator[str], layout: Layout) -> Iterator[tuple[str, bool]]:
    """Yield each record's raw text, which may span lines, and whether it is blank."""
    delimiter = layout.delimiter
    for line in lines:
        if '"' not in line:
            yield line, not line[0].isalnum() and not line.replace(delimiter, "").strip()
            continue
        taken = [line]
        cells = next(csv.reader(_tee(lines, taken), delimiter=delimiter, skipinitialspace=True))
        yield "".join(taken), not "".join(cells).strip()


def _tee(lines: Iterator[str], taken: list[str]) -> Iterator[str]:
    """Yield the line in `taken`, then further lines on demand, appending those to it."""
    yield taken[0]
    for line in lines:
        taken.append(line)
        yield line


class _Editor:
    """Replaces cells in a record's raw text, keeping its quoting style."""

    def __init__(self, reader: DelimitedReader) -> None:
        self._reader = reader
        self._delimiter = reader.layout.delimiter
        self._nulls = ("", *reader.context.options.nulls)
        mark = re.escape(self._delimiter)
        self._cell = re.compile(rf'{mark}( *"(?:[^"]|"")*+" *(?={mark}|\Z)|[^{mark}]*)')
        # Quote every likely delimiter, or a one-column file would be read back as several.
        marks = ",;|\t" if self._delimiter == NO_DELIMITER else mark
        blank_line = "|^$" if len(reader.names) == 1 else ""
        self._needs_quotes = re.compile(rf'["\r\n{marks}]|^ {blank_line}')

    def edited(self, record: str, edits: RowChanges) -> str:
        body = record.removesuffix("\n").removesuffix("\r")
        cells = self._split(body)
        for at, change in edits.items():
            if at >= len(cells) or not self._holds(cells[at], change.old):
                raise row_mismatch(self._reader.path, change.row)
            cells[at] = self._written(change.new or "", cells, at)
        return self._delimiter.join(cells) + record[len(body) :]

    def _split(self, body: str) -> list[str]:
        if '"' not in body:
            return body.split(self._delimiter)
        return self._cell.findall(self._delimiter + body)

    def _holds(self, typed: str, old: Cell) -> bool:
        """Whether a cell's raw text is the value that was read, so the row is the right one."""
        quoted = _QUOTED.fullmatch(typed)
        readings = (typed.strip(), quoted[2].replace('""', '"').strip() if quoted else None)
        return any(cell.strip() in readings for cell in (self._nulls if old is None else [old]))

    def _written(self, new: str, cells: list[str], at: int) -> str:
        """Format a new cell. It is quoted if it must be, or if the old cell or whole row was."""
        others = [cell for cell in cells if cell.strip()]
        quotes_all = bool(others) and all(map(_QUOTED.fullmatch, others))
        was_quoted = _QUOTED.fullmatch(cells[at]) if cells[at].strip() else quotes_all
        if (was_quoted if new else quotes_all) or self._needs_quotes.search(new):
            new = '"' + new.replace('"', '""') + '"'
        return " " + new if self._reader.layout.spaced and at else new
