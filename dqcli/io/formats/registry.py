"""The one reader of files, which every command shares."""

from collections.abc import Callable
from pathlib import Path

import duckdb

from dqcli.io.formats.delimited import DelimitedPart
from dqcli.io.formats.json_records import JsonPart
from dqcli.io.formats.numbers import check_marks
from dqcli.io.formats.parquet import ParquetTable
from dqcli.io.formats.parsed import ParsedTable
from dqcli.io.formats.part import Part
from dqcli.io.formats.paths import find_paths
from dqcli.io.formats.table import FileTable
from dqcli.io.formats.workspace import Workspace
from dqcli.model.tables import Table


def open_file(
    db: duckdb.DuckDBPyConnection, table: Table, scratch: Callable[[], Path]
) -> FileTable:
    """The file or glob that `table` names. `scratch` gives a folder that the caller deletes."""
    work = Workspace(db, table, scratch)
    check_marks(table.file)
    paths = find_paths(table)
    suffix = table.name.lower().removesuffix(".gz").rpartition(".")[2]
    if suffix == "parquet":
        return ParquetTable(work, paths)
    open_part = _part_type(suffix)
    return ParsedTable(work, [open_part(work, path) for path in paths])


def _part_type(suffix: str) -> type[Part]:
    if suffix == "xlsx":
        from dqcli.io.formats.workbook import SheetPart

        return SheetPart
    return JsonPart if suffix in ("json", "jsonl") else DelimitedPart
