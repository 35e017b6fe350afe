"""Questions about every cell of a text column."""

import re
from collections.abc import Iterable
from functools import cached_property
from typing import Any

from dqcli.io.formats.context import ReadContext, full_match, quoted


class AmbiguousValue(Exception):
    """A value can be read in two ways, and nothing in the file says which."""

    def __init__(self, problem: str, value: str | None, formats: tuple[str, ...] = ()) -> None:
        super().__init__(problem)
        self.value = value or ""
        self.formats = formats
        """For a date, the formats that the column may have."""


class ColumnCells:
    """A column's values, NULLs aside. The SQL that its methods take calls each one `cell`."""

    def __init__(self, context: ReadContext, source: str, count: str = "count(*)") -> None:
        self.source = source
        self._context = context
        self._count = count
        self._answers: dict[str, list[Any]] = {}

    @classmethod
    def of(cls, context: ReadContext, table: str, identifier: str) -> "ColumnCells":
        column = quoted(identifier)
        return cls(context, f"(SELECT {column} AS cell FROM {table} WHERE {column} IS NOT NULL)")

    @cached_property
    def folded(self) -> "ColumnCells":
        """The same cells with each value held once, which pays where values are few."""
        table = self._context.new_name()
        values = f"SELECT cell, count(*) AS n FROM {self.source} GROUP BY cell ORDER BY cell"
        self._context.run(f"CREATE TABLE {table} AS {values}")
        return ColumnCells(self._context, table, "sum(n)")

    def leading(self) -> "ColumnCells":
        return ColumnCells(self._context, f"(FROM {self.source} LIMIT 1)")

    def ask(self, sql: str) -> list[Any]:
        """The cells never change, so no query is run twice."""
        if sql not in self._answers:
            self._answers[sql] = self._context.run(sql)
        return self._answers[sql]

    def start_like(self, pattern: str) -> bool:
        """A hint of what the cells are, from the first. Python's patterns get only short text."""
        return bool(re.fullmatch(pattern, (self.first() or "")[:100]))

    def first(self, condition: str = "true") -> str | None:
        rows = self.ask(f"SELECT cell FROM {self.source} WHERE {condition} LIMIT 1")
        return rows[0][0] if rows else None

    def all(self, condition: str) -> bool:
        return self.first(f"({condition}) IS NOT TRUE") is None

    def count_by(self, expression: str) -> dict[Any, int]:
        """The number of cells for each value of the expression."""
        return dict(self.ask(f"SELECT {expression}, {self._count} FROM {self.source} GROUP BY 1"))

    def sort(self, conditions: Iterable[str]) -> dict[int | None, int]:
        """The number of cells by the index of the first condition that they meet, or by None."""
        cases = (f"WHEN {condition} THEN {at}" for at, condition in enumerate(conditions))
        return self.count_by(f"CASE {' '.join(cases)} END")

    def tally(self, patterns: Iterable[str]) -> dict[int, int]:
        """In order, the number of cells by the index of the first pattern that they match."""
        found = self.sort(full_match("cell", pattern) for pattern in patterns)
        return dict(sorted((at, rows) for at, rows in found.items() if at is not None))
