"""One file of a format without types, and how DuckDB gets its cells."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import duckdb

from dqcli.io.file_version import file_version
from dqcli.io.formats.context import ReadContext
from dqcli.io.formats.delimited.layout import Layout
from dqcli.io.formats.header import Row
from dqcli.io.formats.paths import CHANGED, is_gzip, paths_sql


class ReadFunction(NamedTuple):
    """One of DuckDB's functions that read text, and its options."""

    function: str
    options: str

    def call(self, paths: Sequence[Path]) -> str:
        """Files that are all compressed, or none. Their folders' names add no columns."""
        compression = "gzip" if is_gzip(paths[0]) else "uncompressed"
        return (
            f"{self.function}({paths_sql(paths)}, compression = '{compression}', "
            f"hive_partitioning = false, {self.options})"
        )


class ReadSource(NamedTuple):
    """The file itself or a copy, and what reads it."""

    path: Path
    reader: ReadFunction


class FileReader(ABC):
    """One file of a table."""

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
        """A source, and the query that gets the cells at these positions from its `records`."""

    @abstractmethod
    def recover(self, error: duckdb.Error) -> None:
        """After `select` failed: make its next SQL work, or raise the error that users see."""

    @abstractmethod
    def line_of(self, position: int, value: str) -> int | None:
        """The first line that has this value in this column."""

    @abstractmethod
    def verify(self) -> None:
        """Raise for a fault that `select` would not meet. It runs beside that query."""

    def has_rows(self) -> bool:
        return any("".join(row).strip() for row in self.sample)

    def declares_text(self, position: int) -> bool:
        """Whether the format itself says that a cell of this column is text."""
        return False

    def declares_fraction(self, position: int) -> bool:
        """Whether the format itself says that a cell of this column is a number with a point."""
        return False
