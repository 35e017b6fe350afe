"""Formats without types: their files are parsed into one table of text, by column name."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from pathlib import Path

import duckdb

from dqcli.engine.files.header import Row
from dqcli.engine.files.layout import Layout
from dqcli.engine.files.numbers import Habits, decimal_marks
from dqcli.engine.files.paths import version
from dqcli.engine.files.table import FileTable
from dqcli.engine.files.workspace import Workspace, without
from dqcli.model.errors import MeasureError
from dqcli.model.tables import folded

_FILES_AT_ONCE = 32
_REFUSALS = (duckdb.InvalidInputException, duckdb.IOException, duckdb.NotImplementedException)


class Part(ABC):
    """One file of a table."""

    names: list[str]
    sample: Sequence[Row] = ()
    layout: Layout | None = None

    def __init__(self, work: Workspace, path: Path) -> None:
        self.work = work
        self.path = path
        self._version = version(path)

    def check_unchanged(self) -> None:
        if version(self.path) != self._version:
            problem = "the file changed while it was read. Run again once it is complete."
            raise self.work.error(self.path, problem)

    @abstractmethod
    def select(self, positions: Sequence[int]) -> tuple[list[str], str]:
        """SQL for the cells at these positions, and for what follows FROM."""

    @abstractmethod
    def recover(self, error: duckdb.Error) -> None:
        """After `select` failed: make its next SQL work, or raise the error that users see."""

    @abstractmethod
    def line_of(self, position: int, value: str) -> int | None:
        """The first line that has this value in this column."""

    def has_rows(self) -> bool:
        return any("".join(row).strip() for row in self.sample)

    def declares_text(self, position: int) -> bool:
        """Whether the format itself says that a cell of this column is text."""
        return False

    def declares_fraction(self, position: int) -> bool:
        """Whether the format itself says that a cell of this column is a number with a point."""
        return False


class ParsedTable(FileTable):
    def __init__(self, work: Workspace, parts: Sequence[Part]) -> None:
        self.parts = parts
        self._positions = _match_columns(parts)
        self._tables: dict[str, set[str]] = {}
        self._failure: MeasureError | None = None
        super().__init__(work, [part.path for part in parts], list(self._positions))
        self.layouts = {part.path: part.layout for part in parts if part.layout}
        self._identifiers = {name: f"c{at}" for at, name in enumerate(self.names)}
        with_rows = [part for part in parts if part.has_rows()]
        for name, positions in self._positions.items():
            if lacking := next((part for part in with_rows if part not in positions), None):
                self.lacking[name] = lacking.path

    def identifier(self, name: str) -> str:
        return self._identifiers[name]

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
        table = self._work.new_name()
        columns = ", ".join(f"{self.identifier(name)} VARCHAR" for name in names)
        self._work.run(f"CREATE TABLE {table} ({columns or 'nothing BOOLEAN'})")
        for start in range(0, len(self.parts), _FILES_AT_ONCE):
            self._load(table, self.parts[start : start + _FILES_AT_ONCE], names)
        for part in self.parts:
            part.check_unchanged()
        return table

    def _load(self, table: str, parts: Sequence[Part], names: list[str]) -> None:
        selects = " UNION ALL ".join(self._select(part, names) for part in parts)
        try:
            self._work.run(f"INSERT INTO {table} {selects}")
        except _REFUSALS as error:
            if len(parts) == 1:
                parts[0].recover(error)
            for part in parts:
                self._load(table, [part], names)
        except duckdb.Error as error:
            raise self._work.engine_error(parts[0].path, error) from error

    def _select(self, part: Part, names: list[str]) -> str:
        # Only a file with no rows can lack a column by now, so any of its own will stand in.
        cells, source = part.select([self._positions[name].get(part, 0) for name in names])
        columns = ", ".join(without(self._work.options.nulls, cell) for cell in cells)
        return f"SELECT {columns or 'NULL'} FROM {source}"

    @cached_property
    def _habits(self) -> Habits:
        cells = (cell for part in self.parts[:10] for row in part.sample for cell in row)
        semicolons = any(layout.delimiter == ";" for layout in self.layouts.values())
        return Habits(usual="," if semicolons else ".", seen=decimal_marks(cells))

    def _declares_text(self, name: str) -> bool:
        return any(part.declares_text(at) for part, at in self._positions[name].items())

    def _declares_fraction(self, name: str) -> bool:
        return any(part.declares_fraction(at) for part, at in self._positions[name].items())

    def _locate(self, name: str, value: str) -> tuple[Path, int | None]:
        lines = ((part.path, part.line_of(at, value)) for part, at in self._positions[name].items())
        return next((found for found in lines if found[1]), (self.paths[0], None))


def _match_columns(parts: Iterable[Part]) -> dict[str, dict[Part, int]]:
    """Each column's position in each file that has it, by its name or else ignoring case."""
    positions: dict[str, dict[Part, int]] = {}
    for part in parts:
        spare = {folded(name): name for name in sorted(positions.keys() - set(part.names))}
        for at, name in enumerate(part.names):
            known = name if name in positions else spare.pop(folded(name), name)
            positions.setdefault(known, {})[part] = at
    return positions
