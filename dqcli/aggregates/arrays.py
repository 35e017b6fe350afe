"""One field's numbers in memory, where a single sort answers what SQL needs several for."""

import math
from collections.abc import Iterator
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dqcli.aggregates.tallies import COMPARISONS, Comparison
from dqcli.model.kinds import Kind
from dqcli.model.states import Extremes, Moments
from dqcli.model.values import EXACT, Number, exact
from dqcli.sql.columns import ColumnType
from dqcli.sql.expressions import as_float

# Temporaries of this many values stay in the processor's cache.
_CHUNK = 1 << 16
_SIEVE_BITS = 20
# An odd number near 2**64 over the golden ratio spreads any pattern into the high bits.
_SCRAMBLER = np.uint64(0x9E3779B97F4A7C15)


class NumberArray:
    """`values` are the finite ones, decimals as integers times `10 ** scale`. It may sort them."""

    def __init__(self, values: NDArray[Any], rows: int, nulls: int, type: ColumnType) -> None:
        self.rows = rows
        self.nulls = nulls
        self._type = type
        self._is_float = type.kind is Kind.FLOAT
        self._scale = 0 if self._is_float else type.scale or 0
        self._values = values.astype(np.float64 if self._is_float else np.int64, copy=False)
        self._repeats: NDArray[np.bool_] | None = None

    def __len__(self) -> int:
        return len(self._values)

    def count(self, comparison: Comparison, limit: Number) -> int:
        if self._is_float:
            limit = as_float(limit, self._type)
        else:
            round_ = math.ceil if comparison in ("<", ">=") else math.floor
            limit = round_(Fraction(limit) * 10**self._scale)
        return int(np.count_nonzero(COMPARISONS[comparison](self._values, limit)))

    def extremes(self) -> Extremes:
        if not len(self):
            return Extremes(None, None)
        return Extremes(*map(self._python, self._ends()))

    def sum(self) -> Number:
        if self._is_float:
            with np.errstate(all="ignore"):
                return float(self._values.sum())
        # The halves of 64-bit integers sum without overflow.
        halves = ((chunk >> 32, chunk & 0xFFFFFFFF) for chunk in self._chunks())
        return self._python(sum((int(high.sum()) << 32) + int(low.sum()) for high, low in halves))

    def moments(self) -> Moments:
        if not len(self):
            return Moments()
        low = self._ends()[0]

        def above_low() -> Iterator[NDArray[Any]]:
            for chunk in self._chunks():
                yield chunk - low if self._is_float else (chunk - low).view(np.uint64).astype(float)

        with np.errstate(all="ignore"):
            offset = sum(float(chunk.sum()) for chunk in above_low()) / len(self)
            squares = sum(float(np.square(chunk - offset).sum()) for chunk in above_low())
        unit = 10**self._scale
        return Moments(len(self), self._python(low), offset / unit, squares / unit**2)

    def ranked(self, rank: int) -> Number | None:
        """The value with so many others below it."""
        self.repeats()
        return self._python(self._values[rank]) if 0 <= rank < len(self) else None

    def distinct(self) -> int:
        return len(self) - int(np.count_nonzero(self.repeats()))

    def commonest(self, size: int) -> list[tuple[Number, int]]:
        repeated, counts = self.repeated()
        if len(counts) > size:
            least = np.partition(counts, -size)[-size]
            kept = np.union1d(
                np.flatnonzero(counts > least), np.flatnonzero(counts == least)[:size]
            )
            repeated, counts = repeated[kept], counts[kept]
        pairs = [
            (repeated[at], int(counts[at])) for at in np.argsort(-counts, kind="stable")[:size]
        ]
        if len(pairs) < size:
            # All repeated values are listed, so the lowest few others are among the first rows.
            first = self._values[: int(counts.sum()) + size]
            pairs += [(value, 1) for value in first[~np.isin(first, repeated)][: size - len(pairs)]]
        return [(self._python(value), count) for value, count in pairs]

    def suspects(self) -> "NumberArray":
        """A part of the values that has every repeated one, found without sorting them all."""
        if self._repeats is not None or self._is_float or len(self) < _CHUNK:
            return self
        return NumberArray(_maybe_repeated(self._values), self.rows, self.nulls, self._type)

    def repeated(self) -> tuple[NDArray[Any], NDArray[Any]]:
        """The values that occur more than once, rising, and their counts."""
        edges = np.flatnonzero(np.diff(self.repeats(), prepend=False, append=False))
        starts, ends = edges[::2], edges[1::2]
        return self._values[starts], ends - starts + 1

    def repeats(self) -> NDArray[np.bool_]:
        """Sort the values, and tell for each but the last whether the next one equals it."""
        if self._repeats is None:
            self._values = _sorted(self._values)
            self._repeats = self._values[1:] == self._values[:-1]
        return self._repeats

    def _ends(self) -> tuple[Any, Any]:
        if self._repeats is None:
            return self._values.min(), self._values.max()
        return self._values[0], self._values[-1]

    def _chunks(self) -> Iterator[NDArray[Any]]:
        return (self._values[start : start + _CHUNK] for start in range(0, len(self), _CHUNK))

    def _python(self, value: Any) -> Number:
        if self._is_float:
            return float(value) + 0.0
        return exact(Decimal(int(value)).scaleb(-self._scale, EXACT))


def _sorted(values: NDArray[Any]) -> NDArray[Any]:
    """The values in order, by the quickest way that suits them. The input may be changed."""
    if not np.any(values[1:] < values[:-1]):
        return values
    if values.dtype.kind == "i":
        low, high = int(values.min()), int(values.max())
        if high - low < len(values) // 4:
            return np.repeat(np.arange(high - low + 1) + low, np.bincount(values - low))
    values.sort()
    return values


def _maybe_repeated(values: NDArray[np.int64]) -> NDArray[np.int64]:
    """Half-width digests sort in under half the time, and equal values have equal digests."""
    if np.all(values[1:] > values[:-1]):
        return values[:0]
    starts = range(0, len(values), _CHUNK)

    def digests(start: int) -> NDArray[np.uint64]:
        return values[start : start + _CHUNK].view(np.uint64) * _SCRAMBLER

    short = np.empty(len(values), np.uint32)
    for start in starts:
        short[start : start + _CHUNK] = digests(start) >> 32
    short.sort()
    is_suspect = np.zeros(1 << _SIEVE_BITS, np.bool_)
    is_suspect[short[1:][short[1:] == short[:-1]] >> (32 - _SIEVE_BITS)] = True
    sieved = (is_suspect.take((digests(at) >> (64 - _SIEVE_BITS)).view(np.int64)) for at in starts)
    return np.concatenate(
        [values[at : at + _CHUNK][kept] for at, kept in zip(starts, sieved, strict=True)]
    )
