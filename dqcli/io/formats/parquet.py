"""The Parquet format, whose files DuckDB queries in place."""

from collections.abc import Collection, Iterator
from itertools import groupby
from pathlib import Path
from typing import BinaryIO, NamedTuple

import duckdb

from dqcli.io.formats.base import FileFormat, Rows, WriteOptions
from dqcli.io.formats.context import ReadContext
from dqcli.io.formats.duckdb_sql import null_if_in, paths_sql, quoted
from dqcli.io.formats.file_table import FileTable
from dqcli.model.tables import column_names, fold_name
from dqcli.sql.dialects.duckdb import DuckDB


class _StoredColumn(NamedTuple):
    name: str
    digits: int
    """The precision of a decimal, or else 0."""


class Parquet(FileFormat):
    copy_options = "FORMAT parquet"

    def read(self, context: ReadContext, paths: list[Path]) -> FileTable:
        return ParquetTable(context, paths)

    def write(self, rows: Rows, draft: BinaryIO, options: WriteOptions) -> None:
        import pyarrow as pa
        import pyarrow.parquet as pq

        table, large = rows.to_arrow(), pa.large_string()
        plain = [f.with_type(pa.string()) if f.type == large else f for f in table.schema]
        pq.write_table(table.cast(pa.schema(plain)), draft)


class ParquetTable(FileTable):
    def __init__(self, context: ReadContext, paths: list[Path]) -> None:
        super().__init__(context, paths, [])
        context.watch(*paths)
        self._files = paths_sql(paths)
        partitions = self._partition_keys()
        self._source = (
            f"read_parquet({self._files}, union_by_name = {len(paths) > 1}, "
            f"hive_partitioning = {bool(partitions)})"
        )
        try:
            described = context.run(f"DESCRIBE FROM {self._source}")
            stored = self._stored_columns()
        except duckdb.Error as error:
            raise context.engine_error(Path(context.table.name), error) from error
        columns = {file: [column.name for column in own] for file, own in stored.items()}
        types = {identifier: type_name for identifier, type_name, *_ in described}
        self._identifiers = _identify(list(types), list(columns.values()), partitions)
        self.names = list(self._identifiers)
        self.native = {name: types[self._identifiers[name]] for name in self.names}
        context.check_width(paths[0], len(self.names))
        if len(paths) > 1:
            self._find_missing(columns, partitions)
        self._refuse_long_decimals(stored)
        self._apply_nulls()

    def check_unchanged(self) -> None:
        self._context.check_unchanged()

    def _read(self, columns: Collection[str]) -> str:
        return self._source

    def _partition_keys(self) -> set[str]:
        """Return the keys of the `key=value` folders that a glob or a folder reaches into."""
        named = (Path(self._context.table.folder) / self._context.table.name).absolute().parts
        folders = {part for path in self.paths for part in path.parent.parts}.difference(named)
        return {folder.partition("=")[0] for folder in folders if "=" in folder}

    def _stored_columns(self) -> dict[str, list[_StoredColumn]]:
        """Return each file's top-level columns, as its footer has them."""
        wanted = "file_name, name, coalesce(precision, 0), coalesce(num_children, 0)"
        nodes = self._context.run(f"SELECT {wanted} FROM parquet_schema({self._files})")
        by_file = groupby(nodes, key=lambda node: str(node[0]))
        return {file: list(_top_level(tree)) for file, tree in by_file}

    def _refuse_long_decimals(self, stored: dict[str, list[_StoredColumn]]) -> None:
        """Mark decimals of over 38 digits unreadable, since DuckDB would round them."""
        for file, own in stored.items():
            long = {fold_name(name) for name, digits in own if digits > DuckDB.max_digits}
            for name in self.names if long else ():
                if fold_name(name) in long:
                    problem = (
                        f"'{name}' is a decimal of over {DuckDB.max_digits} digits, which cannot "
                        "be read exactly. Save it as a shorter decimal, or as text."
                    )
                    self.unreadable[name] = Path(file), problem

    def _find_missing(self, columns: dict[str, list[str]], partitions: set[str]) -> None:
        footers = f"SELECT file_name FROM parquet_file_metadata({self._files}) WHERE num_rows > 0"
        for (file,) in self._context.run(footers):
            held = set(map(fold_name, (*columns[file], *partitions)))
            for name in self.names:
                if fold_name(self.identifier(name)) not in held and fold_name(name) not in held:
                    self._note_missing(name, Path(file))

    def _apply_nulls(self) -> None:
        words = self.options.nulls
        texts = [quoted(self.identifier(n)) for n in self.names if self.native[n] == "VARCHAR"]
        if words and texts:
            view = self._context.new_name()
            cells = ", ".join(f"{null_if_in(words, text)} AS {text}" for text in texts)
            self._context.run(
                f"CREATE VIEW {view} AS SELECT * REPLACE ({cells}) FROM {self._source}"
            )
            self._source = view


def _top_level(tree: Iterator[tuple[str, str, int, int]]) -> Iterator[_StoredColumn]:
    """Yield the root's children, from a schema listed depth first."""
    next(tree)
    nested = 0
    for _, name, digits, children in tree:
        if nested:
            nested -= 1
        else:
            yield _StoredColumn(name, digits)
        nested += children


def _identify(identifiers: list[str], files: list[list[str]], keys: set[str]) -> dict[str, str]:
    """Map names to DuckDB's identifiers. It renames a column that differs only in case."""
    first = files[0]
    # It also makes columns of `key=value` folders that lie above the table.
    real = keys.union(*files)
    others = [name for name in identifiers[len(first) :] if name in real]
    names = column_names([*first, *others])
    return dict(zip(names, [*identifiers[: len(first)], *others], strict=True))
