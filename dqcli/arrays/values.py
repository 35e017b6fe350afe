"""Text, times and booleans in Arrow."""

from collections.abc import Callable, Sequence
from datetime import date, datetime
from decimal import Decimal
from functools import lru_cache
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from dqcli.arrays.base import Array, Comparison
from dqcli.arrays.hashing import FEWEST_HASHED, hashes_of_rows, lowest, may_repeat
from dqcli.arrays.layouts import chunks_of, without_views
from dqcli.model.cached_property import lazy
from dqcli.model.errors import Declined
from dqcli.model.kinds import Kind
from dqcli.model.states import TEXT_PROBE, Extremes
from dqcli.model.values import exact, utc
from dqcli.sql.regex.transpiler import RE2, transpile

_FUNCTIONS = {"<": "less", "<=": "less_equal", ">": "greater", ">=": "greater_equal"}
_SAMPLE_ROWS = 10_000


class ValueArray(Array):
    """Values in Arrow. `stored` has the cells that they were converted from, if any."""

    def __init__(self, values: Any, stored: Any = None) -> None:
        super().__init__(len(values), values.null_count)
        self._given = values
        self._stored = stored

    def __len__(self) -> int:
        return self.rows - self.nulls

    def extremes(self) -> Extremes:
        ends = pc.min_max(self._values)
        return Extremes(*to_python(pa.array([ends["min"], ends["max"]], self._values.type)))

    def distinct(self) -> int:
        return len(self._frequencies)

    def commonest(self, size: int) -> list[tuple[Any, int]]:
        table, order = self._frequencies, [("counts", "descending"), ("values", "ascending")]
        if len(table) > size:
            table = table.take(pc.select_k_unstable(table, size, order))
        table = table.sort_by(order)
        return list(zip(to_python(table["values"]), table["counts"].to_pylist(), strict=True))

    def counts(self) -> Any:
        return self._frequencies["counts"].to_numpy()

    def lowest_hashes(self, size: int) -> tuple[Kind, int, list[int]]:
        values, kind = self._frequencies["values"], Kind.TEXT
        if pa.types.is_timestamp(values.type):
            values, kind = values.cast(pa.timestamp("us"), safe=False), Kind.TIMESTAMP
        elif pa.types.is_date(values.type):
            kind = Kind.DATE
        return kind, _text_probe(), lowest([hashes_of_rows([values])], len(values), size)

    def duplicate_candidates(self) -> Array:
        return self._candidates if len(self) >= FEWEST_HASHED else self

    def lengths(self) -> Array:
        return ValueArray(pc.utf8_length(self._values), self._cells)

    def beyond(self, comparison: Comparison, limit: Any) -> Array:
        values = self._values
        if isinstance(limit, Decimal):
            limit = float(limit)  # Of numbers, only lengths are held here.
        elif isinstance(limit, date):
            limit = pa.scalar(utc(limit).replace(tzinfo=None), pa.timestamp("us"))
            try:
                values = values.cast(limit.type)
            except pa.ArrowInvalid:
                raise Declined from None  # A date is too far away for a timestamp.
        return self._where(pc.call_function(_FUNCTIONS[comparison], [values, limit]))

    def unlisted(self, allowed: Sequence[str]) -> Array:
        is_listed = pc.is_in(self._values, pa.array(allowed, self._values.type))
        return self._where(pc.invert(is_listed))

    def mismatching(self, pattern: str) -> Array:
        whole = _for_re2(pattern)
        return self._failing(lambda texts: pc.match_substring_regex(texts, whole))

    def unreadable(self) -> Array:
        return ValueArray(self._values[:0])

    def first(self, size: int) -> list[Any]:
        return to_python(self._cells.drop_null()[:size])

    def _failing(self, test: Callable[[Any], Any]) -> Array:
        """Return the values that fail a costly test. If few differ, each is tested once."""
        if self.rows < _SAMPLE_ROWS or not self._has_few_values:
            return self._where(pc.invert(test(self._values)))
        distinct = self._frequencies["values"].combine_chunks()
        return self._where(pc.is_in(self._values, distinct.filter(pc.invert(test(distinct)))))

    def _where(self, mask: Any) -> "ValueArray":
        stored = None if self._stored is None else self._stored.filter(mask)
        return ValueArray(self._values.filter(mask), stored)

    @lazy
    def _values(self) -> Any:
        return without_views(self._given)

    @property
    def _cells(self) -> Any:
        return self._values if self._stored is None else self._stored

    @lazy
    def _has_few_values(self) -> bool:
        return len(pc.unique(without_views(self._given[:_SAMPLE_ROWS]))) < _SAMPLE_ROWS // 3

    @lazy
    def _candidates(self) -> Array:
        if self._has_few_values:
            return self
        mask = pa.array(may_repeat(hashes_of_rows([self._given], halved=True)))
        if pa.types.is_string_view(self._given.type):
            return ValueArray(_filtered_views(self._given, mask))
        return self._where(mask)

    @lazy
    def _frequencies(self) -> Any:
        table = pa.Table.from_struct_array(pc.value_counts(self._values))
        return table.drop_null() if self.nulls else table


@lru_cache(1)
def _text_probe() -> int:
    return lowest([hashes_of_rows([pa.array([TEXT_PROBE])])], 1, 1)[0]


@lru_cache(256)
def _for_re2(pattern: str) -> str:
    return transpile(pattern, RE2)


def _filtered_views(texts: Any, mask: Any) -> Any:
    """Filter string views as 16-byte binaries, since Arrow cannot filter them directly."""
    kept, start = [], 0
    for part in chunks_of(texts):
        validity, views, *data = part.buffers()
        fixed = pa.Array.from_buffers(
            pa.binary(16), len(part), [validity, views], offset=part.offset
        )
        fixed = fixed.filter(mask[start : (start := start + len(part))])
        kept.append(pa.Array.from_buffers(part.type, len(fixed), [*fixed.buffers(), *data]))
    return pa.chunked_array(kept)


def to_python(values: Any) -> list[Any]:
    """Convert Arrow's values to the Python types that every engine gives."""
    if pa.types.is_timestamp(values.type):
        values = values.cast(pa.timestamp("us"), safe=False)
    try:
        return [_plain(value) for value in values.to_pylist()]
    except UnicodeDecodeError:
        raise Declined from None  # DuckDB says what is wrong with the text.


def _plain(value: Any) -> Any:
    if isinstance(value, datetime):
        return utc(value)
    return exact(value) if isinstance(value, Decimal) else value
