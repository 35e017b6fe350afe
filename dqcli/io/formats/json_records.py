"""The JSON formats: an array of objects, or one object a line. Each key is a column."""

import json
import re
from collections import deque
from collections.abc import Sequence
from itertools import compress, islice
from pathlib import Path
from typing import Any, BinaryIO, NoReturn

import duckdb

from dqcli.io.formats.base import FileFormat, Rows, WriteOptions
from dqcli.io.formats.context import MAX_COLUMNS, ReadContext
from dqcli.io.formats.duckdb_sql import literal, literals, null_if_in
from dqcli.io.formats.text_file import TextFile, text_output
from dqcli.io.formats.untyped_reader import FileReader, ReadSource
from dqcli.io.formats.untyped_table import UntypedTable
from dqcli.model.kinds import Kind
from dqcli.model.tables import column_names
from dqcli.parsing.numbers import JSON_NUMBER

MAX_RECORD = 16_000_000

_NESTED = {"OBJECT", "ARRAY"}
_EXPECTED = "It must hold an array of objects, or one object a line."
_NUMBER_AFTER_KEY = r"\s*:\s*([-+.0-9eE]+)"
_KEYS = "CASE WHEN starts_with(json, '{') THEN json_keys(json) END"
_BAD_RECORDS = {
    "keys IS NULL": f"a record is not an object. {_EXPECTED}",
    "len(keys) > list_unique(keys)": "a record has the same key twice.",
}


class Json(FileFormat):
    copy_options = "FORMAT json, ARRAY"
    # What is written before, between and after the records.
    punctuation = ("[\n", ",\n", "\n]\n")

    def read(self, context: ReadContext, paths: list[Path]) -> UntypedTable:
        return UntypedTable(context, [JsonReader(context, path) for path in paths])

    def write(self, rows: Rows, draft: BinaryIO, options: WriteOptions) -> None:
        keys = [f"{json.dumps(name, ensure_ascii=False)}: " for name in rows.names]
        start, between, end = self.punctuation
        with text_output(draft, options.path, options.encoding) as out:
            out.write(start)
            for number, row in enumerate(rows):
                members = ", ".join(map(_member, keys, row, rows.kinds))
                out.write(f"{between if number else ''}{{{members}}}")
            out.write(end)


class JsonLines(Json):
    copy_options = "FORMAT json"
    punctuation = ("", "\n", "\n")


class JsonReader(FileReader):
    def __init__(self, context: ReadContext, path: Path) -> None:
        super().__init__(context, path)
        self.file = TextFile(context, path, MAX_RECORD)
        form = self._find_format()
        self.is_lines, self._is_array = form == "newline_delimited", form == "array"
        readable = path if self.file.is_utf8 else self.file.utf8_copy()
        options = f"format = '{form}', maximum_object_size = {MAX_RECORD}"
        self._source = ReadSource(readable, "read_json_objects", options)
        self._records = self._source.call()
        self.types = self._key_types()
        self.keys = list(self.types)
        self.names = column_names(self.keys)
        if not self._is_array and ".jsonl" not in path.name.lower():
            self._refuse_wrapper()

    def _find_format(self) -> str:
        """Return DuckDB's name for the way in which the records follow each other."""
        start = "".join(islice(filter(str.strip, self.file.blocks()), 4)).strip()
        if not start:
            raise self.context.error(self.path, "the file is empty.")
        if not start.startswith("["):
            first = start.partition("\n")[0].rstrip()
            is_lines = first.startswith("{") and first.endswith("}") and "\r" not in first
            return "newline_delimited" if is_lines else "unstructured"
        # DuckDB accepts an array that was cut off after a comma.
        [end] = deque(filter(None, map(str.rstrip, self.file.blocks())), maxlen=1)
        if not end.endswith("]"):
            raise self.context.error(self.path, f"its array is not closed at the end. {_EXPECTED}")
        return "array"

    def _key_types(self) -> dict[str, set[str]]:
        """Return each key's JSON types in the whole file, since a key may first appear late."""
        shapes = f"""SELECT DISTINCT json_type(json, '$.*') AS types, {_KEYS} AS keys
            FROM {self._records}"""
        pairs = "SELECT unnest(keys) AS key, unnest(types) AS type FROM shapes"
        # A key has at most eight types, and past the limit their number is all that matters.
        some_pairs = f"SELECT DISTINCT key, type FROM ({pairs}) LIMIT {8 * MAX_COLUMNS + 1}"
        [(found, *flags)] = self._run(
            f"""WITH shapes AS MATERIALIZED ({shapes})
            SELECT (SELECT list([key, type]) FROM ({some_pairs})),
                {", ".join(f"bool_or({condition})" for condition in _BAD_RECORDS)} FROM shapes"""
        )
        for condition in compress(_BAD_RECORDS, flags):
            self._refuse_record(condition)
        types: dict[str, set[str]] = {key: set() for (keys,) in self._first_keys() for key in keys}
        for key, type_name in sorted(found or ()):
            types.setdefault(key, set()).add(type_name)
        self.context.check_width(self.path, len(types))
        return types

    def _refuse_record(self, condition: str) -> NoReturn:
        keyed = f"SELECT json, {_KEYS} AS keys FROM {self._records}"
        [(record,)] = self._run(f"SELECT json FROM ({keyed}) WHERE {condition} LIMIT 1")
        lines = enumerate(self.file.lines() if self.is_lines else (), 1)
        line = next((at for at, text in lines if text.strip() == record.strip()), None)
        raise self.context.error(self.path, _BAD_RECORDS[condition], line=line, quoting=record)

    def _refuse_wrapper(self) -> None:
        """Refuse a table that is wrapped in one object, which would be read as one full row."""
        is_nested = self.types and all(types <= _NESTED for types in self.types.values())
        if is_nested and len(self._first_keys()) == 1:
            problem = (
                f"it is one object with nothing but lists or objects in it. {_EXPECTED} "
                "From pandas, write it with orient='records'."
            )
            raise self.context.error(self.path, problem)

    def _first_keys(self) -> list[Any]:
        return self._run(f"SELECT json_keys(json) FROM {self._records} LIMIT 100")

    def _run(self, sql: str) -> list[Any]:
        try:
            return self.context.run(sql)
        except duckdb.InvalidInputException as error:
            self.recover(error)
        except duckdb.Error as error:
            raise self.context.engine_error(self.path, error) from error

    def has_rows(self) -> bool:
        return bool(self.keys or self._first_keys())

    def select(self, positions: Sequence[int]) -> tuple[ReadSource, str]:
        if not positions or not self.keys:
            return self._source, f"SELECT {'NULL, ' * len(positions)} NULL FROM records"
        keys = [self.keys[at] for at in positions]
        values = f"json_extract_string(json, [{literals(map(_pointer, keys))}])"
        cells = [f"v[{at}]" for at in range(1, len(keys) + 1)]
        typed = ", ".join(
            _exact_number(cell, key) if "DOUBLE" in self.types[key] else f"nullif({cell}, '')"
            for cell, key in zip(cells, keys, strict=True)
        )
        return self._source, f"SELECT {typed} FROM (SELECT json, {values} AS v FROM records)"

    def verify(self) -> None:
        # An array may be one long line, and has been read to its end.
        if not self._is_array:
            self.file.verify()

    def declares_fraction(self, position: int) -> bool:
        return "DOUBLE" in self.types[self.keys[position]]

    def declares_text(self, position: int) -> bool:
        if "VARCHAR" not in self.types[self.keys[position]]:
            return False
        pointer = literal(_pointer(self.keys[position]))
        text = null_if_in(
            ("", *self.context.options.nulls), f"json_extract_string(json, {pointer})"
        )
        is_string = f"json_type(json, {pointer}) = 'VARCHAR' AND {text} IS NOT NULL"
        return bool(self._run(f"SELECT 1 FROM {self._records} WHERE {is_string} LIMIT 1"))

    def line_of(self, position: int, value: str) -> int | None:
        spellings = (value, value.replace("/", r"\/"))
        with self.file.open() as stream:
            lines = enumerate(stream, 1)
            return next((at for at, line in lines if any(one in line for one in spellings)), None)

    def recover(self, error: duckdb.Error) -> NoReturn:
        """Raise an error that names the broken line, which DuckDB's message does not."""
        if self.is_lines:
            for above, line in enumerate(self.file.lines()):
                self._check(line.strip() or "{}", above)
        else:
            with self.file.open() as stream:
                if len(text := stream.read(MAX_RECORD)) < MAX_RECORD:
                    self._check(text, 0)
        if "maximum_object_size" in str(error):
            problem = f"a record is longer than the limit of {MAX_RECORD:,} bytes. {_EXPECTED}"
            raise self.context.error(self.path, problem)
        raise self.context.engine_error(self.path, error) from error

    def _check(self, text: str, lines_above: int) -> None:
        try:
            json.loads(text, parse_int=str)
        except json.JSONDecodeError as error:
            problem = f"this is not valid JSON ({error.msg}). {_EXPECTED}"
            raise self.context.error(self.path, problem, line=lines_above + error.lineno) from None
        except RecursionError:
            return


def _member(key: str, cell: str | None, kind: Kind) -> str:
    is_number = cell and kind.is_number and JSON_NUMBER.fullmatch(cell)
    is_bare = is_number or (kind is Kind.BOOLEAN and cell in ("true", "false"))
    return f"{key}{cell if is_bare else json.dumps(cell, ensure_ascii=False)}"


def _pointer(key: str) -> str:
    """Return the JSON Pointer to a top-level key."""
    return "/" + key.replace("~", "~0").replace("/", "~1")


def _exact_number(cell: str, key: str) -> str:
    """Return SQL for a number's digits as typed, since DuckDB rounds it to a double."""
    names = {json.dumps(key, ensure_ascii=escaped) for escaped in (False, True)}
    spellings = (spelling for name in names for spelling in {name, name.replace("/", r"\/")})
    pattern = "|".join(map(re.escape, sorted(spellings)))
    arguments = f"json, {literal(f'(?:{pattern})' + _NUMBER_AFTER_KEY)}, 1"
    # A nested object may have the same key, so the digits must give the same double.
    is_same = f"lambda typed: try_cast(typed AS DOUBLE) = try_cast({cell} AS DOUBLE)"
    typed = f"list_filter(regexp_extract_all({arguments}), {is_same})[1]"
    return f"CASE WHEN {cell} NOT IN ('', 'NaN') THEN coalesce({typed}, {cell}) END"
