"""One field's numbers in memory, where a single sort answers what SQL needs several for."""

import math
from collections.abc import Iterator
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dqcli.arrays.base import COMPARISONS, Array, Comparison
from dqcli.arrays.hashing import CHUNK, hashes_of_floats, lowest, may_repeat
from dqcli.model.cached_property import lazy
from dqcli.model.kinds import Kind
from dqcli.model.states import NUMBER_PROBE, Comoments, Extremes, Moments
from dqcli.model.values import EXACT, Number, exact
from dqcli.sql.columns import ColumnType
from dqcli.sql.expressions.standard import as_float

_LARGEST_SINGLE = float(np.finfo(np.float32).max)


class NumberArray(Array):
    """Finite numbers in NumPy. Decimals are held as integers, multiplied by `10 ** scale`.

    It may sort them, unless they are read-only. A 4-byte float stands for its shortest decimal,
    which has the same order and so is worked out only for results and for arithmetic.
    """

    def __init__(self, values: NDArray[Any], rows: int, nulls: int, type: ColumnType) -> None:
        super().__init__(rows, nulls)
        self._type = type
        self._is_float = type.kind is Kind.FLOAT
        self._scale = 0 if self._is_float else type.scale or 0
        self._values = values.astype(np.float64 if self._is_float else np.int64, copy=False)
        self._repeats: NDArray[np.bool_] | None = None
        self._known_ends: tuple[Any, Any] | None = None

    def __len__(self) -> int:
        return len(self._values)

    def is_finite(self) -> bool:
        return not (self._is_float and len(self)) or all(map(math.isfinite, self._ends()))

    def count(self, comparison: Comparison, limit: Number) -> int:
        is_beyond, limit = COMPARISONS[comparison], self._held_limit(comparison, limit)
        if self._known_ends and not any(is_beyond(end, limit) for end in self._known_ends):
            return 0
        return int(np.count_nonzero(is_beyond(self._values, limit)))

    def beyond(self, comparison: Comparison, limit: Number) -> Array:
        is_beyond, limit = COMPARISONS[comparison], self._held_limit(comparison, limit)
        return self._where(is_beyond(self._values, limit))

    def first(self, size: int) -> list[Number]:
        return [self._python(value) for value in self._values[:size]]

    def extremes(self) -> Extremes:
        if not len(self):
            return Extremes(None, None)
        return Extremes(*map(self._python, self._ends()))

    def sum(self) -> Number:
        if self._type.single_precision:
            return self._doubles.sum()
        if self._is_float:
            with np.errstate(all="ignore"):
                return float(self._values.sum())
        # The halves of 64-bit integers sum without overflow.
        halves = ((chunk >> 32, chunk & 0xFFFFFFFF) for chunk in self._chunks())
        return self._python(sum((int(high.sum()) << 32) + int(low.sum()) for high, low in halves))

    def moments(self) -> Moments:
        if not len(self):
            return Moments()
        if self._type.single_precision:
            return self._doubles.moments()
        low, high = self._ends()
        if low == high:
            return Moments(len(self), self._python(low))

        def above_low() -> Iterator[NDArray[Any]]:
            for chunk in self._chunks():
                yield chunk - low if self._is_float else (chunk - low).view(np.uint64).astype(float)

        with np.errstate(all="ignore"):
            offset = sum(float(chunk.sum()) for chunk in above_low()) / len(self)
            squares = sum(float(np.square(chunk - offset).sum()) for chunk in above_low())
        unit = 10**self._scale
        return Moments.varying(len(self), self._python(low), offset / unit, squares / unit**2)

    def ranked(self, rank: int) -> Number | None:
        self._sort()
        return self._python(self._values[rank]) if 0 <= rank < len(self) else None

    def distinct(self) -> int:
        return len(self) - int(np.count_nonzero(self._sort()))

    def commonest(self, size: int) -> list[tuple[Number, int]]:
        repeated, counts = self.repeated()
        if len(counts) > size:
            least = np.partition(counts, -size)[-size]
            ties = np.flatnonzero(counts == least)[:size]
            kept = np.union1d(np.flatnonzero(counts > least), ties)
            repeated, counts = repeated[kept], counts[kept]
        order = np.argsort(-counts, kind="stable")[:size]
        pairs = [(repeated[at], int(counts[at])) for at in order]
        if len(pairs) < size:
            # All repeated values are listed, so the lowest few others are among the first rows.
            first = self._values[: int(counts.sum()) + size]
            pairs += [(value, 1) for value in first[~np.isin(first, repeated)][: size - len(pairs)]]
        return [(self._python(value), count) for value, count in pairs]

    def duplicate_candidates(self) -> "NumberArray":
        if self._repeats is not None or self._is_float or len(self) < CHUNK:
            return self
        if np.all(self._values[1:] > self._values[:-1]):
            return self._where(slice(0))
        return self._where(may_repeat(self._values))

    def counts(self) -> NDArray[Any]:
        repeated = self.repeated()[1]
        return np.concatenate([repeated, np.ones(len(self) - int(repeated.sum()), np.int64)])

    def comoments(self) -> Comoments:
        """Return the co-moments of the values with themselves."""
        own = self.moments()
        return Comoments(own, own, own.squared_deviations)

    def lowest_hashes(self, size: int) -> tuple[Kind, int, list[int]]:
        if self._type.single_precision:
            return self._doubles.lowest_hashes(size)
        distinct, unit = self.distinct(), float(10**self._scale)
        # Leaving repeats out pays only where they are many.
        values = self._values
        if distinct < len(self) // 2:
            values = values[np.append(~self._sort(), True)]
        chunks = (values[start : start + CHUNK] / unit for start in range(0, len(values), CHUNK))
        (probe,) = lowest([hashes_of_floats(np.array([NUMBER_PROBE]))], 1, 1)
        return self._type.kind, probe, lowest(map(hashes_of_floats, chunks), distinct, size)

    def repeated(self) -> tuple[NDArray[Any], NDArray[Any]]:
        """Return the values that occur more than once, rising, and their counts."""
        edges = np.flatnonzero(np.diff(self._sort(), prepend=False, append=False))
        starts, ends = edges[::2], edges[1::2]
        return self._values[starts], ends - starts + 1

    def _sort(self) -> NDArray[np.bool_]:
        """Sort the values once, and tell for each but the last whether the next one equals it."""
        if self._repeats is None:
            self._values = _sorted(self._values)
            self._repeats = self._values[1:] == self._values[:-1]
        return self._repeats

    @lazy
    def _doubles(self) -> "NumberArray":
        import pyarrow as pa

        doubles = shortest_doubles(pa.array(self._values.astype(np.float32))).to_numpy()
        return NumberArray(doubles, self.rows, self.nulls, ColumnType(Kind.FLOAT))

    def _ends(self) -> tuple[Any, Any]:
        if self._repeats is not None:
            return self._values[0], self._values[-1]
        if self._known_ends is None:
            low = np.minimum.reduce(self._values)
            self._known_ends = low, np.maximum.reduce(self._values) if low == low else low
        return self._known_ends

    def _held_limit(self, comparison: Comparison, limit: Number) -> Number:
        """Convert a limit to the form in which the values are held."""
        if self._is_float:
            # The nearest held value may stand for a decimal on either side of the limit.
            nearest, wanted = as_float(limit, self._type), float(Decimal(limit))
            gap = wanted - float(self._python(nearest)) if abs(nearest) <= _LARGEST_SINGLE else 0
            return math.nextafter(nearest, math.copysign(math.inf, gap)) if gap else nearest
        round_ = math.ceil if comparison in ("<", ">=") else math.floor
        return int(round_(Fraction(limit) * 10**self._scale))

    def _where(self, mask: NDArray[np.bool_] | slice) -> "NumberArray":
        values = self._values[mask]
        return NumberArray(values, len(values), 0, self._type)

    def _chunks(self) -> Iterator[NDArray[Any]]:
        return (self._values[start : start + CHUNK] for start in range(0, len(self), CHUNK))

    def _python(self, value: Any) -> Number:
        if self._is_float:
            return float(str(np.float32(value)) if self._type.single_precision else value) + 0.0
        return exact(Decimal(int(value)).scaleb(-self._scale, EXACT))


def shortest_doubles(singles: Any) -> Any:
    """Convert Arrow's 4-byte floats to the doubles of their shortest decimals."""
    return singles.cast("large_string").cast("double")


def _sorted(values: NDArray[Any]) -> NDArray[Any]:
    """Sort the values, by the quickest method that suits them. The input may be changed."""
    if not np.any(values[1:] < values[:-1]):
        return values
    if values.dtype.kind == "i":
        low, high = int(values.min()), int(values.max())
        if high - low < len(values) // 4:
            return np.repeat(np.arange(high - low + 1) + low, np.bincount(values - low))
    values = values if values.flags.writeable else values.copy()
    values.sort()
    return values
