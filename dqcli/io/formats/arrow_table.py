"""An Arrow table as a file's table, for formats that a library reads and DuckDB does not."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

from dqcli.io.formats.context import ReadContext
from dqcli.io.formats.file_table import FileTable
from dqcli.model.tables import column_names


class ArrowTable(FileTable):
    """A copy in DuckDB of the rows that were read from `paths`."""

    def __init__(self, context: ReadContext, paths: list[Path], rows: Any) -> None:
        super().__init__(context, paths, column_names(rows.column_names))
        identifiers = list(map(self.identifier, self.names))
        self._table, types = context.load_arrow(rows.rename_columns(identifiers))
        self.native = dict(zip(self.names, types, strict=True))

    def _read(self, columns: Collection[str]) -> str:
        return self._table
