"""Writes a file: in the form that the input came in where it can, and else afresh."""

import csv
import json
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import pyarrow as pa

from dqcli.clean.data.delimited import rewrite_delimited
from dqcli.clean.data.input import Texts
from dqcli.clean.data.json_records import NUMBER, rewrite_json
from dqcli.clean.data.revision import Revision
from dqcli.clean.data.text import as_text
from dqcli.clean.data.values import typed
from dqcli.clean.table import Cell
from dqcli.engine.files.delimited import DelimitedPart
from dqcli.engine.files.json_records import JsonPart
from dqcli.engine.files.layout import NO_DELIMITER
from dqcli.engine.files.parsed import ParsedTable
from dqcli.model.errors import MeasureError
from dqcli.model.kinds import Kind
from dqcli.model.tables import FileOptions

_SHEET_ROWS = 1_048_575


class Contents(NamedTuple):
    """Columns of text, and the kinds of those that are to have a type where a format has types."""

    texts: Mapping[str, Texts]
    kinds: Mapping[str, Kind | None] = {}

    @classmethod
    def of(cls, revision: Revision) -> "Contents":
        names = revision.input.names
        kinds = {name: revision.input.written_kind(name) for name in names}
        return cls({name: revision.texts(name) for name in names}, kinds)

    def typed(self) -> Any:
        columns = [typed(texts, self.kinds.get(name)) for name, texts in self.texts.items()]
        return pa.Table.from_arrays(columns, list(self.texts))

    def rows(self) -> Iterator[tuple[Cell, ...]]:
        for batch in pa.Table.from_pydict(dict(self.texts)).to_batches(10_000):
            yield from zip(*(column.to_pylist() for column in batch.columns), strict=True)


def format_of(path: Path) -> str:
    return path.name.lower().removesuffix(".gz").rpartition(".")[2]


def keeps_form(inputs: list[Path], output: Path, options: FileOptions) -> bool:
    """Whether the output can be a copy of the input with some cells changed."""
    formats = {format_of(path) for path in (*inputs, output)}
    is_alike = len(formats) == 1 or formats == {"csv", "txt"}
    is_respelled = options.delimiter or options.encoding or options.sheet
    return len(inputs) == 1 and is_alike and not is_respelled


def write_revision(revision: Revision, draft: BinaryIO, path: Path, options: FileOptions) -> None:
    file = revision.input.file
    if file is None or not keeps_form(file.paths, path, options):
        layout = file and format_of(file.paths[0]) == format_of(path) and file.layouts
        own = next(iter(layout.values())).delimiter if layout else None
        delimiter = options.delimiter or (None if own == NO_DELIMITER else own)
        options = FileOptions(delimiter=delimiter, encoding=options.encoding, sheet=options.sheet)
        write_contents(Contents.of(revision), draft, path, options)
    elif not isinstance(file, ParsedTable):
        from dqcli.clean.data.parquet import rewrite_parquet

        rewrite_parquet(file.paths[0], revision, draft)
    elif isinstance(part := file.parts[0], DelimitedPart):
        rewrite_delimited(part, revision, draft, path)
    elif isinstance(part, JsonPart):
        rewrite_json(part, revision, draft, path)
    else:
        from dqcli.clean.data.workbook import rewrite_workbook

        rewrite_workbook(part, revision, draft)  # type: ignore[arg-type]


def is_delimited(path: Path) -> bool:
    return format_of(path) not in _WRITERS


def write_contents(contents: Contents, draft: BinaryIO, path: Path, options: FileOptions) -> None:
    _WRITERS.get(format_of(path), _delimited)(contents, draft, path, options)


def _delimited(contents: Contents, draft: BinaryIO, path: Path, options: FileOptions) -> None:
    delimiter = options.delimiter or ("\t" if format_of(path) == "tsv" else ",")
    with as_text(draft, path, options.encoding or "utf-8") as out:
        writer = csv.writer(out, delimiter="\t" if delimiter in (r"\t", "tab") else delimiter)
        writer.writerow(contents.texts)
        writer.writerows(contents.rows())


def _json(contents: Contents, draft: BinaryIO, path: Path, options: FileOptions) -> None:
    keys = [json.dumps(name, ensure_ascii=False) for name in contents.texts]
    kinds = [contents.kinds.get(name) for name in contents.texts]
    is_array = format_of(path) == "json"
    with as_text(draft, path, options.encoding or "utf-8") as out:
        out.write("[\n" * is_array)
        for number, row in enumerate(contents.rows()):
            members = (
                f"{k}: {_json_value(*rest)}" for k, *rest in zip(keys, row, kinds, strict=True)
            )
            out.write((",\n" if is_array else "\n") * bool(number) + f"{{{', '.join(members)}}}")
        out.write("\n]\n" if is_array else "\n")


def _json_value(cell: Any, kind: Any) -> str:
    is_number = cell and kind and kind.is_number and NUMBER.fullmatch(cell)
    is_bare = is_number or (kind is Kind.BOOLEAN and cell in ("true", "false"))
    return str(cell) if is_bare else json.dumps(cell, ensure_ascii=False)


def _parquet(contents: Contents, draft: BinaryIO, path: Path, options: FileOptions) -> None:
    import pyarrow.parquet as pq

    table = contents.typed()
    plain = [f.with_type(pa.string()) if f.type == pa.large_string() else f for f in table.schema]
    pq.write_table(table.cast(pa.schema(plain)), draft)


def _workbook(contents: Contents, draft: BinaryIO, path: Path, options: FileOptions) -> None:
    from xlsxwriter import Workbook

    from dqcli.clean.data.workbook import is_spreadsheet_number

    numeric = [bool((kind := contents.kinds.get(n)) and kind.is_number) for n in contents.texts]
    with Workbook(draft, {"in_memory": True}) as book:
        sheet = book.add_worksheet(options.sheet)
        for line, row in enumerate([tuple(contents.texts), *contents.rows()]):
            for at, cell in enumerate(row):
                is_number = cell and line and numeric[at] and is_spreadsheet_number(cell)
                write = sheet.write_number if is_number else sheet.write_string
                if cell is not None and write(line, at, float(cell) if is_number else cell):
                    raise MeasureError(
                        f"Row {line:,} does not fit in {path.name}: a sheet holds {_SHEET_ROWS:,} "
                        "rows, and a cell 32,767 characters. Write it as CSV or Parquet."
                    )


_WRITERS: dict[str, Callable[[Contents, BinaryIO, Path, FileOptions], None]] = {
    "json": _json,
    "jsonl": _json,
    "parquet": _parquet,
    "xlsx": _workbook,
}
