"""The context in which one table's files are read."""

import codecs
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any, TextIO

import duckdb

from dqcli.io.file_version import FileVersion, file_version
from dqcli.model.errors import MeasureError
from dqcli.model.tables import Table

MAX_COLUMNS = 16_384

_OUT_OF_MEMORY = "memory ran out. Raise --memory, or make room in the temporary folder (TMPDIR)."
_CHANGED = "the file changed while it was read. Run again once it is complete."
_serials = count()


class ReadContext:
    """A table's options, a DuckDB connection, a temporary folder, and errors that name a file."""

    def __init__(
        self, database: duckdb.DuckDBPyConnection, table: Table, scratch: Callable[[], Path]
    ) -> None:
        self.table = table
        self.options = table.file
        self.database = database
        self._scratch = scratch
        self._versions: dict[Path, FileVersion | None] = {}

    def watch(self, *paths: Path) -> None:
        """Note the files' versions before they are read, for `check_unchanged`."""
        self._versions |= {path: file_version(path) for path in paths}

    def check_unchanged(self) -> None:
        for path, first in self._versions.items():
            if file_version(path) != first:
                raise self.error(path, _CHANGED)

    def run(self, sql: str) -> list[Any]:
        """Run SQL on the caller's connection, which the caller locks and may interrupt."""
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
        """The codec that the option `encoding` names, or else UTF-8."""
        declared = self.options.encoding or "utf-8"
        try:
            "".encode(declared)  # Unlike `lookup`, it refuses codecs such as hex.
        except (LookupError, ValueError):
            raise MeasureError(f"'{declared}' is not an encoding, as cp1252 is.") from None
        return codecs.lookup(declared).name.removesuffix("-sig")

    @contextmanager
    def temp_file(self, origin: Path) -> Iterator[TextIO]:
        """Open a temporary UTF-8 file, for a copy of `origin` that DuckDB can read."""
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
        """Return the path as the user typed it."""
        folder = Path(self.table.folder).absolute()
        return str(path.relative_to(folder) if path.is_relative_to(folder) else path)

    def error(
        self, path: Path, problem: str, *, line: int | None = None, quoting: str | None = None
    ) -> MeasureError:
        """Build an error about a file. `quoting` is data, which masked tables must not show."""
        place = f"{self.label(path)}, line {line}" if line else self.label(path)
        message = f"{place}: {problem}"
        shown = f" Found: {quoting[:80]!r}" if quoting is not None else ""
        return MeasureError(message + shown, redacted=message)

    def engine_error(self, path: Path, error: Exception) -> MeasureError:
        """Build an error from a library's, whose words may quote the data."""
        if isinstance(error, duckdb.InterruptException):
            raise error  # No fault of the file: whoever interrupted explains it.
        message = f"{self.label(path)} could not be read"
        if isinstance(error, duckdb.OutOfMemoryException):
            return MeasureError(f"{message}: {_OUT_OF_MEMORY}")
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0][:300]
        is_harmless = isinstance(error, OSError | EOFError | duckdb.OperationalError)
        return MeasureError(f"{message}: {cause}", redacted=None if is_harmless else f"{message}.")

    def check_width(self, path: Path, columns: int) -> None:
        if columns > MAX_COLUMNS:
            raise self.error(path, f"it has too many columns; the limit is {MAX_COLUMNS:,}.")
