"""States: the summaries of rows that aggregates give, and that merge across batches."""

from base64 import b64encode
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import date, datetime
from itertools import chain
from math import inf
from typing import Any, Self

from msgspec import Struct

from dqcli.model.values import Number, add, utc

MAX_FREQUENCIES = 100_000
# Enough that ten billion different values lose under 1% to equal hashes.
HASH_BITS = 40
# An engine's hash of one of these identifies its hash function: the `family`.
NUMBER_PROBE, TEXT_PROBE = 1.5, "dq"

_MAX_MERGED_VALUES = 1000
# Below this, a sum of squares has lost digits to underflow.
_MIN_SQUARES = 1e-300


class State(Struct, frozen=True):
    """A summary of some rows, from which metrics are computed."""

    def merge(self, other: Self) -> Self:
        """Return the state of both sets of rows. Sketches are merged in `dq history` instead."""
        raise NotImplementedError


class Count(State, frozen=True, gc=False):
    rows: int

    def merge(self, other: Self) -> Self:
        return type(self)(self.rows + other.rows)


class Extremes(State, frozen=True):
    """The lowest and highest value; None where there is no value."""

    low: Any
    high: Any

    def merge(self, other: Self) -> Self:
        ends = [end for end in (self.low, self.high, other.low, other.high) if end is not None]
        ends.sort(key=lambda end: utc(end) if isinstance(end, date) else end)
        return type(self)(ends[0], ends[-1]) if ends else self


class Total(State, frozen=True):
    """How many numbers there are, and their sum."""

    count: int
    sum: Number

    def merge(self, other: Self) -> Self:
        return type(self)(self.count + other.count, add(self.sum, other.sum))


class Moments(State, frozen=True):
    """A count, mean and sum of squared deviations, for the variance.

    The mean is `origin + offset`, so that huge integers that lie close together lose no precision.
    """

    count: int = 0
    origin: Number = 0
    offset: float = 0.0
    squared_deviations: float = 0.0

    @classmethod
    def varying(cls, count: int, origin: Number, offset: float, squares: float) -> Self:
        """Build the moments of values that are not all equal. An underflow becomes infinity."""
        return cls(count, origin, offset, squares if squares >= _MIN_SQUARES else inf)

    def merge(self, other: Self) -> Self:
        if not (self.count and other.count):
            return self if self.count else other
        count = self.count + other.count
        gap = self.gap_to(other)
        between = gap * gap * self.count * other.count / count
        return (self.varying if gap else type(self))(
            count,
            self.origin,
            self.offset + gap * other.count / count,
            self.squared_deviations + other.squared_deviations + between,
        )

    def gap_to(self, other: "Moments") -> float:
        """Return the other's mean minus this one."""
        return float(add(other.origin, self.origin, -1)) + other.offset - self.offset


class Frequencies(State, frozen=True):
    """Every value with its count, ordered by descending count and then by value."""

    pairs: list[list[Any]]

    @classmethod
    def of(cls, pairs: Iterable[tuple[Any, int]]) -> Self:
        return cls([list(pair) for pair in sorted(pairs, key=lambda pair: (-pair[1], pair[0]))])

    def merge(self, other: Self) -> Self:
        counts: Counter[Any] = Counter()
        for value, count in chain(*with_common_type(self.pairs, other.pairs)):
            counts[value] += count
        return self.of(counts.items())


class TopValues(State, frozen=True):
    """The commonest values, ordered as in `Frequencies`. If not `is_whole`, there are others."""

    pairs: list[list[Any]]
    is_whole: bool

    def merge(self, other: Self) -> Self:
        """Add the counts. A count is too low if its value is listed in only one of the two."""
        pairs = Frequencies(self.pairs).merge(Frequencies(other.pairs)).pairs
        is_whole = self.is_whole and other.is_whole and len(pairs) <= MAX_FREQUENCIES
        return type(self)(pairs if is_whole else pairs[:_MAX_MERGED_VALUES], is_whole)


class Ranks(State, frozen=True):
    """A quantile sketch: the middle value of each equal slice of `count` sorted numbers."""

    count: int
    values: list[float]


class Hashes(State, frozen=True):
    """A distinct-count sketch: the lowest hashes. Only those of one `family` can be merged."""

    family: str
    distinct: int
    packed: str

    @classmethod
    def of(cls, family: str, distinct: int, hashes: Iterable[int]) -> Self:
        packed = b"".join(each.to_bytes(HASH_BITS // 8) for each in sorted(set(hashes)))
        return cls(family, distinct, b64encode(packed).decode())


class Comoments(State, frozen=True):
    """The state of a correlation: each column's moments, and the sum of deviations' products."""

    first: Moments = Moments()
    second: Moments = Moments()
    products: float = 0.0

    def merge(self, other: Self) -> Self:
        own, its = self.first.count, other.first.count
        if not (own and its):
            return self if own else other
        gaps = self.first.gap_to(other.first) * self.second.gap_to(other.second)
        products = self.products + other.products + gaps * own * its / (own + its)
        return type(self)(self.first.merge(other.first), self.second.merge(other.second), products)


class Columns(State, frozen=True):
    """A table's columns in order, each a pair of its name and its type."""

    pairs: list[list[Any]]


def with_common_type(*tables: Sequence[Sequence[Any]]) -> list[list[tuple[Any, Any]]]:
    """Convert the values of several frequency tables to one type.

    A file's column may be decimals or dates one day, and floats or times the next.
    """
    types = {type(value) for table in tables for value, _ in table}
    convert: Any = float if float in types else utc if datetime in types else None
    return [[(convert(v) if convert else v, count) for v, count in table] for table in tables]
