"""The interface of a file format. Importing it loads neither DuckDB nor Arrow."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple

from dqcli.model.errors import MeasureError
from dqcli.model.kinds import Kind

if TYPE_CHECKING:
    from dqcli.io.formats.context import ReadContext
    from dqcli.io.formats.file_table import FileTable


class Rows:
    """The rows to write to a new file.

    `kinds` tells what each column's text stands for, to a format that has types.
    """

    def __init__(
        self, names: Sequence[str], rows: Iterable[Sequence[Any]], kinds: Sequence[Kind] = ()
    ) -> None:
        self.names = list(names)
        self.kinds = kinds or [Kind.TEXT] * len(names)
        self._rows = rows

    def __iter__(self) -> Iterator[Sequence[Any]]:
        return iter(self._rows)

    def to_arrow(self) -> Any:
        """Return the rows as an Arrow table, in which a column without values is text."""
        import pyarrow as pa

        columns = [*zip(*self, strict=True)] or [()] * len(self.names)
        arrays = (pa.array(c, pa.string() if c.count(None) == len(c) else None) for c in columns)
        return pa.table(list(arrays), self.names)


class WriteOptions(NamedTuple):
    """How to write a new file. `path` is its final name, while the bytes go to a draft."""

    path: Path
    delimiter: str | None = None
    encoding: str = "utf-8"
    line_end: str = "\n"
    sheet: str | None = None
    escape_formulas: bool = False


class FileFormat:
    """A file format. A subclass is registered under its suffixes, in `registry.FORMATS`."""

    copy_options: str | None = None
    """The options of DuckDB's COPY, if it can write the format straight from a query."""
    max_rows: int | None = None
    """The most rows that a file holds, besides its header."""

    def read(self, context: "ReadContext", paths: list[Path]) -> "FileTable":
        """Open one or more files as one table."""
        raise NotImplementedError

    def write(self, rows: Rows, draft: BinaryIO, options: WriteOptions) -> None:
        """Write a new file."""
        raise MeasureError(
            f"Files like {options.path.name} can only be read. Write the output as CSV or Parquet."
        )
