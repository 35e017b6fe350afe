"""Formats without types: their files are parsed into one table of text, by column name."""

import re
from collections.abc import Collection, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from itertools import groupby
from operator import methodcaller
from pathlib import Path

import duckdb

from dqcli.io.formats.context import ReadContext, null_if_in
from dqcli.io.formats.file_reader import FileReader
from dqcli.io.formats.file_table import FileTable
from dqcli.io.formats.inference.numbers import DecimalMarkHints, decimal_marks
from dqcli.io.formats.paths import is_gzip
from dqcli.model.errors import MeasureError
from dqcli.model.tables import fold_name

_FILES_AT_ONCE = 128
_REFUSALS = (duckdb.InvalidInputException, duckdb.IOException, duckdb.NotImplementedException)


class UntypedTable(FileTable):
    def __init__(self, context: ReadContext, parts: Sequence[FileReader]) -> None:
        self.parts = parts
        self._positions = _match_columns(parts)
        self._tables: dict[str, set[str]] = {}
        self._failure: MeasureError | None = None
        super().__init__(context, [part.path for part in parts], list(self._positions))
        self.layouts = {part.path: part.layout for part in parts if part.layout}
        with_rows = [part for part in parts if part.has_rows()]
        for name, positions in self._positions.items():
            if lacking := next((part for part in with_rows if part not in positions), None):
                self._note_lacking(name, lacking.path)

    def explain_absence(self, wanted: str) -> str:
        first = self.parts[0]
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
        for table, held in self._tables.items():
            if wanted <= held:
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
        beside = ThreadPoolExecutor(1)
        try:
            verified = beside.map(methodcaller("verify"), self.parts)
            for start in range(0, len(self.parts), _FILES_AT_ONCE):
                self._load(table, self.parts[start : start + _FILES_AT_ONCE], names)
            list(verified)
        finally:
            beside.shutdown(wait=False, cancel_futures=True)
            # A file that is being written also explains a malformed line.
            for part in self.parts:
                part.check_unchanged()
        return table

    def _load(self, table: str, parts: Sequence[FileReader], names: list[str]) -> None:
        """Neighbours that are read alike share one call, which is several times quicker."""
        sources, ways = {}, {}
        for part in parts:
            # Only a file with no rows can lack a column by now, so any of its own will stand in.
            source, query = part.select([self._positions[name].get(part, 0) for name in names])
            sources[part], ways[part] = source.path, (source.reader, query, is_gzip(source.path))
        for (reader, query, _), neighbours in groupby(parts, ways.__getitem__):
            alike = list(neighbours)
            records = reader.call([sources[part] for part in alike])
            try:
                self._insert(table, f"WITH records AS (FROM {records}) {query}", len(names))
            except _REFUSALS as error:
                if len(alike) == 1:
                    alike[0].recover(error)
                for part in alike:
                    self._load(table, [part], names)
            except duckdb.Error as error:
                raise self._context.engine_error(alike[0].path, error) from error

    def _insert(self, table: str, query: str, width: int) -> None:
        cells = ", ".join(null_if_in(self.options.nulls, f"#{at + 1}") for at in range(width))
        self._context.run(f"INSERT INTO {table} SELECT {cells or 'NULL'} FROM ({query})")

    @cached_property
    def _habits(self) -> DecimalMarkHints:
        cells = (cell for part in self.parts[:10] for row in part.sample for cell in row)
        semicolons = any(layout.delimiter == ";" for layout in self.layouts.values())
        return DecimalMarkHints(usual="," if semicolons else ".", seen=decimal_marks(cells))

    def _declares_text(self, name: str) -> bool:
        return any(part.declares_text(at) for part, at in self._positions[name].items())

    def _declares_fraction(self, name: str) -> bool:
        return any(part.declares_fraction(at) for part, at in self._positions[name].items())

    def _locate(self, name: str, value: str) -> tuple[Path, int | None]:
        lines = ((part.path, part.line_of(at, value)) for part, at in self._positions[name].items())
        return next((found for found in lines if found[1]), (self.paths[0], None))


def _match_columns(parts: Iterable[FileReader]) -> dict[str, dict[FileReader, int]]:
    """Each column's position in each file that has it, by its name or else ignoring case."""
    positions: dict[str, dict[FileReader, int]] = {}
    for part in parts:
        spare = {fold_name(name): name for name in sorted(positions.keys() - set(part.names))}
        for at, name in enumerate(part.names):
            known = name if name in positions else spare.pop(fold_name(name), name)
            positions.setdefault(known, {})[part] = at
    return positions
