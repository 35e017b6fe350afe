"""What an aggregate knows of some rows, in a form that merges with what it knows of others."""

from collections import Counter
from collections.abc import Iterable
from datetime import date
from typing import Any, Self

from msgspec import Struct

from dqcli.model.values import Number, add, utc


class State(Struct, frozen=True):
    def merge(self, other: Self) -> Self:
        """The state of both sets of rows together."""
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
    """Spread. The mean is `origin + offset`, so that huge, close integers keep their distances."""

    count: int = 0
    origin: Number = 0
    offset: float = 0.0
    squared_deviations: float = 0.0

    def merge(self, other: Self) -> Self:
        if not (self.count and other.count):
            return self if self.count else other
        count = self.count + other.count
        gap = float(add(other.origin, self.origin, -1)) + other.offset - self.offset
        between = gap * gap * self.count * other.count / count
        return type(self)(
            count,
            self.origin,
            self.offset + gap * other.count / count,
            self.squared_deviations + other.squared_deviations + between,
        )


class Frequencies(State, frozen=True):
    """Every value with its count, by count falling, then value rising."""

    pairs: list[list[Any]]

    @classmethod
    def of(cls, pairs: Iterable[tuple[Any, int]]) -> Self:
        return cls([list(pair) for pair in sorted(pairs, key=lambda pair: (-pair[1], pair[0]))])

    def merge(self, other: Self) -> Self:
        counts: Counter[Any] = Counter()
        for value, count in (*self.pairs, *other.pairs):
            counts[value] += count
        return self.of(counts.items())
