"""Text, times and booleans in Arrow."""

from collections.abc import Callable, Sequence
from datetime import date, datetime
from decimal import Decimal
from functools import cached_property, lru_cache
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from dqcli.arrays import Array, Comparison
from dqcli.arrays.hashes import FEWEST_HASHED, hashes_of_rows, may_repeat
from dqcli.model.states import Extremes
from dqcli.model.values import exact, utc
from dqcli.sql.patterns import RE2, respell

_FUNCTIONS = {"<": "less", "<=": "less_equal", ">": "greater", ">=": "greater_equal"}
_SAMPLE_ROWS = 10_000


class ValueArray(Array):
    """`stored` are the cells that the values were read from, where those are something else."""

    def __init__(self, values: Any, stored: Any = None) -> None:
        super().__init__(len(values), values.null_count)
        self._values = values
        self._stored = values if stored is None else stored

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

    def suspects(self) -> Array:
        return self._suspects if len(self) >= FEWEST_HASHED else self

    def lengths(self) -> Array:
        return ValueArray(pc.utf8_length(self._values), self._stored)

    def beyond(self, comparison: Comparison, limit: Any) -> Array:
        values = self._values
        if isinstance(limit, Decimal):
            limit = float(limit)  # Of numbers, only lengths are held here.
        elif isinstance(limit, date):
            limit = pa.scalar(utc(limit).replace(tzinfo=None), pa.timestamp("us"))
            values = values.cast(limit.type)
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
        return to_python(self._stored.drop_null()[:size])

    def _failing(self, test: Callable[[Any], Any]) -> Array:
        """The part that fails a costly test, made once for each value where they are few."""
        if self.rows < _SAMPLE_ROWS or not self._has_few_values:
            return self._where(pc.invert(test(self._values)))
        distinct = self._frequencies["values"].combine_chunks()
        return self._where(pc.is_in(self._values, distinct.filter(pc.invert(test(distinct)))))

    def _where(self, mask: Any) -> "ValueArray":
        values = self._values.filter(mask)
        is_as_stored = self._stored is self._values
        return ValueArray(values, None if is_as_stored else self._stored.filter(mask))

    @cached_property
    def _has_few_values(self) -> bool:
        return len(pc.unique(self._values[:_SAMPLE_ROWS])) < _SAMPLE_ROWS // 3

    @cached_property
    def _suspects(self) -> Array:
        if self._has_few_values:
            return self
        return self._where(may_repeat(hashes_of_rows([self._values])))

    @cached_property
    def _frequencies(self) -> Any:
        table = pa.Table.from_struct_array(pc.value_counts(self._values))
        return table.drop_null() if self.nulls else table


@lru_cache(256)
def _for_re2(pattern: str) -> str:
    return respell(pattern, RE2)


def to_python(values: Any) -> list[Any]:
    """Arrow's values in the Python types that every engine gives."""
    if pa.types.is_timestamp(values.type):
        values = values.cast(pa.timestamp("us"), safe=False)
    return [_plain(value) for value in values.to_pylist()]


def _plain(value: Any) -> Any:
    if isinstance(value, datetime):
        return utc(value)
    return exact(value) if isinstance(value, Decimal) else value
