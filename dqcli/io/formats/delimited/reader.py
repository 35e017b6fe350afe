"""Reads a delimited file.

DuckDB parses the file strictly. Only if it refuses does the `csv` module go through the rows, to
name the malformed line or else to write a normalized copy for DuckDB.
"""

import csv
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, repeat
from operator import itemgetter
from pathlib import Path

import duckdb

from dqcli.io.formats.context import ReadContext
from dqcli.io.formats.delimited.layout import Layout, find_layout
from dqcli.io.formats.delimited.writer import write_delimited
from dqcli.io.formats.duckdb_sql import literal
from dqcli.io.formats.header import Row
from dqcli.io.formats.text_file import MAX_LINE, TextFile
from dqcli.io.formats.untyped_reader import FileReader, ReadSource
from dqcli.model.errors import MeasureError
from dqcli.model.tables import column_names


class DelimitedReader(FileReader):
    layout: Layout

    def __init__(self, context: ReadContext, path: Path) -> None:
        super().__init__(context, path)
        self.file = TextFile(context, path)
        self.layout, self.sample = find_layout(self.file)
        self.names = column_names(self.layout.header)
        self._header_end = len(self.layout.above) + self.layout.header_lines
        self._source: ReadSource | None = None
        self._is_normalized = False
        self._may_check_few = True
        self._checked_few = False

    def select(self, positions: Sequence[int]) -> tuple[ReadSource, str]:
        self._source = self._source or self._first_source()
        if self._is_normalized:
            return self._source, select_columns(positions)
        if len(self.names) == 1:
            lone = f"SELECT CASE WHEN {_has_content([0])} THEN c0 END AS c0 FROM records"
            return self._source, select_columns(positions, f"({lone})")
        return self._source, f"{select_columns(positions)} WHERE {self._is_row(positions)}"

    def verify(self) -> None:
        self.file.verify()

    def recover(self, error: duckdb.Error) -> None:
        if self._checked_few:
            self._may_check_few = False
        elif self._is_normalized:
            super().recover(error)
        else:
            self._source = self._normalized_source()

    def _is_row(self, positions: Sequence[int]) -> str:
        """Return a condition that leaves out empty rows.

        Checking every cell costs half as much again as parsing a few. So the first try checks only
        the wanted cells and the first, and fails if all of those are blank.
        """
        few = sorted({0, *positions})
        self._checked_few = self._may_check_few and 2 * len(few) <= len(self.names)
        if not self._checked_few:
            return _has_content(range(len(self.names)))
        return f"CASE WHEN {_has_content(few)} THEN true ELSE error('maybe an empty row') END"

    def line_of(self, position: int, value: str) -> int | None:
        return next((line for line, row in self._rows() if row[position] == value), None)

    def has_rows(self) -> bool:
        return super().has_rows() or any(self._rows())

    def _first_source(self) -> ReadSource:
        layout, width = self.layout, len(self.names)
        if layout.spaced or (width == 1 and self._may_miscount_blanks()):
            return self._normalized_source()
        # DuckDB takes the first line end for the file's, and counts the lines to skip in its own
        # way. It silently loses rows when either is off, so it gets a copy without titles.
        as_it_is = self.file.is_utf8 and self._header_end == 1
        path = self.path if as_it_is else self.file.utf8_copy(skip=self._header_end)
        options = f"header = {as_it_is}, buffer_size = {_buffer_size(self.context, path)}"
        return _csv_source(path, width, layout.delimiter, options)

    def _may_miscount_blanks(self) -> bool:
        """Tell whether blank lines trail or line ends differ. DuckDB makes NULL rows of both."""
        end, foreign = "", set("\r\n").difference(self.layout.line_end)
        for text in self.file.blocks():
            if any(mark in text for mark in foreign):
                return True
            end = (end + text[-80:])[-80:]
        return not end.splitlines()[-1].strip()

    def _normalized_source(self) -> ReadSource:
        self._is_normalized = True
        return temp_csv(self.context, self.path, map(itemgetter(1), self._rows()), len(self.names))

    def _rows(self) -> Iterator[tuple[int, Row]]:
        """Yield each row with its line. With one column, a blank line above a value is a row."""
        width, blanks = len(self.names), 0
        for line, row in self._records():
            is_blank = not "".join(row).strip()
            if is_blank and (width > 1 or row != [""]):
                blanks += width == 1
                continue
            if len(row) != width and (len(row) < width or "".join(row[width:]).strip()):
                raise self._wrong_width(line, row)
            if blanks:
                yield from repeat((line, [""]), blanks)
                blanks = 0
            yield line, row[:width]

    def _records(self) -> Iterator[tuple[int, Row]]:
        """Yield each record below the header, with the line that it starts on."""
        layout, line = self.layout, self._header_end + 1
        body = islice(self.file.lines(), self._header_end, None)
        reader = csv.reader(
            body, delimiter=layout.delimiter, skipinitialspace=layout.spaced, strict=True
        )
        try:
            for row in reader:
                yield line, row
                line = self._header_end + reader.line_num + 1
        except csv.Error:
            problem = (
                "a quoted cell is too long or not closed, or text follows its closing quote. "
                'Inside a quoted cell, a quote is written "".'
            )
            raise self.context.error(self.path, problem, line=line) from None

    def _wrong_width(self, line: int, row: Row) -> MeasureError:
        delimiter = self.layout.delimiter
        problem = (
            f"the header (line {len(self.layout.above) + 1}) has {len(self.names)} cells, but this "
            f"row has {len(row)}. Mend the line; or, if {delimiter!r} is not the separator or that "
            "is not the header, set `file: {delimiter: ...}` or `file: {skip: ...}`."
        )
        return self.context.error(self.path, problem, line=line, quoting=delimiter.join(row))


def _has_content(positions: Iterable[int]) -> str:
    cells = ", ".join(f"c{at}" for at in positions)
    # Text that sorts after a space does not start with one, which settles nearly every row.
    return (
        f"CASE WHEN coalesce({cells}) >= '!' THEN true "
        rf"ELSE regexp_matches(concat({cells}), '[^\s\pZ]') END"
    )


def select_columns(positions: Sequence[int], source: str = "records") -> str:
    return f"SELECT {', '.join(f'c{at}' for at in positions) or 'NULL'} FROM {source}"


def _csv_source(path: Path, width: int, delimiter: str, options: str) -> ReadSource:
    """Have `read_csv` read text columns `c0`, `c1`, ... and guess nothing."""
    columns = ", ".join(f"c{at}: 'VARCHAR'" for at in range(width))
    return ReadSource(
        path,
        "read_csv",
        f"auto_detect = false, columns = {{{columns}}}, delim = {literal(delimiter)}, "
        f"quote = '\"', escape = '\"', comment = '', "
        f"strict_mode = true, max_line_size = {MAX_LINE}, {options}",
    )


def _buffer_size(context: ReadContext, path: Path) -> int:
    """Choose a buffer large enough for a row group, below which DuckDB copies rows twice."""
    usual = 16 * MAX_LINE
    if (size := path.stat().st_size) < 4 * usual:
        return usual
    [(threads, memory)] = context.run(
        "SELECT current_setting('threads'), parse_formatted_bytes(current_setting('memory_limit'))"
    )
    return int(max(usual, min(4 * usual, size // 2 // threads, memory // 8 // threads)))


def temp_csv(context: ReadContext, origin: Path, rows: Iterable[Row], width: int) -> ReadSource:
    """Write rows to a temporary CSV file for DuckDB to read."""
    with context.temp_file(origin) as copy:
        # The header shows DuckDB the line end before a cell's own line break can mislead it.
        write_delimited(copy, chain([["c"] * width], rows))
    # Threads cannot always find where a row starts among cells that have line breaks.
    return _csv_source(Path(copy.name), width, ",", "header = true, parallel = false")
