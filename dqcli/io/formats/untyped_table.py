"""Loads files of a format without types into one DuckDB table of text."""

import re
from collections.abc import Collection, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from itertools import groupby
from operator import methodcaller
from pathlib import Path

import duckdb

from dqcli.io.formats.context import ReadContext
from dqcli.io.formats.duckdb_sql import null_if_in
from dqcli.io.formats.file_table import FileTable
from dqcli.io.formats.inference.numbers import DecimalMarkHints, decimal_marks
from dqcli.io.formats.paths import is_gzip
from dqcli.io.formats.untyped_reader import FileReader
from dqcli.model.errors import MeasureError
from dqcli.model.tables import fold_name

_FILES_AT_ONCE = 128
_PARSE_ERRORS = (duckdb.InvalidInputException, duckdb.IOException, duckdb.NotImplementedException)


class UntypedTable(FileTable):
    """One or more files, whose columns are matched by name and loaded when first needed."""

    def __init__(self, context: ReadContext, readers: Sequence[FileReader]) -> None:
        self.readers = readers
        self._positions = _match_columns(readers)
        self._tables: dict[str, set[str]] = {}
        self._failure: MeasureError | None = None
        super().__init__(context, [reader.path for reader in readers], list(self._positions))
        self.layouts = {reader.path: reader.layout for reader in readers if reader.layout}
        with_rows = [reader for reader in readers if reader.has_rows()]
        for name, positions in self._positions.items():
            if lacking := next((reader for reader in with_rows if reader not in positions), None):
                self._note_missing(name, lacking.path)

    def explain_absence(self, wanted: str) -> str:
        first = self.readers[0]
        cells = (pair for row in first.sample for pair in enumerate(row[: len(first.names)]))
        for at, cell in cells:
            is_there = fold_name(wanted) in map(fold_name, re.split('[,;|\t"]', cell))
            if is_there and (line := first.line_of(at, cell)):
                return f" If line {line} is the header, set `file: {{skip: {line - 1}}}`."
        if first.layout and len(self.names) == 1:
            return " If the file has several columns, set `file: {delimiter: ...}`."
        return ""

    def _read(self, columns: Collection[str]) -> str:
        wanted = set(columns)
        for table, loaded in self._tables.items():
            if wanted <= loaded:
                return table
        if self._failure:
            raise self._failure
        try:
            table = self._parse([name for name in self.names if name in wanted])
        except MeasureError as failure:
            self._failure = failure
            raise
        self._tables[table] = wanted
        return table

    def _parse(self, names: list[str]) -> str:
        table = self._context.new_name()
        columns = ", ".join(f"{self.identifier(name)} VARCHAR" for name in names)
        self._context.run(f"CREATE TABLE {table} ({columns or 'nothing BOOLEAN'})")
        verifier = ThreadPoolExecutor(1)
        try:
            verified = verifier.map(methodcaller("verify"), self.readers)
            for start in range(0, len(self.readers), _FILES_AT_ONCE):
                self._load(table, self.readers[start : start + _FILES_AT_ONCE], names)
            list(verified)
        finally:
            verifier.shutdown(wait=False, cancel_futures=True)
            # A file that is being written also explains a malformed line.
            self._context.check_unchanged()
        return table

    def _load(self, table: str, readers: Sequence[FileReader], names: list[str]) -> None:
        """Insert the files' rows. Adjacent files with one layout share a call, for speed."""
        # Only a file with no rows can lack a column by now, so any of its own will stand in.
        selects = {
            reader: reader.select([self._positions[name].get(reader, 0) for name in names])
            for reader in readers
        }

        def call_of(reader: FileReader) -> tuple[object, ...]:
            source, query = selects[reader]
            return source.function, source.options, is_gzip(source.path), query

        for _, group in groupby(readers, call_of):
            alike = list(group)
            source, query = selects[alike[0]]
            records = source.call(*(selects[reader][0].path for reader in alike[1:]))
            try:
                self._insert(table, f"WITH records AS (FROM {records}) {query}", len(names))
            except _PARSE_ERRORS as error:
                # Retry each file alone. One that fails alone first prepares its retry, or raises.
                if len(alike) == 1:
                    alike[0].recover(error)
                for reader in alike:
                    self._load(table, [reader], names)
            except duckdb.Error as error:
                raise self._context.engine_error(alike[0].path, error) from error

    def _insert(self, table: str, query: str, width: int) -> None:
        cells = ", ".join(null_if_in(self.options.nulls, f"#{at + 1}") for at in range(width))
        self._context.run(f"INSERT INTO {table} SELECT {cells or 'NULL'} FROM ({query})")

    @cached_property
    def _decimal_hints(self) -> DecimalMarkHints:
        cells = (cell for reader in self.readers[:10] for row in reader.sample for cell in row)
        semicolons = any(layout.delimiter == ";" for layout in self.layouts.values())
        return DecimalMarkHints(usual="," if semicolons else ".", seen=decimal_marks(cells))

    def _declares_text(self, name: str) -> bool:
        return any(reader.declares_text(at) for reader, at in self._positions[name].items())

    def _declares_fraction(self, name: str) -> bool:
        return any(reader.declares_fraction(at) for reader, at in self._positions[name].items())

    def _locate(self, name: str, value: str) -> tuple[Path, int | None]:
        lines = (
            (reader.path, reader.line_of(at, value)) for reader, at in self._positions[name].items()
        )
        return next((found for found in lines if found[1]), (self.paths[0], None))


def _match_columns(readers: Iterable[FileReader]) -> dict[str, dict[FileReader, int]]:
    """Return each column's position in each file, matched by name or else ignoring case."""
    positions: dict[str, dict[FileReader, int]] = {}
    for reader in readers:
        spare = {fold_name(name): name for name in sorted(positions.keys() - set(reader.names))}
        for at, name in enumerate(reader.names):
            known = name if name in positions else spare.pop(fold_name(name), name)
            positions.setdefault(known, {})[reader] = at
    return positions
