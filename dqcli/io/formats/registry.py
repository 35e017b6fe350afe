"""The one reader of files, which every command shares."""

from collections.abc import Callable
from pathlib import Path

import duckdb

from dqcli.io.formats.context import ReadContext
from dqcli.io.formats.delimited.reader import DelimitedReader
from dqcli.io.formats.file_reader import FileReader
from dqcli.io.formats.file_table import FileTable
from dqcli.io.formats.inference.numbers import check_marks
from dqcli.io.formats.json_records import JsonReader
from dqcli.io.formats.parquet import ParquetTable
from dqcli.io.formats.paths import find_paths
from dqcli.io.formats.untyped_table import UntypedTable
from dqcli.model.tables import Table


def open_file(
    db: duckdb.DuckDBPyConnection, table: Table, scratch: Callable[[], Path]
) -> FileTable:
    """The file or glob that `table` names. `scratch` gives a folder that the caller deletes."""
    work = ReadContext(db, table, scratch)
    check_marks(table.file)
    paths = find_paths(table)
    suffix = table.name.lower().removesuffix(".gz").rpartition(".")[2]
    if suffix == "parquet":
        return ParquetTable(work, paths)
    open_part = _part_type(suffix)
    return UntypedTable(work, [open_part(work, path) for path in paths])


def _part_type(suffix: str) -> type[FileReader]:
    if suffix == "xlsx":
        from dqcli.io.formats.excel.reader import SheetReader

        return SheetReader
    return JsonReader if suffix in ("json", "jsonl") else DelimitedReader
