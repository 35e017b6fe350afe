"""Questions about every cell of a text column."""

from collections.abc import Sequence
from typing import Any

from dqcli.engine.files.workspace import Workspace, full_match, quoted


class Ambiguity(Exception):
    """A value can be read in two ways, and nothing in the file says which."""

    def __init__(self, problem: str, value: str | None, formats: tuple[str, ...] = ()) -> None:
        super().__init__(problem)
        self.value = value or ""
        self.formats = formats
        """For a date, the formats that the column may have."""


class Cells:
    """A column's values, NULLs aside. The SQL that its methods take calls each one `cell`."""

    def __init__(self, work: Workspace, source: str, identifier: str) -> None:
        self._work = work
        column = quoted(identifier)
        self._source = f"(SELECT {column} AS cell FROM {source} WHERE {column} IS NOT NULL)"

    def first(self, condition: str = "true") -> str | None:
        rows = self._work.run(f"SELECT cell FROM {self._source} WHERE {condition} LIMIT 1")
        return rows[0][0] if rows else None

    def all(self, condition: str) -> bool:
        return self.first(f"({condition}) IS NOT TRUE") is None

    def count_by(self, expression: str) -> dict[Any, int]:
        """The number of cells for each value of the expression but NULL."""
        rows = self._work.run(f"SELECT {expression}, count(*) FROM {self._source} GROUP BY 1")
        return {value: count for value, count in rows if value is not None}

    def tally(self, patterns: Sequence[str]) -> dict[int, int]:
        """For each pattern's index, the number of cells that match it and no earlier one."""
        cases = (f"WHEN {full_match('cell', one)} THEN {at}" for at, one in enumerate(patterns))
        return self.count_by(f"CASE {' '.join(cases)} END")
