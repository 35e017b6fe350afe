"""Several fields of the same rows, in Arrow."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dqcli.arrays.base import Array
from dqcli.arrays.hashing import FEWEST_HASHED, hashes_of_rows, may_repeat
from dqcli.arrays.layouts import without_views
from dqcli.arrays.values import to_python
from dqcli.model.cached_property import lazy
from dqcli.model.states import Comoments, Moments


class KeyArray(Array):
    """An array of composite keys, as tuples. A key is NULL only if all its parts are."""

    def __init__(self, parts: Sequence[Any]) -> None:
        self._parts = pa.table(
            list(map(without_views, parts)), names=[f"c{at}" for at in range(len(parts))]
        )
        self._has_value = reduce(pc.or_, map(pc.is_valid, parts))
        rows = len(self._parts)
        super().__init__(rows, rows - (pc.sum(self._has_value).as_py() or 0))

    def __len__(self) -> int:
        return self.rows - self.nulls

    def distinct(self) -> int:
        return len(self._frequencies)

    def commonest(self, size: int) -> list[tuple[Any, int]]:
        names = self._parts.column_names
        order = [("count_all", "descending"), *((name, "ascending") for name in names)]
        table = self._frequencies.sort_by(order)[:size]
        keys = zip(*(to_python(table[name]) for name in names), strict=True)
        return list(zip(keys, table["count_all"].to_pylist(), strict=True))

    def counts(self) -> Any:
        return self._frequencies["count_all"].to_numpy()

    def duplicate_candidates(self) -> Array:
        return self._candidates if len(self) >= FEWEST_HASHED else self

    def comoments(self) -> Comoments:
        pairs = self._parts.drop_null().columns
        x, y = (part.cast(pa.float64(), safe=False).to_numpy() for part in pairs)
        if not len(x):
            return Comoments()
        with np.errstate(all="ignore"):
            means = [float(v[0] if v.min() == v.max() else v.mean()) for v in (x, y)]
            x, y = x - means[0], y - means[1]
            first, second = (
                Moments.varying(len(gaps), mean, 0.0, float((gaps * gaps).sum()))
                if gaps.any()
                else Moments(len(gaps), mean)
                for gaps, mean in zip((x, y), means, strict=True)
            )
            return Comoments(first, second, float((x * y).sum()))

    @lazy
    def _candidates(self) -> Array:
        mask = may_repeat(hashes_of_rows(self._parts.columns, halved=True))
        return KeyArray(self._parts.filter(pa.array(mask)).columns)

    @lazy
    def _frequencies(self) -> Any:
        keys = self._parts.filter(self._has_value) if self.nulls else self._parts
        return keys.group_by(keys.column_names, use_threads=False).aggregate([([], "count_all")])
