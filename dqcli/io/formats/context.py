"""What the readers of one table share: its options, the database and room on disk."""

import codecs
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any, TextIO

import duckdb

from dqcli.model.errors import MeasureError
from dqcli.model.tables import Table

MAX_COLUMNS = 16_384

_NO_ROOM = "memory ran out. Raise --memory, or make room in the temporary folder (TMPDIR)."
_serials = count()


class ReadContext:
    def __init__(
        self, database: duckdb.DuckDBPyConnection, table: Table, scratch: Callable[[], Path]
    ) -> None:
        self.table = table
        self.options = table.file
        self.database = database
        self._scratch = scratch

    def run(self, sql: str) -> list[Any]:
        """Run on the caller's own connection, which the caller locks and may interrupt."""
        return self.database.execute(sql).fetchall()

    def new_name(self) -> str:
        return f"dq_file_{next(_serials)}"

    def load_arrow(self, rows: Any) -> tuple[str, list[str]]:
        """Copy an Arrow table into DuckDB. Return the copy's name and its columns' types."""
        table = self.new_name()
        self.database.register(f"{table}_arrow", rows)
        self.run(f"CREATE TABLE {table} AS FROM {table}_arrow")
        self.database.unregister(f"{table}_arrow")
        return table, [type for _, type, *_ in self.run(f"DESCRIBE {table}")]

    @cached_property
    def encoding(self) -> str:
        declared = self.options.encoding or "utf-8"
        try:
            "".encode(declared)
        except (LookupError, ValueError):
            raise MeasureError(f"'{declared}' is not an encoding, as cp1252 is.") from None
        return codecs.lookup(declared).name.removesuffix("-sig")

    @contextmanager
    def scratch_file(self, origin: Path) -> Iterator[TextIO]:
        """A new file in UTF-8, for a copy of `origin` that DuckDB can read."""
        path = self._scratch() / self.new_name()
        try:
            with path.open("w", encoding="utf-8", newline="") as file:
                yield file
        except OSError as error:
            path.unlink(missing_ok=True)
            problem = (
                f"it must be copied to be read, and that failed in {path.parent.parent}: "
                f"{error.strerror}. Make room there, or set TMPDIR to another folder."
            )
            raise self.error(origin, problem) from None

    def label(self, path: Path) -> str:
        """The path as the user typed it."""
        folder = Path(self.table.folder).absolute()
        return str(path.relative_to(folder) if path.is_relative_to(folder) else path)

    def error(
        self, path: Path, problem: str, *, line: int | None = None, quoting: str | None = None
    ) -> MeasureError:
        """An error about a file. `quoting` is data, which masked tables must not show."""
        place = f"{self.label(path)}, line {line}" if line else self.label(path)
        message = f"{place}: {problem}"
        shown = f" Found: {quoting[:80]!r}" if quoting is not None else ""
        return MeasureError(message + shown, redacted=message)

    def engine_error(self, path: Path, error: Exception) -> MeasureError:
        """An error for what a library reports, in words that may quote the data."""
        if isinstance(error, duckdb.InterruptException):
            raise error  # No fault of the file: whoever interrupted explains it.
        message = f"{self.label(path)} could not be read"
        if isinstance(error, duckdb.OutOfMemoryException):
            return MeasureError(f"{message}: {_NO_ROOM}")
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0][:300]
        is_harmless = isinstance(error, OSError | EOFError | duckdb.OperationalError)
        return MeasureError(f"{message}: {cause}", redacted=None if is_harmless else f"{message}.")

    def check_width(self, path: Path, columns: int) -> None:
        if columns > MAX_COLUMNS:
            raise self.error(path, f"it has too many columns; the limit is {MAX_COLUMNS:,}.")


def literal(text: str) -> str:
    """Text as SQL. Bound parameters would make DuckDB import pandas."""
    return "'" + text.replace("'", "''").replace("\0", "' || chr(0) || '") + "'"


def literals(texts: Iterable[str]) -> str:
    return ", ".join(map(literal, texts))


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def full_match(cell: str, pattern: str) -> str:
    return f"regexp_full_match({cell}, {literal(pattern)})"


def null_if_in(words: Iterable[str], cell: str) -> str:
    """The cell, or NULL where it is one of the words."""
    listed = literals(words)
    return f"CASE WHEN {cell} NOT IN ({listed}) THEN {cell} END" if listed else cell
