"""Writes the cleaned file: as an edited copy of the input if possible, or else as a new file."""

from collections.abc import Iterator
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, BinaryIO

import pyarrow as pa

from dqcli.commands.clean.data.arrow_types import MOST_DIGITS, typed
from dqcli.commands.clean.data.table_changes import Revision
from dqcli.commands.clean.table import Cell
from dqcli.io.formats.base import Rows, WriteOptions
from dqcli.io.formats.delimited.layout import NO_DELIMITER
from dqcli.io.formats.file_table import FileTable
from dqcli.io.formats.registry import format_of, suffix_of
from dqcli.io.formats.untyped_table import UntypedTable
from dqcli.model.kinds import Kind
from dqcli.model.tables import FileOptions

# The module of `rewrite` for a file's suffix. A format that has none is written as a new file.
_REWRITERS = dict.fromkeys(("csv", "tsv", "txt"), "delimited") | {
    "json": "json_records",
    "jsonl": "json_records",
    "parquet": "parquet",
    "xlsx": "excel",
}


class CleanedRows(Rows):
    """The cleaned table as text, with the kinds to give its columns in formats that have types."""

    def __init__(self, revision: Revision) -> None:
        names = revision.input.names
        super().__init__(names, (), [revision.input.written_kind(n) or Kind.TEXT for n in names])
        self._texts = pa.Table.from_arrays([revision.texts(name) for name in names], names)

    def __iter__(self) -> Iterator[tuple[Cell, ...]]:
        for batch in self._texts.to_batches(10_000):
            yield from zip(*(column.to_pylist() for column in batch.columns), strict=True)

    def to_arrow(self, digits: int = MOST_DIGITS) -> Any:
        columns = zip(self._texts.columns, self.kinds, strict=True)
        return pa.Table.from_arrays([typed(*column, digits) for column in columns], self.names)


def can_rewrite(inputs: list[Path], output: Path, options: FileOptions) -> bool:
    """Tell whether the output can be a copy of the input with some cells changed."""
    is_converted = options.delimiter or options.encoding or options.sheet
    is_alike = len(inputs) == 1 and _are_alike(inputs[0], output)
    return is_alike and not is_converted and _rewriter(output) is not None


def write_revision(revision: Revision, draft: BinaryIO, path: Path, options: FileOptions) -> None:
    file = revision.input.file
    if file and can_rewrite(file.paths, path, options):
        rewrite = resolve_name(f"{__package__}.rewrite.{_rewriter(path)}:rewrite")
        source = file.readers[0] if isinstance(file, UntypedTable) else file.paths[0]
        rewrite(source, revision, draft, path)
    else:
        layout = _write_options(file, path, options)
        format_of(path.name).write(CleanedRows(revision), draft, layout)


def _rewriter(path: Path) -> str | None:
    return _REWRITERS.get((suffix_of(path.name) or "csv").removesuffix(".gz"))


def _are_alike(one: Path, other: Path) -> bool:
    return type(format_of(one.name)) is type(format_of(other.name))


def _write_options(input: FileTable | None, path: Path, given: FileOptions) -> WriteOptions:
    """Return the layout of the first input file, overridden by the options that were given."""
    options = WriteOptions(path, sheet=given.sheet)
    if input and _are_alike(input.paths[0], path) and (own := input.layouts.get(input.paths[0])):
        delimiter = None if own.delimiter == NO_DELIMITER else own.delimiter
        options = WriteOptions(path, delimiter, own.encoding, own.line_end)
    if given.delimiter:
        options = options._replace(delimiter="\t" if len(given.delimiter) > 1 else given.delimiter)
    return options._replace(encoding=given.encoding) if given.encoding else options
