"""The xlsx format. Its reader and its writer each import a library of their own."""

from pathlib import Path
from typing import BinaryIO

from dqcli.io.formats.base import FileFormat, Rows, WriteOptions
from dqcli.io.formats.context import ReadContext
from dqcli.io.formats.untyped_table import UntypedTable


class Excel(FileFormat):
    max_rows = 2**20 - 1

    def read(self, context: ReadContext, paths: list[Path]) -> UntypedTable:
        from dqcli.io.formats.excel.reader import SheetReader

        return UntypedTable(context, [SheetReader(context, path) for path in paths])

    def write(self, rows: Rows, draft: BinaryIO, options: WriteOptions) -> None:
        from dqcli.io.formats.excel.writer import write_workbook

        write_workbook(rows, draft, options)
