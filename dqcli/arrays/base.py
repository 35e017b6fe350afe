"""A field's values in memory, as the array forms of aggregates see them."""

import operator
import os
from collections.abc import Callable, Sequence
from typing import Any, Literal

from dqcli.model.kinds import Kind
from dqcli.model.states import Comoments, Extremes, Moments
from dqcli.model.values import Number

Comparison = Literal["<", "<=", ">", ">="]
COMPARISONS: dict[Comparison, Callable[[Any, Any], Any]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}

# The reader's copy of a column, NumPy's, and the temporaries of a sort.
BYTES_A_VALUE = 32
THREADS = min(8, os.cpu_count() or 1)


class Array:
    """A column's values. Its length counts them; `rows` and `nulls` count the source's cells.

    What a kind of array cannot do raises NotImplementedError, and is then left to SQL.
    """

    def __init__(self, rows: int, nulls: int) -> None:
        self.rows = rows
        self.nulls = nulls

    def __len__(self) -> int:
        raise NotImplementedError

    def extremes(self) -> Extremes:
        raise NotImplementedError

    def sum(self) -> Number:
        raise NotImplementedError

    def moments(self) -> Moments:
        raise NotImplementedError

    def ranked(self, rank: int) -> Number | None:
        """Return the value at that position in sorted order, from 0."""
        raise NotImplementedError

    def distinct(self) -> int:
        raise NotImplementedError

    def commonest(self, size: int) -> list[tuple[Any, int]]:
        """Return the commonest values with their counts, ties in rising order."""
        raise NotImplementedError

    def counts(self) -> Any:
        """Return how often each distinct value occurs, as a NumPy array in any order."""
        raise NotImplementedError

    def lowest_hashes(self, size: int) -> tuple[Kind, int, list[int]]:
        """Return the values' kind, a fixed value's hash and the lowest hashes, as in DuckDB."""
        raise NotImplementedError

    def duplicate_candidates(self) -> "Array":
        """Return a subset that has every occurrence of each repeated value."""
        return self

    def lengths(self) -> "Array":
        raise NotImplementedError

    def comoments(self) -> Comoments:
        raise NotImplementedError

    def count(self, comparison: Comparison, limit: Any) -> int:
        return len(self.beyond(comparison, limit))

    def beyond(self, comparison: Comparison, limit: Any) -> "Array":
        """Return the values for which `value <comparison> limit` holds."""
        raise NotImplementedError

    def unlisted(self, allowed: Sequence[str]) -> "Array":
        raise NotImplementedError

    def mismatching(self, pattern: str) -> "Array":
        raise NotImplementedError

    def unreadable(self) -> "Array":
        """Return the cells that are neither NULL nor among its values."""
        raise NotImplementedError

    def first(self, size: int) -> list[Any]:
        """Return its first values as the table stores them."""
        raise NotImplementedError
