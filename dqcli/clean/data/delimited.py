"""Copies a delimited file line by line, and changes only the characters of repaired cells."""

import csv
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import BinaryIO

from dqcli.clean.data.revision import Revision, RowChanges
from dqcli.clean.data.text_output import as_text, row_mismatch
from dqcli.clean.table import Cell
from dqcli.engine.files.delimited import DelimitedPart
from dqcli.engine.files.layout import NO_DELIMITER, Layout

_QUOTED = re.compile(r'( *)"(.*)"( *)', re.DOTALL)


def rewrite_delimited(part: DelimitedPart, revision: Revision, draft: BinaryIO, path: Path) -> None:
    with as_text(draft, path, part.layout.encoding) as out:
        out.writelines(_copied(part, revision))


def _copied(part: DelimitedPart, revision: Revision) -> Iterator[str]:
    """Apart from the writing, so that a full disk is not taken for a fault of the input."""
    with part.file.open() as lines:
        yield from islice(lines, len(part.layout.above) + part.layout.header_lines)
        yield from _revised(part, revision, lines)


def _revised(part: DelimitedPart, revision: Revision, lines: Iterator[str]) -> Iterator[str]:
    edits, is_kept, count = revision.edits(), revision.is_kept().tolist(), revision.input.count
    editor, row = _Editor(part), 0
    for record, is_blank in _records(lines, part.layout):
        # As the reader has it, a blank line above a value is a row only in a lone column.
        if is_blank and (len(part.names) > 1 or row == count):
            yield record
            continue
        if row == count:
            raise row_mismatch(part.path, row)
        if is_kept[row]:
            yield editor.edited(record, edits[row]) if row in edits else record
        row += 1
    if row != count:
        raise row_mismatch(part.path, row)


def _records(lines: Iterator[str], layout: Layout) -> Iterator[tuple[str, bool]]:
    """The text of each record, which a quoted cell may spread over lines, and if it is blank."""
    delimiter = layout.delimiter
    for line in lines:
        if '"' not in line:
            yield line, not line[0].isalnum() and not line.replace(delimiter, "").strip()
            continue
        taken = [line]
        cells = next(csv.reader(_noting(lines, taken), delimiter=delimiter, skipinitialspace=True))
        yield "".join(taken), not "".join(cells).strip()


def _noting(lines: Iterator[str], taken: list[str]) -> Iterator[str]:
    """The line that was taken, then as many more as are asked for."""
    yield taken[0]
    for line in lines:
        taken.append(line)
        yield line


class _Editor:
    def __init__(self, part: DelimitedPart) -> None:
        self._part = part
        self._delimiter = part.layout.delimiter
        self._nulls = ("", *part.work.options.nulls)
        mark = re.escape(self._delimiter)
        self._cell = re.compile(rf'{mark}( *"(?:[^"]|"")*+" *(?={mark}|\Z)|[^{mark}]*)')
        # A lone column's file is read again as one column only if it shows no delimiter.
        marks = ",;|\t" if self._delimiter == NO_DELIMITER else mark
        self._needs_quotes = re.compile(rf'["\r\n{marks}]|^ ' + r"|^$" * (len(part.names) == 1))

    def edited(self, record: str, edits: RowChanges) -> str:
        body = record.removesuffix("\n").removesuffix("\r")
        cells = self._split(body)
        for at, change in edits.items():
            if at >= len(cells) or not self._holds(cells[at], change.old):
                raise row_mismatch(self._part.path, change.row)
            cells[at] = self._written(change.new or "", cells, at)
        return self._delimiter.join(cells) + record[len(body) :]

    def _split(self, body: str) -> list[str]:
        if '"' not in body:
            return body.split(self._delimiter)
        return self._cell.findall(self._delimiter + body)

    def _holds(self, typed: str, old: Cell) -> bool:
        quoted = _QUOTED.fullmatch(typed)
        readings = (typed.strip(), quoted[2].replace('""', '"').strip() if quoted else None)
        return any(cell.strip() in readings for cell in (self._nulls if old is None else [old]))

    def _written(self, new: str, cells: list[str], at: int) -> str:
        """In quotes if the old cell was, or if all the row's other cells are."""
        others = [cell for cell in cells if cell.strip()]
        quotes_all = bool(others) and all(map(_QUOTED.fullmatch, others))
        was_quoted = _QUOTED.fullmatch(cells[at]) if cells[at].strip() else quotes_all
        if (was_quoted if new else quotes_all) or self._needs_quotes.search(new):
            new = '"' + new.replace('"', '""') + '"'
        return " " + new if self._part.layout.spaced and at else new
