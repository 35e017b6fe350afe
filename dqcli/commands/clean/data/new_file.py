"""Writes columns of text as a new file, in the format that its extension names."""

import csv
import json
from collections.abc import Callable, Iterator, Mapping
from decimal import Decimal
from itertools import chain
from pathlib import Path
from types import SimpleNamespace
from typing import Any, BinaryIO, NamedTuple

import pyarrow as pa

from dqcli.commands.clean.data.arrow_types import (
    BARE_NUMBER,
    MOST_DIGITS,
    is_spreadsheet_number,
    typed,
)
from dqcli.commands.clean.data.input import Texts
from dqcli.commands.clean.data.revision import Revision
from dqcli.commands.clean.data.text_output import as_text
from dqcli.commands.clean.table import Cell
from dqcli.model.kinds import Kind


class OutputTable(NamedTuple):
    """Columns of text, with the kinds to give them in formats that have types."""

    texts: Mapping[str, Texts]
    kinds: Mapping[str, Kind | None] = {}

    @classmethod
    def of(cls, revision: Revision) -> "OutputTable":
        names = revision.input.names
        kinds = {name: revision.input.written_kind(name) for name in names}
        return cls({name: revision.texts(name) for name in names}, kinds)

    def typed(self, digits: int = MOST_DIGITS) -> Any:
        columns = [typed(texts, self.kinds.get(n), digits) for n, texts in self.texts.items()]
        return pa.Table.from_arrays(columns, list(self.texts))

    def rows(self) -> Iterator[tuple[Cell, ...]]:
        table = pa.Table.from_arrays(list(self.texts.values()), list(self.texts))
        for batch in table.to_batches(10_000):
            yield from zip(*(column.to_pylist() for column in batch.columns), strict=True)

    def column_kinds(self) -> list[Kind]:
        return [self.kinds.get(name) or Kind.TEXT for name in self.texts]


class OutputFormat(NamedTuple):
    """A new file's path, whose extension gives the format, and that format's options."""

    path: Path
    delimiter: str | None = None
    encoding: str = "utf-8"
    line_end: str = "\n"
    sheet: str | None = None


def format_of(path: Path) -> str:
    return path.name.lower().removesuffix(".gz").rpartition(".")[2]


def is_delimited(path: Path) -> bool:
    return format_of(path) not in _WRITERS


def write_new_file(contents: OutputTable, draft: BinaryIO, form: OutputFormat) -> None:
    _WRITERS.get(format_of(form.path), _delimited)(contents, draft, form)


def _delimited(contents: OutputTable, draft: BinaryIO, form: OutputFormat) -> None:
    delimiter = form.delimiter or ("\t" if format_of(form.path) == "tsv" else ",")
    with as_text(draft, form.path, form.encoding) as out:
        # csv quotes only the breaks in its own line end, so keep CRLF there and swap it after.
        lines: Any = SimpleNamespace(write=lambda line: out.write(line[:-2] + form.line_end))
        writer = csv.writer(lines, delimiter=delimiter)
        writer.writerow(contents.texts)
        writer.writerows(contents.rows())


def _json(contents: OutputTable, draft: BinaryIO, form: OutputFormat) -> None:
    keys = [f"{json.dumps(name, ensure_ascii=False)}: " for name in contents.texts]
    kinds = contents.column_kinds()
    is_array = format_of(form.path) == "json"
    start, between, end = ("[\n", ",\n", "\n]\n") if is_array else ("", "\n", "\n")
    with as_text(draft, form.path, form.encoding) as out:
        out.write(start)
        for number, row in enumerate(contents.rows()):
            members = ", ".join(map(_member, keys, row, kinds))
            out.write(f"{between if number else ''}{{{members}}}")
        out.write(end)


def _member(key: str, cell: Cell, kind: Kind) -> str:
    is_number = cell and kind.is_number and BARE_NUMBER.fullmatch(cell)
    is_bare = is_number or (kind is Kind.BOOLEAN and cell in ("true", "false"))
    return f"{key}{cell if is_bare else json.dumps(cell, ensure_ascii=False)}"


def _parquet(contents: OutputTable, draft: BinaryIO, form: OutputFormat) -> None:
    import pyarrow.parquet as pq

    table = contents.typed()
    plain = [f.with_type(pa.string()) if f.type == pa.large_string() else f for f in table.schema]
    pq.write_table(table.cast(pa.schema(plain)), draft)


def _workbook(contents: OutputTable, draft: BinaryIO, form: OutputFormat) -> None:
    from dqcli.io.formats.excel.writer import write_workbook

    def value(cell: Cell, kind: Kind) -> Cell | Decimal:
        return Decimal(cell) if cell and kind.is_number and is_spreadsheet_number(cell) else cell

    kinds = contents.column_kinds()
    rows = ([*map(value, row, kinds)] for row in contents.rows())
    write_workbook(chain([[*contents.texts]], rows), draft, form.path.name, form.sheet)


_WRITERS: dict[str, Callable[[OutputTable, BinaryIO, OutputFormat], None]] = {
    "json": _json,
    "jsonl": _json,
    "parquet": _parquet,
    "xlsx": _workbook,
}
