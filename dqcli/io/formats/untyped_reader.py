"""The base of the readers of formats without types: delimited text, JSON and Excel."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import duckdb

from dqcli.io.file_version import file_version
from dqcli.io.formats.context import ReadContext
from dqcli.io.formats.delimited.layout import Layout
from dqcli.io.formats.duckdb_sql import paths_sql
from dqcli.io.formats.header import Row
from dqcli.io.formats.paths import CHANGED, is_gzip


class ReadFunction(NamedTuple):
    """One of DuckDB's table functions that read text, and its options."""

    name: str
    options: str

    def call(self, paths: Sequence[Path]) -> str:
        """Return SQL that reads these files, which must be all gzipped or all plain."""
        compression = "gzip" if is_gzip(paths[0]) else "uncompressed"
        return (
            f"{self.name}({paths_sql(paths)}, compression = '{compression}', "
            f"hive_partitioning = false, {self.options})"
        )


class ReadSource(NamedTuple):
    """A file or its temporary copy, and the function that reads it."""

    path: Path
    function: ReadFunction


class FileReader(ABC):
    """Finds one file's column names, and tells DuckDB how to read its cells as text."""

    names: list[str]
    sample: Sequence[Row] = ()
    layout: Layout | None = None

    def __init__(self, context: ReadContext, path: Path) -> None:
        self.context = context
        self.path = path
        self._version = file_version(path)

    def check_unchanged(self) -> None:
        if file_version(self.path) != self._version:
            raise self.context.error(self.path, CHANGED)

    @abstractmethod
    def select(self, positions: Sequence[int]) -> tuple[ReadSource, str]:
        """Return a source, and a query for these columns of it that calls it `records`."""

    @abstractmethod
    def recover(self, error: duckdb.Error) -> None:
        """Handle a failure of `select`'s query: prepare another try, or raise a clear error."""

    @abstractmethod
    def line_of(self, position: int, value: str) -> int | None:
        """Return the first line that has this value in this column."""

    @abstractmethod
    def verify(self) -> None:
        """Raise for damage that `select`'s query would not notice. It runs in parallel."""

    def has_rows(self) -> bool:
        return any("".join(row).strip() for row in self.sample)

    def declares_text(self, position: int) -> bool:
        """Tell whether the format marks a cell of this column as text."""
        return False

    def declares_fraction(self, position: int) -> bool:
        """Tell whether the format marks a cell of this column as a fractional number."""
        return False
