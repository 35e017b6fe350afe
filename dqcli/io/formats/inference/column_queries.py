"""Cached queries over all the cells of a text column."""

import re
from collections.abc import Iterable
from functools import cached_property
from typing import Any

from dqcli.io.formats.context import ReadContext
from dqcli.io.formats.duckdb_sql import full_match, quoted


class AmbiguousValue(Exception):
    """A value can be read in two ways, and nothing in the file says which."""

    def __init__(self, problem: str, value: str | None, formats: tuple[str, ...] = ()) -> None:
        super().__init__(problem)
        self.value = value or ""
        self.formats = formats
        """For a date, the formats that the column may have."""


class ColumnCells:
    """A column's cells that are not NULL. The SQL that its methods take calls each `cell`."""

    def __init__(self, context: ReadContext, source: str, count: str = "count(*)") -> None:
        self.source = source
        self._context = context
        self._count = count
        self._results: dict[str, list[Any]] = {}

    @classmethod
    def of(cls, context: ReadContext, table: str, identifier: str) -> "ColumnCells":
        column = quoted(identifier)
        return cls(context, f"(SELECT {column} AS cell FROM {table} WHERE {column} IS NOT NULL)")

    @cached_property
    def distinct(self) -> "ColumnCells":
        """The same cells with each value held once, which is quicker where values are few."""
        table = self._context.new_name()
        values = f"SELECT cell, count(*) AS n FROM {self.source} GROUP BY cell ORDER BY cell"
        self._context.run(f"CREATE TABLE {table} AS {values}")
        return ColumnCells(self._context, table, "sum(n)")

    def only_first(self) -> "ColumnCells":
        return ColumnCells(self._context, f"(FROM {self.source} LIMIT 1)")

    def query(self, sql: str) -> list[Any]:
        """Run a query once, since the cells never change."""
        if sql not in self._results:
            self._results[sql] = self._context.run(sql)
        return self._results[sql]

    def first_matches(self, pattern: str) -> bool:
        """Tell whether the first cell matches. It is cut short, to bound Python's backtracking."""
        return bool(re.fullmatch(pattern, (self.first() or "")[:100]))

    def first(self, condition: str = "true") -> str | None:
        rows = self.query(f"SELECT cell FROM {self.source} WHERE {condition} LIMIT 1")
        return rows[0][0] if rows else None

    def all(self, condition: str) -> bool:
        return self.first(f"({condition}) IS NOT TRUE") is None

    def count_by(self, expression: str) -> dict[Any, int]:
        """Count the cells for each value of an expression."""
        return dict(self.query(f"SELECT {expression}, {self._count} FROM {self.source} GROUP BY 1"))

    def count_by_condition(self, conditions: Iterable[str]) -> dict[int | None, int]:
        """Count the cells by the index of the first condition that they meet, or by None."""
        cases = (f"WHEN {condition} THEN {at}" for at, condition in enumerate(conditions))
        return self.count_by(f"CASE {' '.join(cases)} END")

    def count_by_pattern(self, patterns: Iterable[str]) -> dict[int, int]:
        """Count the cells by the index of the first pattern that they match, in order."""
        found = self.count_by_condition(full_match("cell", pattern) for pattern in patterns)
        return dict(sorted((at, rows) for at, rows in found.items() if at is not None))
