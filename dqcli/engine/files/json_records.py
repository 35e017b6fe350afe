"""JSON: an array of objects, or one object a line. Each key is a column."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

import duckdb

from dqcli.engine.files.parsed import Part
from dqcli.engine.files.paths import file_arguments, is_gzip
from dqcli.engine.files.text import TextFile
from dqcli.engine.files.workspace import Workspace, literal, literals, without
from dqcli.model.notation import NUMBER
from dqcli.model.tables import column_names

_CHUNK = 1 << 20
_LARGEST_DIAGNOSED = 20 * _CHUNK
_SHAPE = "It must hold an array of objects, or one object a line."


class JsonPart(Part):
    def __init__(self, work: Workspace, path: Path) -> None:
        super().__init__(work, path)
        self.file = TextFile(work, path)
        self._format = self._find_format()
        self.is_lines = self._format == "newline_delimited"
        readable = path if self.file.encoding == "utf-8" else self.file.utf8_copy()
        self._records = f"read_json_objects({file_arguments(readable)}, format = '{self._format}')"
        self.types = self._survey()
        self.keys = list(self.types)
        self.names = column_names(self.keys)

    def _find_format(self) -> str:
        with self.file.open() as stream:
            start = stream.read(_CHUNK).strip()
        if not start:
            raise self.work.error(self.path, "the file is empty.")
        if not start.startswith("["):
            first = start.partition("\n")[0].rstrip()
            is_lines = first.endswith("}") and "\r" not in first
            return "newline_delimited" if is_lines else "unstructured"
        # DuckDB accepts an array that was cut off after a comma.
        if not self._ending().endswith("]"):
            raise self.work.error(self.path, f"its array is not closed at the end. {_SHAPE}")
        return "array"

    def _ending(self) -> str:
        end = ""
        with self.file.open("replace") as stream:
            if self.file.encoding == "utf-8" and not is_gzip(self.path):
                stream.seek(max(0, self.path.stat().st_size - _CHUNK))
            while text := stream.read(_CHUNK):
                end = text.rstrip() or end
        return end

    def _survey(self) -> dict[str, set[str]]:
        """Each key's types in the whole file, since a key may first appear in the last record."""
        shapes = f"""SELECT DISTINCT json_type(json, '$.*') AS types,
            CASE WHEN starts_with(json, '{{') THEN json_keys(json) END AS keys
            FROM {self._records}"""
        pairs = "SELECT unnest(keys) AS key, unnest(types) AS type FROM shapes"
        [(found, has_others, has_repeats)] = self._run(
            f"""WITH shapes AS MATERIALIZED ({shapes})
            SELECT (SELECT list(DISTINCT [key, type]) FROM ({pairs})),
                bool_or(keys IS NULL), bool_or(len(keys) > list_unique(keys)) FROM shapes"""
        )
        if has_others:
            raise self.work.error(self.path, f"one of its records is not an object. {_SHAPE}")
        if has_repeats:
            raise self.work.error(self.path, "one of its records has the same key twice.")
        types: dict[str, set[str]] = {key: set() for (keys,) in self._first_keys() for key in keys}
        for key, type_name in sorted(found or ()):
            types.setdefault(key, set()).add(type_name)
        self.work.check_width(self.path, len(types))
        return types

    def _first_keys(self) -> list[Any]:
        return self._run(f"SELECT json_keys(json) FROM {self._records} LIMIT 100")

    def _run(self, sql: str) -> list[Any]:
        try:
            return self.work.run(sql)
        except duckdb.InvalidInputException as error:
            self.recover(error)
        except duckdb.Error as error:
            raise self.work.engine_error(self.path, error) from error

    def has_rows(self) -> bool:
        return bool(self.keys or self._first_keys())

    def select(self, positions: Sequence[int]) -> tuple[list[str], str]:
        if not positions or not self.keys:
            return ["NULL"] * len(positions), self._records
        keys = [self.keys[at] for at in positions]
        values = f"json_extract(json, [{literals(map(_pointer, keys))}])"
        cells = ", ".join(
            f"{_as_typed(f'v[{at}]', key, self.types[key])} AS c{at}"
            for at, key in enumerate(keys, 1)
        )
        source = f"(SELECT {cells} FROM (SELECT json, {values} AS v FROM {self._records}))"
        return [f"nullif(c{at}, '')" for at in range(1, len(keys) + 1)], source

    def declares_fraction(self, position: int) -> bool:
        return "DOUBLE" in self.types[self.keys[position]]

    def declares_text(self, position: int) -> bool:
        if "VARCHAR" not in self.types[self.keys[position]]:
            return False
        pointer = literal(_pointer(self.keys[position]))
        text = without(("", *self.work.options.nulls), f"json_extract_string(json, {pointer})")
        is_string = f"json_type(json, {pointer}) = 'VARCHAR' AND {text} IS NOT NULL"
        return bool(self._run(f"SELECT 1 FROM {self._records} WHERE {is_string} LIMIT 1"))

    def line_of(self, position: int, value: str) -> int | None:
        spellings = (value, value.replace("/", r"\/"))
        with self.file.open() as stream:
            lines = enumerate(stream, 1)
            return next((at for at, line in lines if any(one in line for one in spellings)), None)

    def recover(self, error: duckdb.Error) -> NoReturn:
        """Name the broken line, which DuckDB's own count of records does not."""
        with self.file.open() as stream:
            if self.is_lines:
                for above, line in enumerate(self.file.lines(stream)):
                    self._check(line.strip() or "{}", above)
            elif len(text := stream.read(_LARGEST_DIAGNOSED)) < _LARGEST_DIAGNOSED:
                self._check(text, 0)
        raise self.work.engine_error(self.path, error) from error

    def _check(self, text: str, lines_above: int) -> None:
        try:
            json.loads(text, parse_int=str)
        except json.JSONDecodeError as error:
            problem = f"this is not valid JSON ({error.msg}). {_SHAPE}"
            raise self.work.error(self.path, problem, line=lines_above + error.lineno) from None
        except RecursionError:
            return


def _pointer(key: str) -> str:
    return "/" + key.replace("~", "~0").replace("/", "~1")


def _as_typed(value: str, key: str, types: set[str]) -> str:
    """A JSON value as the text of a cell."""
    text = f"{value}::VARCHAR"
    return f"""CASE
        WHEN starts_with({text}, '"') THEN json_extract_string({value}, '$')
        WHEN {text} NOT IN ('null', 'NaN')
        THEN {_every_digit(text, key) if "DOUBLE" in types else text} END"""


def _every_digit(number: str, key: str) -> str:
    """DuckDB rounds a fraction to a double, so its digits are taken from the record's own text."""
    spellings = "|".join(
        re.sub(r"[\\.^$*+?()\[\]{}|]", r"\\\g<0>", json.dumps(key, ensure_ascii=escaped))
        for escaped in (False, True)
    )
    pattern = rf"(?:{spellings})\s*:\s*({NUMBER})"
    typed = f"regexp_extract(json, {literal(pattern)}, 1)"
    # A nested object may have the same key, so the digits must give the same double.
    is_same = f"lambda typed: try_cast(typed AS DOUBLE) = try_cast({number} AS DOUBLE)"
    return f"coalesce(list_filter([{typed}], {is_same})[1], {number})"
