"""The CSV and TSV formats. They differ only in writing, since a reader detects the delimiter."""

from itertools import chain
from pathlib import Path
from typing import BinaryIO

from dqcli.io.formats.base import FileFormat, Rows, WriteOptions
from dqcli.io.formats.context import ReadContext
from dqcli.io.formats.delimited.reader import DelimitedReader
from dqcli.io.formats.delimited.writer import write_delimited
from dqcli.io.formats.text_file import text_output
from dqcli.io.formats.untyped_table import UntypedTable


class Csv(FileFormat):
    delimiter = ","
    copy_options = "FORMAT csv, HEADER"

    def read(self, context: ReadContext, paths: list[Path]) -> UntypedTable:
        return UntypedTable(context, [DelimitedReader(context, path) for path in paths])

    def write(self, rows: Rows, draft: BinaryIO, options: WriteOptions) -> None:
        with text_output(draft, options.path, options.encoding) as out:
            write_delimited(
                out,
                chain([rows.names], rows),
                options.delimiter or self.delimiter,
                options.line_end,
                escape_formulas=options.escape_formulas,
            )


class Tsv(Csv):
    delimiter = "\t"
    copy_options = "FORMAT csv, HEADER, DELIMITER '\t'"
