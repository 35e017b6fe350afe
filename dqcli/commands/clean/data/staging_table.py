"""Loads the cleaned rows into the local engine, to measure them before they are written."""

from collections.abc import Collection

import numpy as np
import pyarrow as pa

from dqcli.commands.clean.data.arrow_types import typed
from dqcli.commands.clean.data.table_changes import Revision
from dqcli.io.formats.context import ReadContext
from dqcli.io.formats.file_table import FileTable
from dqcli.io.sources.file import OpenFile
from dqcli.io.sources.open_sources import Sources
from dqcli.model.kinds import Kind
from dqcli.model.tables import Table
from dqcli.sql.columns import Column, ColumnType
from dqcli.sql.relation import Relation

ROW = "dq_row"


class StagingTable(OpenFile):
    """The cleaned rows as a table. If `numbered`, `ROW` indexes the revision's rows."""

    def __init__(
        self, sources: Sources, table: Table, revision: Revision, names: list[str], numbered: bool
    ) -> None:
        self._revision, self.names, self._is_numbered = revision, names, numbered
        super().__init__(sources.local(), table, sources.scratch)

    def _open(self, context: ReadContext) -> FileTable:
        return _StagedRows(context, self._revision, self.names)

    def relation(self, columns: Collection[str]) -> Relation:
        relation = super().relation(columns)
        if self._is_numbered:
            relation.columns[ROW] = Column(ROW, ColumnType(Kind.INTEGER))
        return relation


class _StagedRows(FileTable):
    """The rows in DuckDB. They keep the input's formats, but their types are inferred again."""

    def __init__(self, context: ReadContext, revision: Revision, names: list[str]) -> None:
        input = revision.input
        self._original = input.file
        super().__init__(context, input.file.paths if input.file else [], names)
        if input.file:
            self.number_format = input.file.number_format
            self.date_formats = input.file.date_formats
        kinds = {name: input.stored_kind(name) for name in self.names}
        columns = {self.identifier(n): typed(revision.texts(n), kind) for n, kind in kinds.items()}
        numbers = {ROW: np.arange(len(revision.rows))}
        self._table, types = context.load_arrow(pa.table(columns | numbers))
        self.native = {name: types[at] for at, name in enumerate(names) if kinds[name]}

    def _read(self, columns: Collection[str]) -> str:
        return self._table

    def _declares_text(self, name: str) -> bool:
        return self._original is not None and self._original._declares_text(name)
