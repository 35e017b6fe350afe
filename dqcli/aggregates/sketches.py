"""Small summaries from which distinct counts, top tens and percentiles of batches can be merged.

They are computed from the frequency table or the sorted array that those metrics need anyway.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from dqcli.aggregates.base import Aggregate, FieldAggregate, FrequencyListing, QueryResult
from dqcli.aggregates.scan_query import ScanQuery
from dqcli.aggregates.standalone import ColumnCheck, ColumnTypes
from dqcli.aggregates.statistics import (
    AllFrequencies,
    Distinct,
    Entropy,
    Quantile,
    TopK,
    running_count,
)
from dqcli.arrays.base import Array
from dqcli.model.kinds import Kind
from dqcli.model.states import HASH_BITS, NUMBER_PROBE, TEXT_PROBE, Hashes, Ranks, State, TopValues
from dqcli.sql.dialects.base import Dialect
from dqcli.sql.elements import Expr, SqlTemplate, float_divide, raw_sql, sql_string

_TOP_OF_MANY = 32
_MOST_CHARACTERS = 32_000
# Asking for the hashes below a threshold gives a number of them that varies by chance.
_MARGIN = 1.25


class SketchSizes(NamedTuple):
    values: int
    hashes: int
    ranks: int


WHOLE = SketchSizes(values=256, hashes=2048, ranks=256)
SEGMENT = SketchSizes(values=32, hashes=256, ranks=64)


def sketches_for(measured: Collection[Aggregate], sizes: SketchSizes) -> dict[str, Aggregate]:
    """Return, by role, the sketches that let these aggregates' results be merged later."""
    if any(isinstance(each, ColumnCheck) for each in measured):
        return {"columns": ColumnTypes(())}
    fields = {type(each): each.field for each in measured if isinstance(each, FieldAggregate)}
    sketches: dict[str, Aggregate] = {}
    for kind, field in fields.items():
        if kind in (Distinct, TopK, Entropy, Quantile) and AllFrequencies not in fields:
            sketches["leaders"] = TopKSketch(field, sizes.values)
        if kind is Distinct:
            sketches["hashes"] = DistinctSketch(field, sizes.hashes)
        if kind is Quantile:
            sketches["ranks"] = QuantileSketch(field, sizes.ranks)
    return sketches


def mergeable_states(states: Mapping[str, Any]) -> dict[str, State]:
    """Return the states to store. Ranks are left out if a full list of values gives them too."""
    is_listed = "leaders" in states and states["leaders"].is_whole
    return {
        role: state
        for role, state in states.items()
        if isinstance(state, State) and not (is_listed and role == "ranks")
    }


class TopKSketch(FieldAggregate, frozen=True):
    """All values where there are up to `size`, and otherwise the commonest few."""

    size: int

    needs_groups = True

    def listing(self) -> FrequencyListing:
        return FrequencyListing(self.size + 1)

    def state(self, answer: QueryResult, rows: ScanQuery) -> TopValues:
        pairs = [(value, count) for (value,), count in answer.commonest[: self.size + 1]]
        return _top_values(pairs, len(pairs) <= self.size)

    def array_state(self, values: Array) -> TopValues:
        is_whole = values.distinct() <= self.size
        return _top_values(values.commonest(self.size if is_whole else _TOP_OF_MANY), is_whole)


def _top_values(pairs: Sequence[tuple[Any, int]], is_whole: bool) -> TopValues:
    kept: list[list[Any]] = []
    room = _MOST_CHARACTERS
    for value, count in pairs if is_whole else pairs[:_TOP_OF_MANY]:
        if (room := room - (len(value) if isinstance(value, str) else 0)) < 0:
            return TopValues(kept, False)
        kept.append([value, count])
    return TopValues(kept, is_whole)


def _hash_and_probe(dialect: Dialect, value: Expr, kind: Kind) -> tuple[Expr, Expr] | None:
    """The value's hash, and that of a fixed value, if the engine has a hash."""
    probe, hashed = sql_string(TEXT_PROBE), dialect.syntax.hash
    if kind.is_number:
        # As floats, 2 and 2.0 are one value, whatever type each batch gave the column.
        value, probe = dialect.double(value), dialect.double(raw_sql(str(NUMBER_PROBE)))
        hashed = dialect.syntax.hash_double or hashed
    return (SqlTemplate(hashed, value), SqlTemplate(hashed, probe)) if hashed else None


class DistinctSketch(FieldAggregate, frozen=True):
    """The `size` lowest hashes of the values: a k-minimum-values sketch of the distinct count.

    It uses the engine's own hash, which is far cheaper than a portable one. The hash of a fixed
    value identifies the function, so that two functions' hashes are never mixed.
    """

    size: int

    needs_groups = True

    def select(self, rows: ScanQuery) -> list[Expr]:
        syntax, value = rows.dialect.syntax, rows.value(self.field)
        hashes = _hash_and_probe(rows.dialect, value, rows.type(self.field).kind)
        if not (hashes and syntax.string_agg):
            return []
        digest = sa.case((value.is_not(None), hashes[0]))
        lowest = (
            SqlTemplate(syntax.lowest_n, digest, raw_sql(self.size))
            if syntax.lowest_n
            else SqlTemplate(syntax.string_agg, self._among_lowest(digest, rows))
        )
        return [lowest, sa.func.count(value), hashes[1]]

    def _among_lowest(self, digest: Expr, rows: ScanQuery) -> Expr:
        distinct = rows.distinct_count(self.field)
        is_low = digest * distinct < raw_sql(int(_MARGIN * self.size) << HASH_BITS)
        return sa.case((is_low, rows.dialect.cast_text(digest)))

    def state(self, answer: QueryResult, rows: ScanQuery) -> Hashes | None:
        if not answer.columns:
            return None
        lowest, distinct, probe = answer.columns
        hashes = lowest if isinstance(lowest, list) else map(int, _split(lowest))
        return self._hashes(rows.type(self.field).kind, probe, int(distinct or 0), hashes)

    def array_state(self, values: Array) -> Hashes | None:
        kind, probe, hashes = values.lowest_hashes(self.size)
        return self._hashes(kind, probe, values.distinct(), hashes)

    def _hashes(self, kind: Kind, probe: Any, distinct: int, found: Iterable[int]) -> Hashes | None:
        """Make the state, or None if many values share hashes, as very long integers do."""
        hashes = sorted(set(found))[: self.size]
        estimate = (len(hashes) << HASH_BITS) // (max(hashes, default=0) + 1)
        if estimate < distinct * (1 - 5 / self.size**0.5):
            return None
        return Hashes.of(f"{kind.family} {probe}", distinct, hashes)


class QuantileSketch(FieldAggregate, frozen=True):
    """The values at `size` evenly spaced ranks."""

    size: int

    needs_groups = True

    def select(self, rows: ScanQuery) -> list[Expr]:
        dialect, field = rows.dialect, self.field
        if not (gathered := dialect.syntax.string_agg):
            return []
        value, upto = rows.value(field), running_count(rows, field)

        def slices(count: Expr) -> Expr:
            """How many slices have their middle among so many of the lowest values."""
            return sa.func.round(float_divide(count * raw_sql(self.size), rows.value_count(field)))

        parts = [dialect.cast_text(part) for part in (slices(upto), dialect.double(value))]
        is_a_middle = slices(upto) > slices(upto - rows.value_weight(field))
        middles = SqlTemplate(gathered, sa.case((is_a_middle, dialect.concat(parts, " "))))
        return [middles, rows.count_values(value)]

    def state(self, answer: QueryResult, rows: ScanQuery) -> Ranks | None:
        if not answer.columns:
            return None
        middles, count = answer.columns
        values: list[float] = []
        for upto, value in sorted(tuple(map(float, m.split())) for m in _split(middles)):
            values += [value] * (int(upto) - len(values))
        return Ranks(int(count or 0), values) if len(values) == self.size or not count else None

    def array_state(self, values: Array) -> Ranks:
        return even_ranks(values, self.size)


def even_ranks(values: Array, size: int) -> Ranks:
    count = len(values)
    ranks = [(2 * at + 1) * count // (2 * size) for at in range(size if count else 0)]
    return Ranks(count, [float(str(values.ranked(rank))) for rank in ranks])


def _split(gathered: str | None) -> list[str]:
    return gathered.split(",") if gathered else []
