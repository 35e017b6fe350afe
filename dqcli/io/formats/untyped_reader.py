"""The base of the readers of formats without types: delimited text, JSON and Excel."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import duckdb

from dqcli.io.formats.context import ReadContext
from dqcli.io.formats.delimited.layout import Layout
from dqcli.io.formats.duckdb_sql import paths_sql
from dqcli.io.formats.header import Row
from dqcli.io.formats.paths import is_gzip


class ReadSource(NamedTuple):
    """A file or its temporary copy, and the DuckDB table function that reads it."""

    path: Path
    function: str
    options: str

    def call(self, *more_paths: Path) -> str:
        """Return SQL that reads this file, and then others that are written in the same way."""
        compression = "gzip" if is_gzip(self.path) else "uncompressed"
        return (
            f"{self.function}({paths_sql([self.path, *more_paths])}, "
            f"compression = '{compression}', hive_partitioning = false, {self.options})"
        )


class FileReader(ABC):
    """Finds one file's column names, and tells DuckDB how to read its cells as text."""

    names: list[str]
    sample: Sequence[Row] = ()
    layout: Layout | None = None

    def __init__(self, context: ReadContext, path: Path) -> None:
        self.context = context
        self.path = path
        context.watch(path)

    @abstractmethod
    def select(self, positions: Sequence[int]) -> tuple[ReadSource, str]:
        """Return a source, and a query for these columns of it that calls it `records`."""

    @abstractmethod
    def line_of(self, position: int, value: str) -> int | None:
        """Return the first line that has this value in this column."""

    def recover(self, error: duckdb.Error) -> None:
        """Handle a failure of `select`'s query: prepare another try, or raise a clear error."""
        raise self.context.engine_error(self.path, error) from error

    def verify(self) -> None:  # noqa: B027
        """Raise for damage that `select`'s query would not notice. It runs in parallel."""

    def has_rows(self) -> bool:
        return any("".join(row).strip() for row in self.sample)

    def declares_text(self, position: int) -> bool:
        """Tell whether the format marks a cell of this column as text."""
        return False

    def declares_fraction(self, position: int) -> bool:
        """Tell whether the format marks a cell of this column as a fractional number."""
        return False
