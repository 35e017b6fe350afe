"""Copies a JSON file record by record, changing only the characters of repaired values."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, TextIO

from dqcli.commands.clean.data.table_changes import Revision, RowChanges, row_mismatch
from dqcli.commands.clean.table import Cell
from dqcli.io.formats.json_records import JsonReader
from dqcli.io.formats.text_file import text_output
from dqcli.parsing.numbers import JSON_NUMBER

_NUMBER_TYPES = {"BIGINT", "UBIGINT", "DOUBLE"}
_BETWEEN = re.compile(r"[\s,:]*")
_decode = json.JSONDecoder(parse_int=str, parse_float=str).raw_decode


def rewrite(reader: JsonReader, revision: Revision, draft: BinaryIO, path: Path) -> None:
    with text_output(draft, path, reader.file.encoding) as out:
        out.writelines(_copied(reader, revision))


def _copied(reader: JsonReader, revision: Revision) -> Iterator[str]:
    """Yield the output's text. Writing is separate, so a full disk is not blamed on the input."""
    with reader.file.open() as stream:
        pieces = _lines(stream) if reader.is_lines else _objects(stream.read())
        try:
            yield from _revised(reader, revision, pieces)
        except json.JSONDecodeError as error:
            problem = f"this is not valid JSON ({error.msg})."
            raise reader.context.error(reader.path, problem) from None


def _revised(
    reader: JsonReader, revision: Revision, pieces: Iterator[tuple[str, str]]
) -> Iterator[str]:
    edits, is_kept, count = revision.edits(), revision.is_kept().tolist(), revision.input.count
    opening: str | None = None
    for row, (gap, record) in enumerate(pieces):
        if (row < count) != bool(record):
            raise row_mismatch(reader.path, row)
        # The first kept record follows the array's bracket, with no comma.
        opening = gap if row == 0 else opening
        if not record:
            yield gap
        elif is_kept[row]:
            yield gap if opening is None else opening
            yield _edited(reader, record, edits[row]) if row in edits else record
            opening = None


def _lines(stream: TextIO) -> Iterator[tuple[str, str]]:
    """Yield (preceding text, record) for JSON Lines, and finally the trailing text."""
    gap = ""
    for line in stream:
        if record := line.rstrip():
            yield gap, record
            gap = ""
        gap += line[len(record) :]
    yield gap, ""


def _objects(text: str) -> Iterator[tuple[str, str]]:
    """Like `_lines`, for an array of records."""
    end = 0
    while (start := text.find("{", end)) >= 0:
        gap, (_, end) = text[end:start], _decode(text, start)
        yield gap, text[start:end]
    yield text[end:], ""


def _edited(reader: JsonReader, record: str, edits: RowChanges) -> str:
    for at, change in edits.items():
        key = reader.keys[at]
        value = _written(change.new, reader.types[key])
        spans = dict(_members(record))
        if key in spans:
            start, end = spans[key]
        else:
            start = end = len(record[:-1].rstrip())
            value = f"{', ' if spans else ''}{json.dumps(key, ensure_ascii=False)}: {value}"
        record = record[:start] + value + record[end:]
    return record


def _members(record: str) -> Iterator[tuple[str, tuple[int, int]]]:
    """Yield each key of a record, with the span of its value."""
    end = record.index("{") + 1
    while record[start := _next_token(record, end)] != "}":
        key, end = _decode(record, start)
        _, end = _decode(record, start := _next_token(record, end))
        yield key, (start, end)


def _next_token(record: str, at: int) -> int:
    between = _BETWEEN.match(record, at)
    return between.end() if between else at


def _written(new: Cell, types: set[str]) -> str:
    """Format a new value: as a number, boolean or nested value only if its column has those."""
    is_number = new is not None and JSON_NUMBER.fullmatch(new) and types & _NUMBER_TYPES
    is_boolean = new in ("true", "false") and "BOOLEAN" in types
    is_nested = new is not None and types - {"NULL"} in ({"OBJECT"}, {"ARRAY"}) and _is_json(new)
    is_bare = is_number or is_boolean or is_nested
    return new if new and is_bare else json.dumps(new, ensure_ascii=False)


def _is_json(text: str) -> bool:
    try:
        return isinstance(json.loads(text), dict | list)
    except ValueError:
        return False
