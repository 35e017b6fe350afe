"""Writes the cleaned file: as an edited copy of the input if possible, or else as a new file."""

from pathlib import Path
from typing import BinaryIO

from dqcli.commands.clean.data.new_file import OutputFormat, OutputTable, format_of, write_new_file
from dqcli.commands.clean.data.revision import Revision
from dqcli.commands.clean.data.rewrite.delimited import rewrite_delimited
from dqcli.commands.clean.data.rewrite.json_records import rewrite_json
from dqcli.io.formats.delimited.layout import NO_DELIMITER
from dqcli.io.formats.delimited.reader import DelimitedReader
from dqcli.io.formats.file_reader import FileReader
from dqcli.io.formats.file_table import FileTable
from dqcli.io.formats.json_records import JsonReader
from dqcli.io.formats.untyped_table import UntypedTable
from dqcli.model.tables import FileOptions


def keeps_form(inputs: list[Path], output: Path, options: FileOptions) -> bool:
    """Whether the output can be a copy of the input with some cells changed."""
    is_respelled = options.delimiter or options.encoding or options.sheet
    return len(inputs) == 1 and _are_alike(inputs[0], output) and not is_respelled


def write_revision(revision: Revision, draft: BinaryIO, path: Path, options: FileOptions) -> None:
    file = revision.input.file
    if file is None or not keeps_form(file.paths, path, options):
        write_new_file(OutputTable.of(revision), draft, _form(file, path, options))
    elif isinstance(file, UntypedTable):
        _rewrite(file.parts[0], revision, draft, path)
    else:
        from dqcli.commands.clean.data.rewrite.parquet import rewrite_parquet

        rewrite_parquet(file.paths[0], revision, draft)


def _rewrite(part: FileReader, revision: Revision, draft: BinaryIO, path: Path) -> None:
    if isinstance(part, DelimitedReader):
        return rewrite_delimited(part, revision, draft, path)
    if isinstance(part, JsonReader):
        return rewrite_json(part, revision, draft, path)
    from dqcli.commands.clean.data.rewrite.excel import rewrite_workbook
    from dqcli.io.formats.excel.reader import SheetReader

    assert isinstance(part, SheetReader)
    return rewrite_workbook(part, revision, draft)


def _are_alike(one: Path, other: Path) -> bool:
    return len(formats := {format_of(one), format_of(other)}) == 1 or formats == {"csv", "txt"}


def _form(input: FileTable | None, path: Path, options: FileOptions) -> OutputFormat:
    """Return the output's format: that of the first input file, overridden by the options."""
    form = OutputFormat(path, sheet=options.sheet)
    if input and _are_alike(input.paths[0], path) and (own := input.layouts.get(input.paths[0])):
        delimiter = None if own.delimiter == NO_DELIMITER else own.delimiter
        form = OutputFormat(path, delimiter, own.encoding, own.line_end)
    if options.delimiter:
        form = form._replace(delimiter="\t" if len(options.delimiter) > 1 else options.delimiter)
    return form._replace(encoding=options.encoding) if options.encoding else form
